"""Check the licence of every crate that goes into joust, and gather their notices."""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
from pathlib import Path

# Each lets joust be passed on under the MIT licence, with a notice.
ALLOWED = set(
    "0BSD Apache-2.0 BSD-2-Clause BSD-3-Clause BSL-1.0 CC0-1.0 CDLA-Permissive-2.0 ISC MIT MIT-0 "
    "Unicode-3.0 Unicode-DFS-2016 Unlicense Zlib".split()
)
PROJECT = Path(__file__).resolve().parent.parent


def is_allowed(expression: str) -> bool:
    """For an SPDX expression. An exception only ever grants more."""
    text = re.sub(r" WITH \S+?(?=[ )]|$)", "", expression).replace("/", " OR ")
    while group := re.search(r"\(([^()]*)\)", text):
        text = text.replace(group[0], "MIT" if is_allowed(group[1]) else "refused")
    choices = [choice.split(" AND ") for choice in text.split(" OR ")]
    return any(all(name.strip() in ALLOWED for name in choice) for choice in choices)


def crates() -> list[tuple[str, str]]:
    """Each as `name-version`, with its licence."""
    tree = "cargo tree --locked -p joust --features vision --edges normal --prefix none --format"
    listed = subprocess.check_output([*tree.split(), "{p}|{l}|"], cwd=PROJECT, text=True)
    found = re.findall(r"^(\S+) v(\S+?)(?: .*)?\|(.*)\|", listed, re.MULTILINE)
    return sorted({(f"{name}-{version}", licence) for name, version, licence in found})


def notices(all_crates: list[tuple[str, str]], registry: Path) -> str:
    users: dict[str, list[str]] = {}
    for crate, licence in all_crates:
        for folder in registry.glob(f"*/{crate}"):
            named = [it for it in folder.iterdir() if re.match("(?i)licen|copying|notice", it.name)]
            texts = [file.read_text(errors="replace").strip() for file in named if file.is_file()]
            for text in texts or [f"Under {licence}. The crate ships no text of its own."]:
                users.setdefault(text, []).append(crate)
    return "".join(f"==== {', '.join(names)}\n\n{text}\n\n" for text, names in users.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notices", nargs=2, type=Path, metavar=("CARGO_HOME", "FILE"))
    args = parser.parse_args()
    all_crates = crates()
    refused = [f"{crate}: {it or 'no licence'}" for crate, it in all_crates if not is_allowed(it)]
    if refused or not all_crates:
        sys.exit("\n".join(["These may not go into joust:", *refused]))
    if args.notices:
        args.notices[1].write_text(notices(all_crates, args.notices[0] / "registry/src"))
    print(f"The licences of all {len(all_crates)} crates are allowed.")


if __name__ == "__main__":
    main()
