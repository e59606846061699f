"""gaia demo"""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import orjson

from gaia.commands.common import Json, example, new_app
from gaia.commands.terminal import print_json, say
from gaia.tools.errors import GaiaError
from gaia.tools.sample.history import CART_SESSION, write_history

app = new_app()

_COST_QUERY = (
    "SELECT project, agent, model, round(sum(cost_usd), 2) AS usd FROM usage GROUP BY ALL ORDER BY usd DESC"
)
_STEPS = (
    ("Read a made-up history.", ["import", "--claude-dir", "sample"]),
    ("Replay a session, with its subagent and a running cost.", ["replay", CART_SESSION[:8]]),
    ("Ask in SQL what each project, agent and model cost.", ["sql", _COST_QUERY]),
    ("Or take a ready report.", ["usage", "daily"]),
    ("Make every view again from the log alone.", ["rebuild"]),
    ("Check that no event has been changed.", ["verify"]),
)


@app.command(epilog=example("gaia demo"))
def demo(as_json: Json = False) -> None:
    """See Gaia at work on a made-up history. Your own data is not touched."""
    with tempfile.TemporaryDirectory(prefix="gaia-demo-") as name:
        folder = Path(name)
        write_history(folder / "sample")
        try:
            if as_json:
                print_json([_step_as_json(folder, arguments) for _, arguments in _STEPS])
                return
            for purpose, arguments in _STEPS:
                say(f"# {purpose}", dim=True)
                say(f"$ {_as_typed(arguments)}", bold=True)
                _gaia(folder, arguments, capture=False)
                say()
            say("That ledger was thrown away. To read your own history, run: gaia import")
        finally:
            _gaia(folder, ["daemon", "stop"], capture=True)


def _step_as_json(folder: Path, arguments: list[str]) -> dict[str, Any]:
    arguments = [*arguments, "--json"]
    return {"command": _as_typed(arguments), "output": orjson.loads(_gaia(folder, arguments, capture=True))}


def _as_typed(arguments: list[str]) -> str:
    return shlex.join(["gaia", *arguments])


def _gaia(folder: Path, arguments: list[str], *, capture: bool) -> bytes:
    sys.stdout.flush()
    done = subprocess.run(
        [sys.executable, "-P", "-m", "gaia.commands", *arguments],
        cwd=folder,
        env=os.environ | {"GAIA_DATA_DIR": str(folder / "data")},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE if capture else None,
        check=False,
    )
    if done.returncode:
        raise GaiaError(f"The demo stopped at: {_as_typed(arguments)}", "The cause is above.")
    return done.stdout
