"""Who allowed what, on which evidence, and what came of it."""

from dataclasses import dataclass
from typing import Literal

from gaia.projections.queries.approvals import ApprovalRow, list_approvals
from gaia.service.operation import Limit, Request, reads
from gaia.service.reading import Reading

State = Literal["pending", "orphaned", "expired", "approved", "rejected", "revoked", "replaced"]
Outcome = Literal["unused", "in_flight", "executed", "failed", "no_result"]


@dataclass(frozen=True)
class Audit(Request[list[ApprovalRow]]):
    """Each change that needed consent, oldest first. `command` is any part of its text."""

    person: str | None = None
    session: str | None = None
    project: str | None = None
    command: str | None = None
    state: State | None = None
    outcome: Outcome | None = None
    since: str | None = None
    until: str | None = None
    limit: Limit = 0
    timezone: str | None = None


@reads("audit")
def audit(request: Audit, reading: Reading) -> list[ApprovalRow]:
    zone = reading.zone(request.timezone)
    where = reading.in_session(request.session).project(request.project)
    where.during("coalesce(decided_ms, requested_ms)", reading.period(request.since, request.until, zone))
    where.add("instr(', ' || lower(decided_by) || ',', ', ' || lower(?) || ',')", request.person)
    where.add("instr(lower(command), lower(?))", request.command)
    where.add("state = ?", request.state).add("outcome = ?", request.outcome)
    return list_approvals(reading.current, where, zone, request.limit)
