"""A session's timeline: what was said and done, by whom, and what it had cost by then."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from typing import Any, Literal

import orjson

from gaia.ledger.database import Database
from gaia.projections.queries.replay_steps import StepKind, steps_in
from gaia.tools.dates import from_ms, to_ms
from gaia.tools.tool_inputs import summarize

Kind = Literal["prompt", "reply", "note", "tool_call", "tool_result", "compaction"]
KIND_OF_ROLE: dict[str, Kind] = {"user": "prompt", "assistant": "reply", "system": "note"}

MAX_NESTING = 8


@dataclass
class Entry:
    """`text` is None where the ledger keeps figures only. `copied` marks history that a fork inherited.

    `step` names the event of a contract or an approval, and `input` holds what a write to a contract held.
    """

    position: int
    ts: datetime
    kind: Literal[Kind, StepKind]
    agent_id: str | None
    text: str | None
    copied: bool = False
    agent: str = "main"
    depth: int = 0
    parent_call_id: str | None = None
    call_id: str | None = None
    tool: str | None = None
    input: dict[str, Any] | None = None
    verdict: str | None = None
    rule: str | None = None
    approval_id: str | None = None
    outcome: str | None = None
    cost_usd: float | None = 0.0
    unpriced_model: str | None = None
    running_cost_usd: float = 0.0
    contract_id: str | None = None
    step: str | None = None


def timeline(db: Database, session: str, zone: tzinfo) -> list[Entry]:
    """In the order it happened. Needs `attach_prices`."""
    entries = [*_messages(db, session, zone), *_calls(db, session, zone), *_compactions(db, session, zone)]
    entries.sort(key=_moment)
    entries += _charge_requests(db, session, entries, zone)
    entries = _with_steps(db, session, entries, zone)
    _place_agents(db, session, entries)
    return _with_running_cost(entries)


def nested(entries: list[Entry]) -> list[Entry]:
    """The same entries with each subagent's work under the call that dispatched it, so parallel ones do not mix."""
    dispatches = {entry.call_id: entry.depth for entry in entries if entry.kind == "tool_call"}
    below: dict[str | None, list[Entry]] = {}
    for entry in entries:
        is_placed = dispatches.get(entry.parent_call_id, MAX_NESTING) < entry.depth
        below.setdefault(entry.parent_call_id if is_placed else None, []).append(entry)

    def walk(call: str | None) -> Iterator[Entry]:
        for entry in below.get(call, ()):
            yield replace(entry)
            if entry.kind == "tool_call":
                yield from walk(entry.call_id)

    return _with_running_cost(list(walk(None)))


def _moment(entry: Entry) -> tuple[float, int]:
    return entry.ts.timestamp(), entry.position  # two times in one zone compare by the wall clock


def _messages(db: Database, session: str, zone: tzinfo) -> Iterator[Entry]:
    seen: set[str] = set()
    for message, position, at, role, agent, text, copied in db.execute(
        """SELECT message_id, position, at_ms, role, agent_id, json_extract(body, '$.text'), EXISTS (
               SELECT 1 FROM messages o WHERE o.at_ms = m.at_ms AND o.message_id = m.message_id
               AND o.session_id != m.session_id AND (o.claim, o.position) < (m.claim, m.position)
           ) OR claim >= 4
           FROM messages m LEFT JOIN bodies USING (position)
           WHERE session_id = ? AND NOT coalesce(superseded, 0) ORDER BY claim, position""",
        (session,),
    ):
        if message not in seen:  # a side question's file repeats its parent's lines
            seen.add(message)
            yield Entry(position, from_ms(at, zone), KIND_OF_ROLE[role], agent, text, bool(copied))


def _calls(db: Database, session: str, zone: tzinfo) -> Iterator[Entry]:
    for (
        call,
        position,
        at,
        agent,
        tool,
        body,
        result_position,
        ended,
        outcome,
        output,
        copied,
        *judged,
    ) in db.execute(
        """SELECT call_id, c.position, at_ms, agent_id, tool, asked.body,
                  result_position, ended_ms, outcome, json_extract(answered.body, '$.output'), EXISTS (
                      SELECT 1 FROM tool_calls o WHERE o.at_ms = c.at_ms AND o.call_id = c.call_id
                      AND (o.claim, o.position) < (c.claim, c.position)
                  ) OR claim >= 4, verdict, rule, approval_id
           FROM tool_calls c LEFT JOIN bodies asked ON asked.position = c.position
           LEFT JOIN bodies answered ON answered.position = c.result_position
           LEFT JOIN verdicts USING (session_id, call_id)
           WHERE session_id = ?""",
        (session,),
    ):
        common: dict[str, Any] = {"copied": bool(copied), "call_id": call, "tool": tool}
        if position is not None:
            given = orjson.loads(body)["input"] if body else None
            common |= zip(("verdict", "rule", "approval_id"), judged, strict=True)
            text = None if given is None else summarize(given)
            yield Entry(position, from_ms(at, zone), "tool_call", agent, text, input=given, **common)
        if result_position is not None:
            ts = from_ms(max(ended, at or 0), zone)
            yield Entry(result_position, ts, "tool_result", agent, output, outcome=outcome, **common)


