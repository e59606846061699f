"""Every write goes through here. Those that arrive together share one commit, and none is answered before it."""

import asyncio
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from gaia.ledger import request_keys
from gaia.ledger.codec import Sealed, seal
from gaia.ledger.database import Database
from gaia.ledger.events import Event, Record
from gaia.ledger.store import Store
from gaia.projections.catalog import project
from gaia.service.operation import Operation, to_json
from gaia.tools.dates import now_ms

T = TypeVar("T")


@dataclass(frozen=True)
class Writing:
    """What a `writes` handler works with. Its reads see everything appended before it."""

    store: Store
    actor: str
    now: int

    @property
    def db(self) -> Database:
        return self.store.db

    def append(self, *events: Event) -> list[Record]:
        return self.append_sealed([seal(event) for event in events])

    def append_sealed(self, events: Sequence[Sealed]) -> list[Record]:
        records = self.store.append(events, self.now)
        project(self.db, records)
        return records


class Writer:
    """Runs on the event loop itself: a thread would only take turns with the loop for the interpreter."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._queue: list[tuple[Callable[[], Any], asyncio.Future[Any]]] = []

    def run(self, job: Callable[[], T]) -> "asyncio.Future[T]":
        loop = asyncio.get_running_loop()
        if not self._queue:
            loop.call_soon(self._commit_queued)
        self._queue.append((job, future := loop.create_future()))
        return future

    async def perform(self, operation: Operation, body: bytes, key: str | None, actor: str) -> bytes:
        request = operation.parse_request(body)  # before it joins a commit
        key = None if request.is_repeatable else key
        digest = hashlib.sha256(body).digest() + operation.name.encode() if key else b""

        def once() -> bytes:
            if key and (reply := request_keys.earlier_reply(self.store.db, key, digest)) is not None:
                return reply
            writing = Writing(self.store, actor, now_ms())
            reply = to_json(operation.handler(request, writing))
            if key:
                request_keys.keep_reply(self.store.db, key, digest, reply, writing.now)
            return reply

        return await self.run(once)

    def _commit_queued(self) -> None:
        group, self._queue = self._queue, []
        outcomes: list[tuple[Any, Exception | None]]
        try:
            with self.store.transaction():
                outcomes = [self._attempt(job) if len(group) > 1 else (job(), None) for job, _ in group]
        except Exception as error:  # it goes to those who asked
            outcomes = [(None, error)] * len(group)
        for (_, future), (result, failure) in zip(group, outcomes, strict=True):
            if future.cancelled():
                continue
            if failure:
                future.set_exception(failure)
            else:
                future.set_result(result)

    def _attempt(self, job: Callable[[], Any]) -> tuple[Any, Exception | None]:
        """A job that fails is undone alone, unless SQLite has given up the whole transaction."""
        db = self.store.db
        db.execute("SAVEPOINT job")
        try:
            outcome: tuple[Any, Exception | None] = job(), None
        except Exception as error:
            if not db.in_transaction:
                raise
            db.execute("ROLLBACK TO job")
            outcome = None, error
        db.execute("RELEASE job")
        return outcome
