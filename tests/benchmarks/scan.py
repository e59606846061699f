"""Scan 1,000 repositories against 100. Ten times the work should take no more than ten times as long.

    .venv/bin/python tests/benchmarks/scan.py [--rounds 5]

It calls the Python API with the daemon running, since the command's start-up would flatter the ratio.
Exits 1 when a ratio is past its limit.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.machine import Machine
from support.repositories import repository

FEW, MANY = 100, 1000
MAX_RATIO = 15  # Linear is 10 and quadratic 100. The rest is room for noise.
FILES = {
    "pyproject.toml": '[project]\ndependencies = ["fastapi"]\n',
    "deploy/app.yaml": "apiVersion: apps/v1\n",
    "Dockerfile": "",
    **{f"src/part{number % 3}/module{number}.py": "" for number in range(12)},
}


def make_workspace(folder, size):
    pattern = repository(folder.with_name(f"pattern{size}"), "git@git.example:acme/NAME.git", FILES)
    for number in range(size):
        config = shutil.copytree(pattern, folder / f"group{number % 20}" / f"app{number}") / ".git/config"
        config.write_text(config.read_text().replace("NAME", f"app{number}"))
    return folder


def one_round(workspace, size):
    """Seconds for the first scan, and for one that finds nothing new."""
    with tempfile.TemporaryDirectory() as home, Machine(Path(home)) as box:
        box.api.workspace.declare("code", str(workspace))
        box.api.scan("code", str(workspace / "group0/app0"))  # so that no schema is built on the clock
        seconds = []
        for _ in range(2):
            start = time.perf_counter()
            report = box.api.scan("code")
            seconds.append(time.perf_counter() - start)
            assert len(report.projects) == size
        return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as root:
        workspaces = {size: make_workspace(Path(root, str(size)), size) for size in (FEW, MANY)}
        taken = [
            {size: one_round(folder, size) for size, folder in workspaces.items()} for _ in range(rounds)
        ]
    ratios = []
    for number, name in enumerate(("first scan", "repeated scan")):
        few, many = (statistics.median(each[size][number] for each in taken) for size in (FEW, MANY))
        ratios.append(many / few)
        print(
            f"{name}: {few:.3f} s for {FEW}, {many:.3f} s for {MANY:,}: {many / few:.1f}x (limit {MAX_RATIO}x)"
        )
    return int(max(ratios) > MAX_RATIO)


if __name__ == "__main__":
    sys.exit(main())
