"""A pack in which agents answer questions about a database with one SQL query.

joust writes one JSON request to standard input, and reads one JSON reply from standard output.
"""

from __future__ import annotations

import json
import sqlite3
import sys
from itertools import count
from pathlib import Path
from typing import Any

DATABASE = Path("library.sql").read_text(encoding="utf-8")
MOST_ROWS = 1000
MOST_STEPS = 2000


def rows_of(query: str) -> list[list[Any]]:
    """The query is the agent's, so it may be endless or huge. It must not hang the grader."""
    database = sqlite3.connect(":memory:")
    database.executescript(DATABASE + "PRAGMA query_only = 1; PRAGMA hard_heap_limit = 50000000;")
    steps = count()
    database.set_progress_handler(lambda: next(steps) > MOST_STEPS, 1000)
    return [list(row) for row in database.execute(query).fetchmany(MOST_ROWS)]


def list_problems(pool: str | None) -> dict[str, Any]:
    schema = "\n".join(line for line in DATABASE.splitlines() if line.startswith("CREATE"))
    problems = [
        {
            "id": problem["id"],
            "title": problem["ask"],
            "question": {"schema": schema, "ask": problem["ask"]},
            "key": rows_of(problem["sql"]),
            "reference": problem["sql"],
        }
        for problem in json.loads(Path(pool or "problems.json").read_text(encoding="utf-8-sig"))
    ]
    return {"problems": problems}


def grade(problem: dict[str, Any], answer: Any) -> dict[str, Any]:
    if not isinstance(answer, str):
        return {"score": 0, "reason": "the answer is not text"}
    try:
        rows = rows_of(answer)
    except (sqlite3.Error, sqlite3.Warning, ValueError, MemoryError) as error:
        return {"score": 0, "reason": f"the query fails: {error}"[:300]}
    return {
        "score": int(sorted(map(repr, rows)) == sorted(map(repr, problem["key"]))),
        "metrics": {"runs": 1},
        "reason": "the query gives other rows",
        "evidence": f"wanted {problem['key']}\ngot {rows}"[:2000],
    }


if __name__ == "__main__":
    request = json.load(sys.stdin)
    if request["request"] == "list":
        print(json.dumps(list_problems(request["pool"])))
    else:
        print(json.dumps(grade(request["problem"], request["answer"])))