def _compactions(db: Database, session: str, zone: tzinfo) -> Iterator[Entry]:
    for position, at, agent, cause, tokens, claim in db.execute(
        """SELECT position, at_ms, agent_id, cause, tokens_before, claim FROM compactions c
           WHERE session_id = ? AND NOT (claim % 2 AND EXISTS (  -- a hook's, that the transcript has told since
               SELECT 1 FROM compactions t WHERE t.session_id = c.session_id AND t.agent_id IS c.agent_id
               AND t.claim % 2 = 0 AND abs(t.at_ms - c.at_ms) < 60000
           ))""",
        (session,),
    ):
        text = (
            "Context compacted"
            + (f" from {tokens:,} tokens" if tokens else "")
            + (f" ({cause})" if cause else "")
        )
        yield Entry(position, from_ms(at, zone), "compaction", agent, text, claim >= 4)


def _with_steps(db: Database, session: str, entries: list[Entry], zone: tzinfo) -> list[Entry]:
    """In order. A step follows the call that led to it, though the transcript may have told that call later."""
    calls = {entry.call_id: entry for entry in entries if entry.kind == "tool_call"}
    placed = [((*_moment(entry), 0), entry) for entry in entries]
    for step in steps_in(db, session):
        call = calls.get(step.call)
        ts = from_ms(max(step.at, to_ms(call.ts)) if call else step.at, zone)
        entry = Entry(
            step.position, ts, step.kind, step.agent_id, step.text, step=step.name, input=step.written
        )
        if step.kind == "approval":
            entry.approval_id = step.id
        else:
            entry.contract_id = step.id
        after = max(_moment(entry), _moment(call)) if call else _moment(entry)
        placed.append(((*after, step.position), entry))
    return [entry for _, entry in sorted(placed, key=lambda pair: pair[0])]


def _charge_requests(db: Database, session: str, entries: list[Entry], zone: tzinfo) -> list[Entry]:
    """A request is charged to the first thing its agent then did. Returns notes for agents that left nothing else."""
    by_agent: dict[str | None, list[Entry]] = {}
    for entry in entries:
        by_agent.setdefault(entry.agent_id, []).append(entry)
    notes = []
    for agent, at, cost, model in db.execute(
        "SELECT agent_id, at_ms, cost_usd, model FROM priced_requests WHERE session_id = ? ORDER BY at_ms",
        (session,),
    ):
        ts = from_ms(at, zone)
        if agent not in by_agent:
            position = max((entry.position for entry in entries if entry.ts <= ts), default=0)
            notes.append(Entry(position, ts, "note", agent, f"A request to {model}, with no text"))
            by_agent[agent] = notes[-1:]
        own = by_agent[agent]
        charged = own[min(bisect_left(own, (ts.timestamp(), 0), key=_moment), len(own) - 1)]
        charged.unpriced_model = model if cost is None else charged.unpriced_model
        priced = round((charged.cost_usd or 0) + (cost or 0), 9)
        charged.cost_usd = priced if priced or not charged.unpriced_model else None
    return notes


def _place_agents(db: Database, session: str, entries: list[Entry]) -> None:
    rows = db.execute("SELECT agent_id, name, call_id FROM agents WHERE session_id = ?", (session,))
    agents = {agent: (name, call) for agent, name, call in rows}
    held = "SELECT harness_id, agent, call_id FROM contracts WHERE session_id = ? AND call_id IS NOT NULL"
    agents |= {agent: (name, call) for agent, name, call in db.execute(held, (session,)) if agent}
    callers = {entry.call_id: entry.agent_id for entry in entries if entry.kind == "tool_call"}
    for entry in entries:
        if agent := entry.agent_id:
            name, entry.parent_call_id = agents.get(agent, (None, None))
            entry.agent = name or "subagent"
        while agent and entry.depth < MAX_NESTING:
            entry.depth += 1
            agent = callers.get(agents.get(agent, (None, None))[1])


def _with_running_cost(entries: list[Entry]) -> list[Entry]:
    total = 0.0
    for entry in entries:
        total = entry.running_cost_usd = round(total + (entry.cost_usd or 0), 9)
    return entries
