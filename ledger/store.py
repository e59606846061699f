"""The one path by which events are appended: eventsourcing's SQLite recorder, with a tree and bodies beside it."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import orjson
from eventsourcing.persistence import StoredEvent
from eventsourcing.sqlite import SQLiteApplicationRecorder, SQLiteCursor, SQLiteDatastore

from gaia.ledger import database
from gaia.ledger.catalog import TOPICS
from gaia.ledger.codec import Sealed, body_digest, to_event
from gaia.ledger.database import Database
from gaia.ledger.events import Event, Record, Topics
from gaia.ledger.merkle import Frontier, leaf_hash

_TABLES = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID",
    "CREATE TABLE topics (topic TEXT PRIMARY KEY) WITHOUT ROWID",
    "CREATE TABLE tree (position INTEGER PRIMARY KEY, hashes BLOB NOT NULL)",
    "CREATE TABLE bodies (position INTEGER PRIMARY KEY, salt BLOB NOT NULL, body TEXT NOT NULL)",
    # The time comes first, so that one session's keys share a few pages however large the table is.
    "CREATE TABLE fact_keys (at INTEGER, digest BLOB, PRIMARY KEY (at, digest)) WITHOUT ROWID",
    "CREATE TABLE request_keys (key TEXT PRIMARY KEY, at INTEGER, digest BLOB, reply BLOB) WITHOUT ROWID",
    "CREATE TABLE cursors (key TEXT PRIMARY KEY, stamp TEXT NOT NULL, state TEXT NOT NULL)",
)

_REFUSE = "BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END"

# These stop accidents only. What stops a deliberate edit from going unseen is a checkpoint kept elsewhere.
_TRIGGERS = (
    *(
        f"CREATE TRIGGER {table}_no_{verb} BEFORE {verb} ON {table} {_REFUSE}"
        for table in ("stored_events", "tree")
        for verb in ("update", "delete")
    ),
    f"""CREATE TRIGGER stored_events_no_replace BEFORE INSERT ON stored_events
        WHEN EXISTS (SELECT 1 FROM stored_events WHERE rowid = NEW.rowid) OR EXISTS (
            SELECT 1 FROM stored_events
            WHERE originator_id = NEW.originator_id AND originator_version = NEW.originator_version
        ) {_REFUSE}""",
    f"""CREATE TRIGGER tree_no_replace BEFORE INSERT ON tree
        WHEN EXISTS (SELECT 1 FROM tree WHERE position = NEW.position) {_REFUSE}""",
)


class _Datastore(SQLiteDatastore):
    """Lends the recorder our own connection, so that its work joins the transaction that is open."""

    def __init__(self, db: Database) -> None:
        super().__init__("unused", originator_id_type="text")
        self._db = db

    @contextmanager
    def transaction(self, *, commit: bool) -> Iterator[SQLiteCursor]:
        assert self._db.in_transaction or not commit, "a write needs Store.transaction"
        cursor = self._db.cursor()
        cursor.row_factory = sqlite3.Row  # type: ignore[assignment]
        yield cursor  # type: ignore[misc]  # the library's own transactions also yield the bare cursor


class Store:
    def __init__(self, db: Database, topics: Topics = TOPICS) -> None:
        self.db = db
        self._topics = topics
        self._recorder = SQLiteApplicationRecorder(_Datastore(db))

    def prepare(self) -> None:
        """Create the ledger if it is new, and refuse one that holds what this release cannot read."""
        if not database.value(self.db, "PRAGMA user_version"):
            with self.transaction():
                self._recorder.create_table()
                for statement in (*_TABLES, *_TRIGGERS):
                    self.db.execute(statement)
                database.set_meta(self.db, "origin", f"gaia/{os.urandom(16).hex()}")
                self.db.execute(f"PRAGMA application_id = {database.APPLICATION_ID}")
                self.db.execute(f"PRAGMA user_version = {database.FORMAT}")
        for (topic,) in self.db.execute("SELECT topic FROM topics").fetchall():
            if topic not in self._topics:
                raise database.from_newer_release(f"it holds events of the topic {topic}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE")
        try:
            yield
            self.db.commit()
        except BaseException:
            self.db.rollback()
            raise

    def append(self, events: Sequence[Sealed]) -> list[Record]:
        """Store those that are new facts. The records are read back from the stored form, as a rebuild will."""
        frontier = Frontier.stored(self.db, database.last_position(self.db))
        versions: dict[str, int] = {}
        records, stored, hashes, bodies = [], [], [], []
        for sealed in events:
            event = self._unseal(sealed)
            if not self._is_new(event):
                continue
            stream, state = event.stream(), sealed.state.encode()
            version = versions[stream] = (versions.get(stream) or self._last_version(stream)) + 1
            row = frontier.add(leaf_hash(stream.encode(), version, sealed.topic.encode(), state))
            hashes.append((frontier.size, row))
            stored.append(StoredEvent(stream, version, sealed.topic, state))
            records.append(Record(frontier.size, event))
            if sealed.salt is not None:
                bodies.append((frontier.size, bytes.fromhex(sealed.salt), sealed.body))
        self._recorder.insert_events(stored)
        self.db.executemany("INSERT INTO tree VALUES (?, ?)", hashes)
        self.db.executemany("INSERT INTO bodies VALUES (?, ?, ?)", bodies)
        self.db.executemany("INSERT OR IGNORE INTO topics VALUES (?)", {(each.topic,) for each in stored})
        return records

    def read(self, after: int, limit: int, stop: int | None = None) -> list[Record]:
        rows = self._recorder.select_notifications(after, limit, stop, inclusive_of_start=False)
        span = (after, rows[-1].id if rows else after)
        bodies = dict(self.db.execute("SELECT position, body FROM bodies WHERE position > ? AND position <= ?", span))
        return [
            Record(row.id, to_event(row.topic, orjson.loads(row.state), bodies.get(row.id), self._topics))
            for row in rows
        ]

    def _unseal(self, sealed: Sealed) -> Event:
        fields = orjson.loads(sealed.state)
        digest = None if sealed.body is None else body_digest(bytes.fromhex(sealed.salt or ""), sealed.body.encode())
        if fields.get("body_sha256") != digest or (sealed.salt is None) != (sealed.body is None):
            raise ValueError("an event does not match its body")
        return to_event(sealed.topic, fields, sealed.body, self._topics)

    def _is_new(self, event: Event) -> bool:
        if (identity := event.identity()) is None:
            return True
        unversioned = event.topic.rpartition(".")[0]  # a fact stays the same fact under a later version
        digest = hashlib.sha256(orjson.dumps((unversioned, identity))).digest()[:12]
        return self.db.execute("INSERT OR IGNORE INTO fact_keys VALUES (?, ?)", (event.at, digest)).rowcount == 1

    def _last_version(self, stream: str) -> int:
        last = self._recorder.select_events(stream, desc=True, limit=1)
        return last[0].originator_version if last else 0
