// Loaded before a file of tape's tests.
const path = require("path");
const { inspect } = require("util");
const record = require("./record.cjs");

const file = process.argv[1];
const tape = require(require.resolve("tape", { paths: [path.dirname(file)] }));
const running = new Map();

tape.createStream({ objectMode: true }).on("data", (row) => {
  if (row.type === "test") {
    const titles = [...(running.get(row.parent)?.titles ?? [file]), row.name];
    running.set(row.id, { titles, outcome: row.skip ? "skipped" : "passed" });
  } else if (row.type === "assert" && !row.ok && !row.todo && running.has(row.test)) {
    const values = "actual" in row ? `expected: ${inspect(row.expected)}\nactual: ${inspect(row.actual)}\n` : "";
    const test = running.get(row.test);
    Object.assign(test, { outcome: "failed", message: test.message ?? values + (row.error?.stack ?? row.name) });
  } else if (row.type === "end" && running.has(row.test)) {
    const { titles, outcome, message } = running.get(row.test);
    record.test(titles, outcome, message);
    running.delete(row.test);
  }
});

// tape lets an error end the program.
process.on("uncaughtExceptionMonitor", (error) => {
  for (const { titles } of running.values()) record.test(titles, "failed", error?.stack ?? error);
});
