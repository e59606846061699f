"""Start, inspect and stop the daemon."""

import os
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

import gaia
from gaia.service import launch
from gaia.service.operation import Request, controls
from gaia.tools.errors import GaiaError, Unavailable

if TYPE_CHECKING:
    from gaia.service.client import Client
    from gaia.service.daemon.lifecycle import Daemon

_PATIENCE_SECONDS = 10


@dataclass(frozen=True)
class DaemonStatus:
    running: bool
    pid: int | None = None
    version: str | None = None
    uptime_seconds: int | None = None
    problem: str | None = None


@dataclass(frozen=True)
class StartDaemon(Request[DaemonStatus]):
    """Say how the daemon is. Like any request, this starts it."""


@dataclass(frozen=True)
class StopDaemon(Request[None]):
    """Have the daemon finish what it is doing, and exit."""


@controls("daemon/start")
async def start(request: StartDaemon, daemon: "Daemon") -> DaemonStatus:
    await daemon.writer.tidy()
    return DaemonStatus(True, os.getpid(), gaia.__version__, round(time.monotonic() - daemon.started))


@controls("daemon/stop")
async def stop(request: StopDaemon, daemon: "Daemon") -> None:
    daemon.stop()


def status_of(client: "Client") -> DaemonStatus:
    """Never starts the daemon."""
    if not launch.is_running(client.data):
        return DaemonStatus(False)
    try:
        return _without_starting(client).call(StartDaemon())
    except GaiaError as error:
        if not launch.is_running(client.data):
            return DaemonStatus(False)
        return DaemonStatus(True, launch.recorded_pid(client.data), problem=str(error))


def stop_and_wait(client: "Client") -> DaemonStatus:
    give_up = time.monotonic() + _PATIENCE_SECONDS
    while launch.is_running(client.data):
        if time.monotonic() > give_up:
            pid = launch.recorded_pid(client.data)
            raise Unavailable(
                "The daemon did not stop.", f"Nothing recorded is lost if you run: kill -9 {pid}"
            )
        try:
            _without_starting(client).call(StopDaemon())
        except GaiaError:
            time.sleep(0.02)  # it is on its way in or out
    return DaemonStatus(False)


def _without_starting(client: "Client") -> "Client":
    return type(client)(client.data, may_start=False, deadline=_PATIENCE_SECONDS)
