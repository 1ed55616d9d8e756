// A reporter for `node --test`.
const record = require("./record.cjs");

module.exports = async function* report(events) {
  const titles = [];
  let printed = "";
  for await (const { type, data } of events) {
    if (type === "test:stderr") {
      printed = (printed + data.message).slice(-5000);
    } else if (type === "test:start") {
      titles.splice(data.nesting, Infinity, data.name);
    } else if (type === "test:pass" || type === "test:fail") {
      const error = data.details.error;
      const cause = error?.cause ?? error ?? "";
      const names = [data.file, ...titles.slice(0, data.nesting), data.name];
      // A file that has no test, or does not load, is reported as a test of its own name.
      if (data.nesting === 0 && data.file?.endsWith(data.name) && /\.[cm]?[jt]sx?$/.test(data.name)) {
        if (error) record.loadError(data.file, printed);
      } else if (data.skip || data.todo) {
        record.test(names, "skipped");
      } else if (data.details.type !== "suite") {
        record.test(names, error ? "failed" : "passed", cause.stack ?? cause);
      }
    }
  }
};
