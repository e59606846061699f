"""Times the classifier: a cold start in a new process, and a warm judgement of the model-labelled commands."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from gaia.tools.gate import Place, Policy, judge_command

LABELLED = Path(__file__).parents[1] / "tools" / "gate" / "labelled.jsonl"
COLD = """
import time
start = time.perf_counter()
from pathlib import Path
from gaia.tools.gate import Place, Policy, judge_command
judge_command("git log --oneline -5 | grep -c fix", Place(*[Path("/example")] * 3, Path("/data")), Policy())
print(time.perf_counter() - start)
"""


def cold_ms() -> float:
    return 1e3 * statistics.median(
        float(subprocess.check_output([sys.executable, "-c", COLD])) for _ in range(11)
    )


def warm_us(command: str, place: Place) -> float:
    times = []
    for _ in range(11):
        start = time.perf_counter()
        judge_command(command, place, Policy())
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        place = Place.around(Path(name, "project"), Path(name, "home"), Path(name, "data"))
        times = sorted(
            warm_us(json.loads(line)["command"], place) for line in LABELLED.read_text().splitlines()
        )
    print(f"import, load the rules and judge once: {cold_ms():.0f} ms")
    print(
        f"warm: median {statistics.median(times):.0f} µs, 99th percentile {times[len(times) * 99 // 100]:.0f} µs"
    )


if __name__ == "__main__":
    main()
