"""Decide a proposed call: let it run, ask the person, or refuse it."""

import os

import orjson

from gaia.hooks import moments, wording
from gaia.hooks.judging import Judge
from gaia.hooks.moments import Action, Answer, CallProposed, Context, Ledger
from gaia.ledger import approvals
from gaia.ledger.approvals import Approval, ApprovalShown, Decider, Kind, Wanted
from gaia.ledger.events import Event, Json
from gaia.ledger.tool_calls import GateDecided
from gaia.projections.queries.approvals import has_gone_well, open_approvals
from gaia.tools.gate import Judgement, is_runner_file
from gaia.tools.jsontext import tidy


def decide(
    context: Context,
    call: CallProposed,
    action: Action,
    judge: Judge,
    ledger: Ledger | None,
    trouble: str = "",
) -> tuple[Answer, list[Event]]:
    """With no `ledger`, `trouble` says why there is none."""
    judgement = judge(action)
    answer, approval_id, events = _answer(context, call, action, judge, judgement, ledger, trouble)
    written = {path for part in judgement.parts for path in part.writes if judgement.verdict != "deny"}
    verdict = GateDecided(
        **context.fields("gaia"),
        call_id=call.call_id,
        verdict=answer.verdict or "allow",
        tier=judgement.tier,
        rule=judgement.rule,
        folder=context.folder,
        approval_id=approval_id,
        edits=tuple(sorted(str(path) for path in written if is_runner_file(path))),
        runs=judge.edited_runners_in(action, judgement) if judgement.verdict == "ask" else (),
        without_ledger=ledger is None,
    )
    return answer, [verdict, *events]


def _answer(
    context: Context,
    call: CallProposed,
    action: Action,
    judge: Judge,
    judgement: Judgement,
    ledger: Ledger | None,
    trouble: str,
) -> tuple[Answer, str | None, list[Event]]:
    if judgement.verdict == "deny":
        return Answer("deny", wording.refusal(judgement)), None, []
    allowers = [judge.authors[part.allowed_by] for part in judgement.parts if part.allowed_by]
    is_change = judgement.verdict == "ask" or bool(allowers)
    if not (is_change or ledger):
        return _passed(judgement), None, []
    kind, wanted = wanted_by(call.tool, call.input, action, context.folder)
    waiting = load_open(ledger, context.session, context.agent_id, context.at) if ledger else []
    forms = [
        wanted,
        *([file_write(action.path, context.folder)] if isinstance(action, moments.WriteFile) else ()),
    ]
    for approval in waiting:
        is_next = approval.is_usable(context.at) and any(map(approval.next_is, forms))
        if is_next and ledger and has_gone_well(ledger.db, approval.id):
            used = approvals.use(approval, call.call_id, context.at)
            return Answer("allow", f"Gaia: approved as {approval.id}"), approval.id, used
    if not is_change:
        return _passed(judgement), None, []

    same = (each for each in waiting if each.state_at(context.at) == "pending" and each.asks_for([wanted]))
    events: list[Event] = []
    if (pending := next(same, None)) is None:
        asked = {"at": context.at, "cause": call.call_id, "rule": judgement.rule}
        pending = Approval(
            approvals.request(new_id(), kind, [wanted], context.session, context.agent_id, **asked)
        )
        events.append(pending.request)
    if judgement.verdict == "allow":
        decider = _together(allowers)
        events += approvals.answer(pending, call.call_id, True, decider, context.at) or ()
        return Answer("allow", f"Gaia: allowed by {decider.via} {decider.evidence}"), pending.id, events
    question = wording.question(judgement, pending.id, [trouble] if trouble else judge.problems())
    shown = ApprovalShown(
        **pending.fields("gaia", context.at, call.call_id), via="host", text=f"{wanted.shown}\n\n{question}"
    )
    return Answer("ask", question), pending.id, [*events, shown]


def _passed(judgement: Judgement) -> Answer:
    return Answer() if judgement.defer_to_host else Answer("allow", f"Gaia: {judgement.rule}")


def _together(deciders: list[Decider]) -> Decider:
    """The parts of one command may each have been allowed by something else."""
    by, via, evidence = (", ".join(dict.fromkeys(map(str, column))) for column in zip(*deciders, strict=True))
    return Decider(by, via, evidence)


def new_id() -> str:
    return f"P-{os.urandom(16).hex()}"


def wanted_by(tool: str, given: Json, action: Action | None, folder: str) -> tuple[Kind, Wanted]:
    if isinstance(action, moments.RunCommand):
        return "command", Wanted(action.command, action.command, folder)
    exact = f"{tool} {orjson.dumps(tidy(given), option=orjson.OPT_SORT_KEYS).decode()}"
    if isinstance(action, moments.WriteFile):
        return "file_write", Wanted(f"\0{exact}", f"{tool} {action.path}", folder)
    return "tool", Wanted(
        f"\0{exact}", exact, folder
    )  # no command starts with NUL, so none can pass for this


def file_write(path: str, folder: str) -> Wanted:
    """Asked for ahead of time, a write is known by its path alone."""
    whole = os.path.normpath(os.path.join(folder, path))
    return Wanted(f"\0{whole}", f"Write {whole}", os.path.dirname(whole))


def load(ledger: Ledger, approval_id: str) -> Approval | None:
    return approvals.fold(ledger.events_of(approvals.stream_of(approval_id)))


def load_open(ledger: Ledger, session: str, agent_id: str | None, now: int) -> list[Approval]:
    return [
        found for each in open_approvals(ledger.db, session, agent_id, now) if (found := load(ledger, each))
    ]
