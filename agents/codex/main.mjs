// Starts Codex CLI in the checkout. Its edits are the answer.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

const { JOUST_PROBLEM, JOUST_MODEL, OPENAI_BASE_URL } = process.env;
const problem = JSON.parse(readFileSync(JOUST_PROBLEM, "utf8"));
const settings = [
  "model_provider=joust",
  `model_providers.joust={name="joust", base_url="${OPENAI_BASE_URL}", env_key="OPENAI_API_KEY"}`,
  "web_search=disabled",
  "analytics.enabled=false",
];
// The trial is a sandbox already, and one cannot be started inside another.
const flags = ["--sandbox=danger-full-access", "--ephemeral", "--skip-git-repo-check"];
const { status } = spawnSync(
  "codex",
  ["exec", ...flags, `--model=${JOUST_MODEL}`, ...settings.map((it) => `--config=${it}`), "-"],
  {
    cwd: problem.workspace,
    input: `Resolve this issue by editing the repository.\n\n${problem.issue_title}\n\n${problem.issue_body}`,
    stdio: ["pipe", "inherit", "inherit"],
  },
);
process.exit(status ?? 1);
