"""Starts mini-swe-agent, with its own prompts, in the checkout. Its edits are the answer."""

import json
import os
from pathlib import Path

problem = json.loads(Path(os.environ["JOUST_PROBLEM"]).read_text(encoding="utf-8"))
os.environ.update(
    MSWEA_CONFIGURED="1",
    # The gateway counts the cost, and retries whatever is worth retrying.
    MSWEA_COST_TRACKING="ignore_errors",
    MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT="1",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
)

# To change its prompts, put a YAML file beside this one and add it after mini.yaml.
settings = ["mini.yaml", f"environment.cwd={problem['workspace']}", "environment.timeout=120"]
arguments = ["--model", f"openai/{os.environ['JOUST_MODEL']}", "--agent-class", "default"]
arguments += [f"--config={setting}" for setting in settings]
arguments += ["--cost-limit=0", f"--task={problem['issue_title']}\n\n{problem['issue_body']}"]
os.execvp("mini", ["mini", *arguments])
