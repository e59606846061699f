"""Ask for, decide and look into approvals."""

import os
from collections import Counter
from dataclasses import dataclass
from statistics import median
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from gaia.hooks import consent, wording
from gaia.hooks.claude_code import as_host_question
from gaia.hooks.judging import Judge
from gaia.hooks.moments import RunCommand, WriteFile
from gaia.hooks.questions import question_for
from gaia.ledger import approvals
from gaia.ledger.approvals import Approval, ApprovalWithdrawn, Decider, Kind, Wanted
from gaia.ledger.database import Database
from gaia.ledger.store import Store
from gaia.projections.queries import approvals as rows
from gaia.projections.queries.approvals import IS_WAITING, ApprovalRow, Step
from gaia.projections.queries.sessions import resolve_session
from gaia.projections.queries.where import Where
from gaia.service.operation import Limit, Request, reads, writes
from gaia.service.operations.grants import is_grant_id, revoke_grant
from gaia.service.reading import Reading
from gaia.tools.errors import BadUsage, Refused
from gaia.tools.gate import Judgement, all_rules
from gaia.tools.people import os_user

if TYPE_CHECKING:
    from gaia.service.daemon.writer import Writing

Channel = Literal["terminal", "api"]
Words = Annotated[str, Field(min_length=1, max_length=100)]
Note = Annotated[str, Field(max_length=1000)]


@dataclass(frozen=True)
class ApprovalDetail:
    """`text` is the request as a person deciding it is shown it."""

    approval: ApprovalRow
    text: str
    fingerprint: str
    steps: list[Step]


@dataclass(frozen=True)
class Changed:
    approval_id: str
    state: str


@dataclass(frozen=True)
class RanItem:
    command: str | None
    cwd: str
    outcome: str | None
    output: str | None


@dataclass(frozen=True)
class ApprovalStats:
    total: int
    by_state: dict[str, int]
    by_outcome: dict[str, int]
    by_person: dict[str, int]
    by_channel: dict[str, int]
    by_rule: dict[str, int]
    median_seconds_to_decide: float | None


@dataclass(frozen=True)
class ListApprovals(Request[list[ApprovalRow]]):
    """Those that wait for an answer or are approved and unused; with `all`, every one."""

    all: bool = False
    session: str | None = None
    limit: Limit = 0


@dataclass(frozen=True)
class PendingApprovals(Request[list[ApprovalRow]]):
    """Those that wait for an answer."""

    session: str | None = None


@dataclass(frozen=True)
class ShowApproval(Request[ApprovalDetail]):
    """One approval, with each step that it took."""

    id: str


@dataclass(frozen=True)
class ApprovalHistory(Request[list[Step]]):
    """The steps of one approval, or of the latest."""

    id: str | None = None
    limit: Limit = 20


@dataclass(frozen=True)
class ReplayApproval(Request[list[RanItem]]):
    """What ran under an approval. Nothing is run again."""

    id: str


@dataclass(frozen=True)
class CountApprovals(Request[ApprovalStats]):
    """How many were asked for, and how they ended."""

    since: str | None = None
    until: str | None = None


@dataclass(frozen=True)
class WordQuestions(Request[dict[str, Any]]):
    """Gaia's own question for each of up to four requests, in the form of the host's question tool."""

    ids: Annotated[list[str], Field(min_length=1, max_length=4)]
    details: bool = False


@dataclass(frozen=True)
class Approve(Request[Changed]):
    """Say yes. The agent that asked may then do exactly that, once, within 30 minutes."""

    id: str
    via: Channel = "api"


@dataclass(frozen=True)
class Reject(Request[Changed]):
    """Say no."""

    id: str
    reason: Note | None = None
    via: Channel = "api"


@dataclass(frozen=True)
class RejectAll(Request[list[Changed]]):
    """Say no to all that wait."""

    session: str | None = None
    reason: Note | None = None
    via: Channel = "api"


@dataclass(frozen=True)
class Revoke(Request[Changed]):
    """Withdraw a request, what is unused of an approval, or a standing grant."""

    id: str
    reason: Note | None = None


@dataclass(frozen=True, kw_only=True)
class _Worded(Request[Changed]):
    cwd: list[str]
    session: str | None = None
    rollback: Note | None = None
    verification: Note | None = None


@dataclass(frozen=True, kw_only=True)
class RequestSet(_Worded):
    """Ask ahead of time for commands, in order. Give `cwd`, `does` and `impact` once, or once for each."""

    commands: Annotated[list[str], Field(min_length=1, max_length=50)]
    what: Annotated[str, Field(min_length=1, max_length=120)]
    question: Annotated[str, Field(min_length=1, max_length=60)]
    does: list[Words]
    impact: list[Words]
    allowed_exits: list[list[Annotated[int, Field(ge=1, le=255)]]] | None = None


