"""Import, report, rebuild and verify a made-up history, each against one scan of it by ccusage.

    .venv/bin/python tests/benchmarks/history.py [--mb 300] [--rounds 3]

Needs Linux and npm. Exits 1 when a figure is past its limit.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.machine import Machine
from support.npm import installed

LIMITS = {"first import": 10, "daily report": 0.5}
MAX_MEGABYTES = 300
MAKE_CORPUS = Path(__file__).parents[1] / "support" / "make_corpus.py"
COMMANDS = {
    "daily report": ("usage", "daily", "--json"),
    "SQL over usage": ("sql", "SELECT model, sum(cost_usd) FROM usage GROUP BY 1", "--json"),
    "search": ("search", "usage", "--json"),
    "verify": ("verify",),
    "rebuild": ("rebuild",),
}


def measure(command, env):
    """Seconds, and the most memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def one_round(box, claude, totals, ccusage):
    def scan():
        command = [ccusage, "daily", "--json", "--offline"]
        return measure(command, box.env | {"CLAUDE_CONFIG_DIR": str(claude)})[0]

    def gaia(*arguments):
        return measure([box.program, *arguments], box.env)

    # Before the import, because afterwards the search index is being built, and that would slow the baseline.
    baseline = statistics.median(scan() for _ in range(5))
    seconds, megabytes = gaia("import", "--claude-dir", claude)
    figures = {"first import": (seconds / baseline, megabytes)}
    assert box.totals() == totals
    for name, arguments in COMMANDS.items():
        gaia(*COMMANDS["search"])  # returns when nothing is left to do in the background
        runs = [(gaia(*arguments), scan()) for _ in range(1 if name in ("verify", "rebuild") else 5)]
        ratio = statistics.median(seconds / scanned for (seconds, _), scanned in runs)
        figures[name] = ratio, max(megabytes for (_, megabytes), _ in runs)
    status = Path(f"/proc/{box.api.daemon.start().pid}/status").read_text()
    figures["daemon"] = 0, int(status.partition("VmHWM:")[2].split()[0]) / 1024
    box.api.daemon.stop()
    size = sum(file.stat().st_size for file in box.data.root.iterdir()) / 1e6
    print(f"scan {baseline:.2f} s, import {seconds:.1f} s, data folder {size:.0f} MB")
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mb", default="300")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    ccusage = next(
        installed("ccusage").glob("@ccusage/*/bin/ccusage")
    )  # the native binary, with no start of Node
    ccusage.chmod(0o755)
    rounds = []
    with tempfile.TemporaryDirectory() as folder:
        claude = Path(folder, "claude")
        totals = json.loads(
            subprocess.check_output([sys.executable, MAKE_CORPUS, claude, "--mb", options.mb])
        )
        os.sync()
        for number in range(options.rounds):
            with Machine(Path(folder, str(number))) as box:
                rounds.append(one_round(box, claude, totals, ccusage))
    misses = 0
    for name in rounds[0]:
        ratios, megabytes = zip(*(figures[name] for figures in rounds), strict=True)
        ratio, is_timed = statistics.median(ratios), any(ratios)
        is_missed = ratio > LIMITS.get(name, ratio) or (
            name in (*LIMITS, "daemon") and max(megabytes) > MAX_MEGABYTES
        )
        misses += is_missed
        spread = f"{ratio:.2f}x ({min(ratios):.2f} to {max(ratios):.2f})" if is_timed else ""
        print(f"{name:16} {spread:26} {max(megabytes):4.0f} MB{'  past its limit' * is_missed}")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
