"""gaia daemon, gaia paths"""

from gaia.commands.common import Json, call, example, new_app, show
from gaia.commands.terminal import say
from gaia.service.client import Client
from gaia.service.operations.daemon import DaemonStatus, StartDaemon, status_of, stop_and_wait
from gaia.tools.config import Config, read_settings
from gaia.tools.paths import DataDir

app = new_app()
daemon = new_app(help="Start, inspect or stop the one process that writes the ledger.")
app.add_typer(daemon, name="daemon")


@daemon.command(epilog=example("gaia daemon start"))
def start(as_json: Json = False) -> None:
    """Start the daemon. Any command that needs it does so by itself."""
    read_settings(DataDir.find().config, Config)  # the daemon would put up with a broken file
    show(call(StartDaemon()), as_json, _print_status)


@daemon.command(epilog=example("gaia daemon status --json"))
def status(as_json: Json = False) -> None:
    """Say whether the daemon is running, without starting it."""
    show(status_of(Client(DataDir.find())), as_json, _print_status)


@daemon.command(epilog=example("gaia daemon stop"))
def stop(as_json: Json = False) -> None:
    """Stop the daemon, and return when it has gone."""
    show(stop_and_wait(Client(DataDir.find())), as_json, lambda _: say("The daemon is stopped."))


@app.command(epilog=example("gaia paths"))
def paths(as_json: Json = False) -> None:
    """Show where Gaia keeps its files."""
    show(
        DataDir.find().describe(),
        as_json,
        lambda found: say("\n".join(f"{k:13} {v}" for k, v in found.items())),
    )


def _print_status(found: DaemonStatus) -> None:
    if not found.running:
        say("The daemon is not running.")
    elif found.problem:
        say(f"The daemon, pid {found.pid}, is running but not serving. {found.problem}")
    else:
        say(
            f"The daemon is running: pid {found.pid}, release {found.version}, up for {found.uptime_seconds} s."
        )
