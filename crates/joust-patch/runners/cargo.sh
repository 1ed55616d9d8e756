# Cargo starts each test program through this, so that results go to a file and not to the output,
# where the code under test can write.
program=${1##*/}
exec "$@" --logfile "$JOUST_REPORTS/$CARGO_PKG_NAME@${program%-*}@${program##*-}"
