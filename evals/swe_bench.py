#!/usr/bin/env python3
"""Runs an agent on SWE-bench rows, and writes the predictions file that SWE-bench scores."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path


def git(folder: Path, *args: str) -> bytes:
    return subprocess.run(["git", "-C", folder, *args], check=True, stdout=subprocess.PIPE).stdout


def solve(row: dict[str, str], clone: Path, agent: list[str]) -> str | None:
    """The agent's patch, or None if it has failed. It sees no commit after the row's own."""
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        git(work, "init", "--quiet")
        git(work, "fetch", "--quiet", "--depth=1", "--", clone.resolve().as_uri(), row["base_commit"])
        git(work, "checkout", "--quiet", "FETCH_HEAD")
        task = f"Resolve this issue in the repository.\n\n{row['problem_statement']}"
        if subprocess.run(agent, cwd=work, input=task.encode(), stdout=subprocess.DEVNULL, check=False).returncode:
            return None
        git(work, "add", "--all")
        diff = ["diff", "--cached", "--binary", row["base_commit"]]
        try:
            return git(work, *diff).decode()
        except UnicodeDecodeError:
            # JSON cannot hold other encodings, and a binary patch is ASCII.
            (work / ".git/info").mkdir(exist_ok=True)
            (work / ".git/info/attributes").write_text("* -diff\n")
            return git(work, *diff).decode()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=Path, help="the rows, as JSON lines")
    parser.add_argument("clones", type=Path, help="a folder with a clone at OWNER/NAME for each repository")
    parser.add_argument("out", type=Path, help="the predictions; rows that it has already are skipped")
    parser.add_argument("agent", nargs=argparse.REMAINDER, help="its command; by default dsh headless")
    args = parser.parse_args()
    agent = args.agent or ["dsh", "headless"]

    def read(file: Path) -> list[dict[str, str]]:
        return [json.loads(line) for line in file.read_text(encoding="utf-8-sig").split("\n") if line.strip()]

    args.out.touch()
    done, failures = {each["instance_id"] for each in read(args.out)}, 0
    for row in (each for each in read(args.rows) if each["instance_id"] not in done):
        clone = args.clones / row["repo"]
        if not clone.is_dir():
            sys.exit(f"clone {row['repo']} to {clone}")
        try:
            patch = solve(row, clone, agent)
        except subprocess.CalledProcessError:
            patch = None
        if patch is None:
            failures += 1
            print(f"{row['instance_id']}: git or the agent has failed, so it runs again next time", file=sys.stderr)
            continue
        with args.out.open("a", encoding="utf-8") as out:
            print(json.dumps({"instance_id": row["instance_id"], "model_name_or_path": "dsh", "model_patch": patch}), file=out)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
