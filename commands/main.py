"""The `gaia` command. It loads only the module of the command that was called."""

import importlib
import os
import sys
import traceback
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import gaia
from gaia.commands.common import new_app
from gaia.commands.terminal import complain
from gaia.tools.errors import GaiaError

MODULE_OF = {
    "demo": "demo",
    "import": "imports",
    "sources": "imports",
    "sessions": "sessions",
    "search": "sessions",
    "replay": "sessions",
    "usage": "usage",
    "sql": "sql",
    "export": "sql",
    "log": "ledger",
    "checkpoint": "ledger",
    "verify": "ledger",
    "rebuild": "ledger",
    "daemon": "daemon",
    "paths": "daemon",
}


class LazyGroup(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(MODULE_OF)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in MODULE_OF:
            self.commands = dict.fromkeys(MODULE_OF)  # type: ignore[assignment]  # names to suggest
            return None
        module = importlib.import_module(f"gaia.commands.{MODULE_OF[cmd_name]}")
        return typer.main.get_group(module.app).commands[cmd_name]


app = new_app(cls=LazyGroup, add_completion=True)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"gaia {gaia.__version__}")
        raise typer.Exit


@app.callback(epilog="Start with: gaia demo, then: gaia import")
def root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the release.")
    ] = False,
) -> None:
    """An append-only ledger of what your coding agents did, and what it cost."""


def main() -> None:
    """The process boundary: whatever went wrong, the person gets a few lines and no traceback."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        try:
            app(prog_name="gaia")
        finally:
            sys.stdout.flush()
    except GaiaError as error:
        complain(str(error))
        sys.exit(error.exit_code)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries to flush it again
        if not isinstance(error, BrokenPipeError):
            complain(
                f"{error.filename or 'The output'}: {error.strerror}.\nCheck the path, and the space on its disk."
            )
        sys.exit(1)
    except Exception as error:
        if os.environ.get("GAIA_DEBUG"):
            traceback.print_exc()
        complain(
            f"Gaia met a fault of its own: {error!r}\nRun it again with GAIA_DEBUG=1, and please report that."
        )
        sys.exit(1)
