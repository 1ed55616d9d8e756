# Runs a repository's tests and hands back the files in which its runner reported on them. Each
# record is a line with its kind, size and name, then that many bytes, so no content can pass for
# a record. joust adds the calls of these functions below.

record() {
  printf '%s %s %s\n' "$1" "$(($(wc -c <"$2")))" "$3" >>"$result"
  cat "$2" >>"$result"
}

step() {
  rm -rf "$JOUST_REPORTS"
  mkdir "$JOUST_REPORTS"
  (eval "$2") >"$TMPDIR/joust-output" 2>&1 </dev/null
  tail -c 100000 "$TMPDIR/joust-output" >"$TMPDIR/joust-end"
  cat "$TMPDIR/joust-end"
  record step "$TMPDIR/joust-end" "$1"
  for report in "$JOUST_REPORTS"/*; do
    if [ -f "$report" ]; then record report "$report" "${report##*/}"; fi
  done
}

# Repeats share one workspace, so that a test that depends on an earlier run shows itself.
repeat() {
  began=$(date +%s)
  count=0
  while [ "$count" -lt "$1" ] || { [ "$count" -lt "$2" ] && [ $(($(date +%s) - began)) -lt "$3" ]; }; do
    record started /dev/null
    steps
    record finished /dev/null
    count=$((count + 1))
  done
}
