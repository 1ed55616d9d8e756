// A reporter for mocha.
const record = require("./record.cjs");

function neverBail(suite) {
  suite.bail(false);
  suite.suites.forEach(neverBail);
}

module.exports = function Reporter(runner) {
  const titles = (test) => [test.file, ...(test.titlePath ? test.titlePath() : [test.fullTitle()])];
  neverBail(runner.suite);
  runner.on("pass", (test) => record.test(titles(test), "passed"));
  runner.on("pending", (test) => record.test(titles(test), "skipped"));
  runner.on("fail", (test, error) => record.test(titles(test), "failed", error.stack || error));
  // Servers that the tests left running must not hold up the result.
  runner.on("end", () => process.exit());
};