@dataclass(frozen=True, kw_only=True)
class RequestFileWrite(_Worded):
    """Ask ahead of time to write one file."""

    path: str
    what: Annotated[str, Field(max_length=120)] | None = None


@reads("approvals/list")
def list_approvals(request: ListApprovals, reading: Reading) -> list[ApprovalRow]:
    test = (
        "1" if request.all else f"{IS_WAITING} OR (state = 'approved' AND outcome IN ('unused', 'in_flight'))"
    )
    return _rows(reading, reading.in_session(request.session).add(test), request.limit)


@reads("approvals/pending")
def pending(request: PendingApprovals, reading: Reading) -> list[ApprovalRow]:
    return _rows(reading, reading.in_session(request.session).add(IS_WAITING))


@reads("approvals/show")
def show(request: ShowApproval, reading: Reading) -> ApprovalDetail:
    approval = _find(Store(reading.current), request.id, reading.visible())
    (row,) = _rows(reading, Where().add("approval_id = ?", approval.id))
    steps = rows.steps_of(reading.db, approval.id, reading.zone())
    return ApprovalDetail(row, _in_full(reading.db, approval), approval.request.fingerprint, steps)


@reads("approvals/question")
def question(request: WordQuestions, reading: Reading) -> dict[str, Any]:
    found = [_find(Store(reading.current), each, reading.visible()) for each in request.ids]
    if closed := next((each for each in found if each.state_at(reading.now) != "pending"), None):
        raise Refused(f"{closed.id} is already {closed.state_at(reading.now)}.", "There is nothing to ask.")
    asked: dict[str, Any] = {
        "questions": [as_host_question(question_for(each, reading.db)) for each in found]
    }
    if request.details:
        rules = {rule.id: {"reason": rule.reason, "safer": rule.safer} for rule in all_rules()}
        asked["details"] = {each.id: rules.get(each.request.rule or "", {}) for each in found}
    return asked


@reads("approvals/history")
def history(request: ApprovalHistory, reading: Reading) -> list[Step]:
    if request.id is not None:
        return show(ShowApproval(request.id), reading).steps
    latest = _rows(reading, reading.visible(), request.limit)
    return [step for row in latest for step in rows.steps_of(reading.db, row.approval_id, reading.zone())]


@reads("approvals/replay")
def replay(request: ReplayApproval, reading: Reading) -> list[RanItem]:
    approval = _find(Store(reading.current), request.id, reading.visible())
    commands, _ = rows.wording_of(reading.db, approval.id)
    results = [rows.result_of(reading.db, approval.request.session, call) for call in approval.calls]
    return [
        RanItem(commands[number] if commands else None, approval.request.items[number].folder, *result)
        for number, result in enumerate(results)
    ]


@reads("approvals/stats")
def stats(request: CountApprovals, reading: Reading) -> ApprovalStats:
    period = reading.period(request.since, request.until, reading.zone())
    found = _rows(reading, reading.visible().during("requested_ms", period))
    fields = "state", "outcome", "decided_by", "decided_via", "rule"
    state, outcome, person, channel, rule = (
        dict(Counter(filter(None, (getattr(row, name) for row in found))).most_common()) for name in fields
    )
    waits = [
        (row.decided_at - row.requested_at).total_seconds() for row in found if row.decided_at and row.shown
    ]
    return ApprovalStats(len(found), state, outcome, person, channel, rule, median(waits) if waits else None)


@writes("approvals/approve")
def approve(request: Approve, writing: "Writing") -> Changed:
    writing.caller.require_person()
    approval = _find(writing.store, request.id, Where())
    shown = _in_full(writing.db, approval)
    writing.append(*approvals.approve(approval, Decider(os_user(), request.via), shown, writing.now))
    return Changed(approval.id, "approved")


@writes("approvals/reject")
def reject(request: Reject, writing: "Writing") -> Changed:
    writing.caller.require_not_specialist()
    approval = _find(writing.store, request.id, writing.visible())
    via = "agent" if writing.caller.session else request.via
    writing.append(*approvals.reject(approval, writing.actor, via, request.reason, writing.now))
    return Changed(approval.id, "rejected")


