"""What every command shares: its common options, and the way it calls an operation."""

from collections.abc import Callable
from contextlib import closing
from typing import Annotated, Any, TypeVar

import typer

from gaia.commands.terminal import Terminal, print_json
from gaia.service.client import Client
from gaia.service.operation import Request
from gaia.tools.paths import DataDir

R = TypeVar("R")

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Since = Annotated[
    str | None, typer.Option(metavar="TIME", help="From this time: 2026-09-14, 7d, yesterday...")
]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Up to this time. A day counts whole.")]
Timezone = Annotated[
    str | None, typer.Option(metavar="ZONE", help="Such as Europe/Lisbon. Yours by default.")
]
Project = Annotated[
    str | None, typer.Option(metavar="NAME", help="Only this project, or those in this folder.")
]
Branch = Annotated[str | None, typer.Option(metavar="NAME", help="Only this git branch.")]
Session = Annotated[
    str | None, typer.Option(metavar="ID", help="Only this session. The id's start is enough.")
]
Limit = Annotated[
    int, typer.Option("--limit", "-n", min=0, metavar="N", help="At most this many; 0 for all.")
]


def new_app(**settings: Any) -> typer.Typer:
    """Plain help and errors: they are read by agents too, and drawing boxes would double the start-up time."""
    defaults: dict[str, Any] = {
        "rich_markup_mode": None,
        "pretty_exceptions_enable": False,
        "add_completion": False,
    }
    helped: dict[str, Any] = {
        "no_args_is_help": True,
        "context_settings": {"help_option_names": ["--help", "-h"]},
    }
    return typer.Typer(**(defaults | helped | settings))


def example(*commands: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  {command}" for command in commands)


def call(request: Request[R]) -> R:
    with closing(Terminal()) as terminal:
        return Client(DataDir.find(), terminal).call(request)


def show(result: R, as_json: bool, for_people: Callable[[R], None]) -> R:
    (print_json if as_json else for_people)(result)
    return result
