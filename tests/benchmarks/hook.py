"""One gated, durably recorded tool call against `python -c pass`, turn and turn about.

    .venv/bin/python tests/benchmarks/hook.py

Exits 1 when a figure is past its limit.
"""

import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.machine import Machine

LIMIT = 1.3
RUNS = 200


def seconds(box, command, payload=""):
    env, start = box.env | {"CLAUDE_PROJECT_DIR": str(box.project)}, time.perf_counter()
    subprocess.run(command, input=payload.encode(), env=env, capture_output=True, check=True)
    return time.perf_counter() - start


def main():
    with tempfile.TemporaryDirectory() as folder, Machine(Path(folder)) as box:
        box.gaia("install", "--channel", "package", "--mode", "gate")
        settings = json.loads((box.project / ".claude" / "settings.local.json").read_text())
        hook, serial = settings["hooks"]["PreToolUse"][0]["hooks"][0], itertools.count()

        def gated(command):
            number = next(serial)
            call = {
                "tool_name": "Bash",
                "tool_input": {"command": command.format(number)},
                "tool_use_id": f"toolu_{number}",
            }
            payload = {
                "session_id": f"s{number // 20}",
                "cwd": str(box.project),
                "hook_event_name": "PreToolUse",
            } | call
            return seconds(box, [hook["command"], *hook["args"]], json.dumps(payload))

        ratios = {
            name: statistics.median(
                gated(command) / seconds(box, [sys.executable, "-c", "pass"]) for _ in range(RUNS)
            )
            for name, command in (
                ("a read", "git log --oneline -{} | grep -c fix"),
                ("a change", "git push origin b{}"),
            )
        }
        assert box.column("SELECT count(*) FROM tool_calls") == [2 * RUNS]
    for name, ratio in ratios.items():
        print(f"{name:10} {ratio:.2f}x python -c pass")
    return int(max(ratios.values()) > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
