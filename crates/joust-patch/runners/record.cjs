// Writes each test's result to a file. In the output, the code under test could write one too.
const { appendFileSync } = require("fs");

const REPORT = `${process.env.JOUST_REPORTS}/results.events`;
const WORKSPACE = `${process.env.JOUST_WORKSPACE}/`;
const MESSAGE_LENGTH = 1500;
const { stringify } = JSON;

// Half a surrogate pair is not text, and would end the report.
const clean = (text) => Buffer.from(`${text}`.split(WORKSPACE).join("")).toString();

function write(event, id, message, outcome) {
  const said = clean(`${message}`.slice(0, MESSAGE_LENGTH));
  appendFileSync(REPORT, `${stringify({ event, id: clean(id), outcome, message: said })}\n`);
}

exports.test = (titles, outcome, message = "") =>
  write("test", titles.filter(Boolean).join(" > "), message, outcome);

// The message ends in its main complaint.
exports.loadError = (file, message) => {
  const complaint = message.split("\n").find((line) => /^\w*Error\b/.test(line)) || "";
  write("load_error", file, `${message.slice(0, 1000)}\n${complaint}`);
};
