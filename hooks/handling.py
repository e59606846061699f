"""What Gaia records, and answers, at each moment of a session."""

from pathlib import Path

from gaia.hooks import consent, moments
from gaia.hooks.judging import Judge
from gaia.hooks.moments import Answer, Context, Ledger, Moment
from gaia.ledger import sessions
from gaia.ledger.database import value
from gaia.ledger.events import Event
from gaia.ledger.tool_calls import ToolCalled, ToolReturned
from gaia.tools.branches import current_branch
from gaia.tools.config import History
from gaia.tools.paths import DataDir
from gaia.tools.people import os_user
from gaia.tools.processes import lineage
from gaia.tools.projects import is_excluded
from gaia.tools.shorten import keep_ends


def handle(
    context: Context,
    moment: Moment,
    data: DataDir,
    settings: History,
    ledger: Ledger | None,
    trouble: str = "",
) -> tuple[Answer, list[Event]]:
    """With no `ledger`, `trouble` says why there is none. An excluded project is gated, and leaves no record."""
    answer, decided = _answer(context, moment, data, ledger, trouble)
    if any(
        is_excluded(folder, settings.exclude_projects) for folder in {context.folder, context.project_folder}
    ):
        return answer, []
    is_known = ledger and value(ledger.db, "SELECT host FROM sessions WHERE session_id = ?", context.session)
    located = [] if is_known else [_located(context)]
    return answer, [*located, *_observed(context, moment, settings, ledger), *decided]


def host_seen(context: Context, pid: int, ledger: Ledger) -> list[Event]:
    """Even in an excluded project, so that an agent is never taken for a person."""
    if not pid or value(
        ledger.db, "SELECT 1 FROM hosts WHERE pid = ? AND session_id = ?", pid, context.session
    ):
        return []
    started = lineage(pid).get(pid)
    return (
        [sessions.HostSeen(**context.fields(f"host:{context.host}"), pid=pid, process_start=started)]
        if started
        else []
    )


def _answer(
    context: Context, moment: Moment, data: DataDir, ledger: Ledger | None, trouble: str
) -> tuple[Answer, list[Event]]:
    def judge() -> Judge:
        where = {
            "session": context.session,
            "project_folder": context.project_folder,
            "tmpdir": context.tmpdir,
        }
        return Judge.at(context.folder, data, ledger.db if ledger else None, context.at, **where)

    match moment:
        case moments.CallProposed(action=action) if action and context.mode == "gate":
            return consent.decide(context, moment, action, judge(), ledger, trouble)
        case moments.SessionBegan():
            problems = [trouble] if trouble else judge().problems() if context.mode == "gate" else []
            return Answer(notice="\n".join(f"Gaia: {problem}" for problem in problems)), []
    return Answer(), []


def _located(context: Context) -> Event:
    place = {"folder": context.project_folder, "branch": current_branch(Path(context.folder))}
    return sessions.SessionLocated(**context.fields(f"host:{context.host}"), host=context.host, **place)


def _observed(context: Context, moment: Moment, settings: History, ledger: Ledger | None) -> list[Event]:
    by_host = context.fields(f"host:{context.host}")
    match moment:
        case moments.SessionBegan(source):
            return [sessions.SessionStarted(**by_host, source=source, mode=context.mode)]
        case moments.SessionClosed(reason):
            return [sessions.SessionEnded(**by_host, reason=reason)]
        case moments.Prompted(prompt_id, text):
            ids = {"message_id": f"prompt:{prompt_id or context.at}", "prompt_id": prompt_id}
            return [
                sessions.MessageSent(**context.fields(f"person:{os_user()}"), **ids, role="user", text=text)
            ]
        case moments.CallProposed(call_id, tool, given):
            return [ToolCalled(**context.fields(), call_id=call_id, tool=tool, input=given)]
        case moments.CallEnded(call_id, outcome, output, exit_code):
            kept = keep_ends(output, settings.tool_output_chars)
            return [
                ToolReturned(**by_host, call_id=call_id, outcome=outcome, exit_code=exit_code, output=kept)
            ]
        case moments.AgentBegan():
            return [sessions.AgentIdentified(**by_host, name=context.agent_name)]
        case moments.AgentEnded():
            # Each compaction ends with the stop of an agent that never started.
            query = "SELECT 1 FROM agents WHERE session_id = ? AND agent_id = ?"
            is_real = ledger is None or value(ledger.db, query, context.session, context.agent_id)
            return [sessions.AgentStopped(**by_host)] if is_real else []
        case moments.Compacted(trigger):
            return [sessions.ContextCompacted(**by_host, trigger=trigger)]
