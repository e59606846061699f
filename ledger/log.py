"""The log as it is stored, for people to look through."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Any

import orjson

from gaia.ledger.database import Database
from gaia.tools.dates import Period, from_ms

_SELECT = """SELECT e.rowid, topic, originator_id, originator_version, state, body
             FROM stored_events e LEFT JOIN bodies b ON b.position = e.rowid"""


@dataclass(frozen=True)
class LoggedEvent:
    position: int
    ts: datetime
    recorded_at: datetime
    topic: str
    stream: str
    version: int
    actor: str
    session_id: str | None
    cause: str | None
    data: dict[str, Any]
    body: dict[str, Any] | None


@dataclass(frozen=True)
class LogFilter:
    period: Period
    session: str | None = None
    topic: str | None = None
    actor: str | None = None
    among_sessions: list[str] | None = None


def read_log(
    db: Database, wanted: LogFilter, after: int | None, stop: int, limit: int, zone: tzinfo
) -> list[LoggedEvent]:
    """The first `limit` events after a position, or with none the last `limit`. Oldest first either way."""
    tests, values = ["e.rowid > ?", "e.rowid <= ?"], list[object]((after or 0, stop))
    if wanted.session:
        tests.append("json_extract(CAST(state AS TEXT), '$.session') = ?")
        values.append(wanted.session)
    if wanted.among_sessions is not None:
        tests.append("json_extract(CAST(state AS TEXT), '$.session') IN (SELECT value FROM json_each(?))")
        values.append(orjson.dumps(wanted.among_sessions).decode())
    if wanted.topic:
        tests.append("topic GLOB ?")
        values.append(f"{wanted.topic}*")
    if wanted.actor:
        tests.append("json_extract(CAST(state AS TEXT), '$.actor') GLOB ?")
        values.append(f"{wanted.actor}*")
    if wanted.period != Period():
        tests.append("json_extract(CAST(state AS TEXT), '$.at') BETWEEN ? AND ?")
        values += (wanted.period.start, wanted.period.end)
    rows = db.execute(
        f"{_SELECT} WHERE {' AND '.join(tests)} ORDER BY e.rowid {'DESC' if after is None else 'ASC'} LIMIT ?",
        (*values, limit),
    )
    return [_logged(*row, zone=zone) for row in sorted(rows)]


def read_stream(db: Database, stream: str, zone: tzinfo) -> list[LoggedEvent]:
    rows = db.execute(f"{_SELECT} WHERE originator_id = ? ORDER BY originator_version", (stream,))
    return [_logged(*row, zone=zone) for row in rows]


def _logged(
    position: int, topic: str, stream: str, version: int, state: bytes, body: str | None, *, zone: tzinfo
) -> LoggedEvent:
    data = orjson.loads(state)
    times = from_ms(data.pop("at"), zone), from_ms(data.pop("recorded_at"), zone)
    who = data.pop("actor"), data.pop("session", None), data.pop("cause", None)
    return LoggedEvent(
        position, *times, topic, stream, version, *who, data, orjson.loads(body) if body else None
    )
