// A tool loop on OpenAI's SDK for Node.js, with a shell as its one tool. Its edits are the answer.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import OpenAI from "openai";

const problem = JSON.parse(readFileSync(process.env.JOUST_PROBLEM, "utf8"));
const shell = {
  type: "function",
  name: "shell",
  description: "Runs a command in the repository.",
  parameters: { type: "object", properties: { command: { type: "string" } } },
};

const client = new OpenAI();
const input = [{ role: "user", content: `${problem.issue_title}\n\n${problem.issue_body}` }];
for (;;) {
  const instructions = "Mend the repository, so that this report no longer holds.";
  const request = { model: process.env.JOUST_MODEL, instructions, tools: [shell], input };
  const { output } = await client.responses.stream(request).finalResponse();
  const calls = output.filter((item) => item.type === "function_call");
  if (calls.length === 0) break;
  input.push(...output);
  for (const call of calls) {
    const { command = "" } = JSON.parse(call.arguments);
    const done = spawnSync(command, { shell: true, cwd: problem.workspace, encoding: "utf8" });
    const printed = `${done.stdout}${done.stderr}`.slice(-10_000);
    input.push({ type: "function_call_output", call_id: call.call_id, output: printed });
  }
}
