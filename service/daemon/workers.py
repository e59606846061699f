"""Processes that do the daemon's long work. On a thread it would take turns with the gate for the interpreter."""

import asyncio
import sys
import time
from asyncio.subprocess import PIPE, Process
from contextlib import suppress

import orjson

from gaia.tools.errors import Unavailable, error_named
from gaia.tools.paths import DataDir

MAX_WORKERS = 4
_KEPT_WARM_SECONDS = 20


class Workers:
    def __init__(self, data: DataDir) -> None:
        self._data = data
        self._idle: dict[Process, float] = {}
        self._busy: set[Process] = set()
        self._room = asyncio.Semaphore(MAX_WORKERS)

    @property
    def busy(self) -> bool:
        return bool(self._busy)

    def has(self, pid: int) -> bool:
        return any(worker.pid == pid for worker in self._busy)

    async def run(self, name: str, body: bytes = b"", caller_pid: int = 0) -> bytes:
        """`gaia.service.daemon.worker` describes the exchange."""
        async with self._room:
            worker = await self._take()
            assert worker.stdin and worker.stdout
            self._busy.add(worker)
            try:
                worker.stdin.write(b"%s %d %d\n%s" % (name.encode(), caller_pid, len(body), body))
                verdict, length = (await worker.stdout.readline()).split()
                reply = await worker.stdout.readexactly(int(length))
            except (ValueError, EOFError, ConnectionError):
                await _end(worker)
                raise Unavailable(
                    "The process doing this work ended.", f"The cause may be in {self._data.log}."
                ) from None
            except asyncio.CancelledError:
                await _end(worker)
                raise
            finally:
                self._busy.discard(worker)
            self._idle[worker] = time.monotonic()
        if verdict != b"done":
            raise error_named(verdict.decode())(*orjson.loads(reply))
        return reply

    async def dismiss_idle(self) -> None:
        for worker, since in [*self._idle.items()]:
            if time.monotonic() - since > _KEPT_WARM_SECONDS and self._idle.get(worker) == since:
                del self._idle[worker]
                await _end(worker)

    async def close(self) -> None:
        await asyncio.gather(*map(_end, (*self._idle, *self._busy)))

    async def _take(self) -> Process:
        while self._idle:
            if (worker := self._idle.popitem()[0]).returncode is None:
                return worker
        command = sys.executable, "-I", "-m", "gaia.service.daemon.worker", self._data.root
        return await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE)


async def _end(worker: Process) -> None:
    """Safe at any moment: a worker writes only through the daemon, or to files that can be made again."""
    with suppress(ProcessLookupError):
        worker.kill()
    await worker.wait()
