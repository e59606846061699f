"""List, search and replay sessions."""

from dataclasses import dataclass
from datetime import tzinfo
from typing import Annotated, Literal

from pydantic import Field

from gaia.ledger import database
from gaia.projections import search as index
from gaia.projections.queries import sessions
from gaia.projections.queries.replay import Entry, Kind, timeline
from gaia.service.operation import Limit, Request, reads
from gaia.service.reading import Reading
from gaia.tools.dates import Period, parse_time, to_ms
from gaia.tools.errors import BadUsage


@dataclass(frozen=True)
class ListSessions(Request[list[sessions.Session]]):
    """Sessions that were active in a period, the latest or the dearest first."""

    session: str | None = None
    project: str | None = None
    branch: str | None = None
    since: str | None = None
    until: str | None = None
    min_cost: float | None = None
    sort: Literal["date", "cost"] = "date"
    limit: Limit = 0
    timezone: str | None = None


@dataclass(frozen=True)
class Search(Request[list[index.Hit]]):
    """Prompts, replies, tool calls and results that hold every word. Quote a phrase."""

    text: Annotated[str, Field(max_length=2000)]
    project: str | None = None
    session: str | None = None
    kind: Kind | None = None
    since: str | None = None
    until: str | None = None
    limit: Limit = 20
    timezone: str | None = None


@dataclass(frozen=True)
class Replay(Request[list[Entry]]):
    """A session's entries in order, up to a position in the log or a time."""

    session: str
    until: str | int | None = None
    timezone: str | None = None


@reads("sessions")
def list_sessions(request: ListSessions, reading: Reading) -> list[sessions.Session]:
    zone = reading.zone(request.timezone)
    period = reading.period(request.since, request.until, zone)
    where = reading.visible().add("ended_ms >= ? AND started_ms <= ?", period.start, period.end)
    where.project(request.project).add("branch = ?", request.branch).add(
        "coalesce(cost_usd, 0) >= ?", request.min_cost
    )
    where.add("session_id = ?", reading.session_named(request.session))
    return sessions.list_sessions(reading.priced, where, request.sort, request.limit, zone)


@reads("search")
def search(request: Search, reading: Reading) -> list[index.Hit]:
    if not (text := request.text.replace("\x00", " ").strip()):
        raise BadUsage("There is nothing to search for.", 'Give some words: gaia search "rounding error"')
    zone = reading.zone(request.timezone)
    where = (
        reading.visible()
        .during("at_ms", reading.period(request.since, request.until, zone))
        .project(request.project)
    )
    where.add("kind = ?", request.kind).add("session_id = ?", reading.session_named(request.session))
    with index.current_index(reading.current, reading.data, reading.progress("Indexing")) as words:
        return index.search(words, reading.data, text, where, request.limit, zone)


@reads("replay")
def replay(request: Replay, reading: Reading) -> list[Entry]:
    zone, db = reading.zone(request.timezone), reading.priced
    with database.snapshot(db):
        entries = timeline(db, sessions.resolve_session(db, request.session, reading.visible()), zone)
    return (
        entries if request.until is None else _until(entries, position_or_time(request.until, reading, zone))
    )


def position_or_time(given: str | int, reading: Reading, zone: tzinfo) -> int | Period:
    text = str(given).strip()
    position = text.removeprefix("#")
    # Eight digits are a date such as 20260914, unless the log really is that long.
    if position.isdecimal() and len(position) < 19 and not _is_date(text, reading):
        return int(position)
    try:
        return parse_time(text, zone, reading.now)
    except BadUsage as error:
        raise BadUsage(error.message, f"{error.hint} Or give a position in the log, such as 120.") from None


def _until(entries: list[Entry], until: int | Period) -> list[Entry]:
    if isinstance(until, Period):
        return [entry for entry in entries if to_ms(entry.ts) <= until.end]
    places = [entry.position for entry in entries]
    if until in places:
        return entries[: len(places) - places[::-1].index(until)]
    return [entry for entry in entries if entry.position <= until]


def _is_date(digits: str, reading: Reading) -> bool:
    return (
        len(digits) == 8 and digits[:2] in ("19", "20") and int(digits) > database.last_position(reading.db)
    )
