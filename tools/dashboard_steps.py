"""Show which steps asv finds in thirty commits that `msbench history` has timed under load.

python tools/dashboard_steps.py

The solver becomes 15% slower at one commit. The others change only a comment.
"""

import json
import tempfile
from pathlib import Path

import planted

COMMITS, SLOWER_FROM, SLOWDOWN = 30, 18, 0.15


def main(folder):
    planted.start_repository(folder)
    root = planted.commit(folder, 0.0, "The root.")
    commits = [
        planted.commit(folder, SLOWDOWN if number >= SLOWER_FROM else 0.0, f"Commit {number}.")
        for number in range(COMMITS)
    ]
    with planted.load():
        words = "history", f"{root}..HEAD", "experiment.yaml", "data.p=1000"
        print(planted.run(folder, "msbench", *words))
    planted.run(folder, "asv", "publish")

    pages = folder / ".asv" / "html"
    hashes = json.loads((pages / "index.json").read_text())["revision_to_hash"]
    print(f"The planted step is at commit {SLOWER_FROM}. asv reports:")
    for name, *_, steps in json.loads((pages / "regressions.json").read_text())["regressions"]:
        for _, revision, before, after in steps:
            number = commits.index(hashes[str(revision)])
            print(f"{name}: commit {number}, from {before:.3f} to {after:.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