@writes("approvals/reject-all")
def reject_all(request: RejectAll, writing: "Writing") -> list[Changed]:
    session = (
        None if request.session is None else resolve_session(writing.db, request.session, writing.visible())
    )
    waiting = rows.waiting_ids(writing.db, writing.visible().add("session_id = ?", session), writing.now)
    return [reject(Reject(each, request.reason, request.via), writing) for each in waiting]


@writes("approvals/revoke")
def revoke(request: Revoke, writing: "Writing") -> Changed:
    writing.caller.require_not_specialist()
    if is_grant_id(request.id):
        return Changed(revoke_grant(request.id, writing), "revoked")
    approval = _find(writing.store, request.id, writing.visible())
    writing.append(*approvals.revoke(approval, writing.actor, request.reason, writing.now))
    return Changed(approval.id, "revoked")


@writes("approvals/request-set")
def request_set(request: RequestSet, writing: "Writing") -> Changed:
    count = len(request.commands)
    folders, exits = (
        _each("cwd", request.cwd, count),
        _each("allowed_exits", request.allowed_exits or [[]], count),
    )
    wanted = [
        Wanted(command, command, _folder(folder), tuple(codes))
        for command, folder, codes in zip(request.commands, folders, exits, strict=True)
    ]
    judged = [_judge(writing, each.folder)(RunCommand(each.exact)) for each in wanted]
    words = {"what": request.what, "question": request.question}
    each = {"does": _each("does", request.does, count), "impact": _each("impact", request.impact, count)}
    return _open(request, "command_set" if count > 1 else "command", wanted, judged, words | each, writing)


@writes("approvals/request-file-write")
def request_file_write(request: RequestFileWrite, writing: "Writing") -> Changed:
    folder = _folder(*_each("cwd", request.cwd, 1))
    judged = [_judge(writing, folder)(WriteFile(request.path, ""))]
    return _open(
        request,
        "file_write",
        [consent.file_write(request.path, folder)],
        judged,
        {"what": request.what},
        writing,
    )


def _open(
    request: _Worded,
    kind: Kind,
    wanted: list[Wanted],
    judged: list[Judgement],
    words: dict[str, Any],
    writing: "Writing",
) -> Changed:
    if blocked := next((each for each in judged if each.verdict == "deny"), None):
        raise Refused(
            f"No approval can lift this.\n{wording.refusal(blocked)}", "Leave it out of the request."
        )
    session, agent_id = _requester(request.session, writing)
    words |= {"rollback": request.rollback, "verification": request.verification}
    asked = consent.particulars(judged, wanted, _judge(writing, wanted[0].folder), **words)
    asked |= {"at": writing.now, "actor": writing.actor, "is_deferred": True}
    event = approvals.request(consent.new_id(), kind, wanted, session, agent_id, **asked)
    for earlier in consent.load_open(writing, session, agent_id, writing.now):
        is_covered = earlier.asks_for(wanted) or any(earlier.asks_for([each]) for each in wanted)
        if earlier.state_at(writing.now) == "pending" and is_covered:
            fields = earlier.fields(event.actor, writing.now)
            writing.append(ApprovalWithdrawn(**fields, state="replaced", reason=f"By {event.approval_id}"))
    writing.append(event)
    return Changed(event.approval_id, "pending")


def _requester(named: str | None, writing: "Writing") -> tuple[str, str | None]:
    if writing.caller.session:
        return writing.caller.session, writing.caller.agent_id
    if named is None:
        raise BadUsage(
            "A request belongs to a session, and this command runs in none.", "Name one with --session."
        )
    return resolve_session(writing.db, named), None


def _each(name: str, given: list[Any], count: int) -> list[Any]:
    if len(given) not in (1, count):
        raise BadUsage(
            f"There are {count} commands and {len(given)} of `{name}`.", "Give it once, or once for each."
        )
    return given * (count // len(given))


def _folder(given: str) -> str:
    if not os.path.isabs(given):
        raise BadUsage(f"{given!r} is not an absolute path.", "Give the folder in full.")
    return os.path.normpath(given)


def _judge(writing: "Writing", folder: str) -> Judge:
    return Judge.at(folder, writing.data, writing.db, writing.now)


def _rows(reading: Reading, where: Where, limit: int = 0) -> list[ApprovalRow]:
    return rows.list_approvals(reading.current, where, reading.zone(), limit)


def _find(store: Store, prefix: str, among: Where) -> Approval:
    approval = approvals.fold(
        store.events_of(approvals.stream_of(rows.resolve_approval(store.db, prefix, among)))
    )
    assert approval
    return approval


def _in_full(db: Database, approval: Approval) -> str:
    return wording.request_in_full(approval.request, *rows.wording_of(db, approval.id))
