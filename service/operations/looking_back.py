"""Past turns, what went wrong in them, and how everything stood at any moment."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING

from gaia.ledger.database import Database, last_position
from gaia.projections.queries import workspaces as known
from gaia.projections.queries.approvals import ApprovalRow, list_approvals
from gaia.projections.queries.contracts import ContractRow, list_contracts
from gaia.projections.queries.policy import Grant, grants
from gaia.projections.queries.workspaces import Project, Workspace
from gaia.service.operation import Request, reads
from gaia.service.operations.sessions import position_or_time
from gaia.service.reading import Reading
from gaia.tools.dates import from_ms

if TYPE_CHECKING:
    from gaia.projections.as_of import Point


@dataclass(frozen=True)
class State:
    """`position` is the last event that counts, and `ts` the time by which expiry is judged."""

    position: int
    ts: datetime
    contracts: list[ContractRow]
    approvals: list[ApprovalRow]
    grants: list[Grant]
    workspaces: list[Workspace]
    projects: list[Project]


@dataclass(frozen=True)
class ShowState(Request[State]):
    """How things stood after a position in the log, or by what had been recorded at a time."""

    at: str | int = "now"
    session: str | None = None
    timezone: str | None = None


@reads("state")
def state(request: ShowState, reading: Reading) -> State:
    zone, session = reading.zone(request.timezone), reading.session_named(request.session)
    where, folder = reading.visible().add("session_id = ?", session), Path(reading.caller.folder or "/")
    with looking_at(request.at, reading, zone) as (db, point):
        return State(
            point.position,
            from_ms(point.clock, zone),
            list_contracts(db, where, zone),
            list_approvals(db, where, zone),
            [
                grant
                for grant in grants(db, point.clock, zone, ended_too=True)
                if (session is None or grant.session_id in (None, session)) and _may_see(reading, grant)
            ],
            [each for each in known.workspaces(db) if Path(each.path).is_relative_to(folder)],
            [each for each in known.projects(db) if Path(each.path).is_relative_to(folder)],
        )


@contextmanager
def looking_at(at: str | int, reading: Reading, zone: tzinfo) -> Iterator[tuple[Database, "Point"]]:
    """The projections of that moment, with prices and the clock set."""
    from gaia.projections import as_of  # it loads every kind of event

    live, wanted = reading.current, position_or_time(at, reading, zone)
    if isinstance(wanted, int):
        point = as_of.at_position(live, wanted)
    elif wanted.end < reading.now:
        point = as_of.at_time(live, wanted.end)
    else:  # what has just been read from the sources counts too, and nothing expires ahead of its time
        point = as_of.Point(last_position(live), reading.now)
    with as_of.as_of(live, reading.data, point, reading.progress("Replaying")) as db:
        yield db, point


def _may_see(reading: Reading, grant: Grant) -> bool:
    if (folder := reading.caller.folder) is None:
        return True
    is_inside = Path(grant.project or "").is_relative_to(folder)
    return is_inside or grant.reaches(Path(folder), reading.caller.session)
