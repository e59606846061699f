"""One row for each request, picked from all its reports. docs/usage.md lists the counting rules by number."""

from typing import NamedTuple

import orjson

from gaia.ledger.database import Database
from gaia.ledger.usage import UsageFinalized, UsageObserved
from gaia.projections.tables import Batch, Projection, Table

TABLES = (
    # Part 0 is the request, and further parts are its extra iterations (rule 6).
    Table(
        "requests",
        "request_id, part",
        """request_id TEXT, part INTEGER, at_ms INTEGER,
           claim INTEGER, session_id TEXT, agent_id TEXT, branch TEXT,
           reported_output INTEGER, all_tokens INTEGER, extra_tokens INTEGER, web_searches INTEGER,
           input_tokens INTEGER, cache_read_tokens INTEGER, cache_write_tokens INTEGER,
           cache_write_1h_tokens INTEGER, model TEXT, speed TEXT, output_tokens INTEGER, changed INTEGER""",
        ("(session_id)", "(changed)"),
    ),
    Table("agent_requests", "request_id, agent_id", "request_id TEXT, agent_id TEXT", ("(agent_id)",)),
    Table(
        "agent_finals",
        "agent_id, input_tokens, cache_read_tokens, cache_write_tokens",
        """agent_id TEXT, input_tokens INTEGER, cache_read_tokens INTEGER, cache_write_tokens INTEGER,
           output_tokens INTEGER""",
    ),
    Table("models", "model, speed", "model TEXT, speed TEXT"),
)


class Credit(NamedTuple):
    claim: int
    session_id: str
    agent_id: str | None
    branch: str | None


class Figures(NamedTuple):
    """The greatest wins: most output, then most tokens (rule 4). The other fields only make the order total."""

    reported_output: int
    all_tokens: int
    extra_tokens: int
    web_searches: int
    input_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cache_write_1h_tokens: int
    model: str
    speed: str


class Request(NamedTuple):
    at_ms: int
    credit: Credit
    figures: Figures
    extras: tuple[Figures, ...]


_COLUMNS = ", ".join(("at_ms", *Credit._fields, *Figures._fields))
_REQUESTS_OF_AGENT = "SELECT request_id FROM agent_requests WHERE agent_id = ?"
_AGENTS_WITH_FINALS = """
    SELECT DISTINCT agent_id FROM agent_requests a WHERE request_id IN (SELECT value FROM json_each(?))
    AND EXISTS (SELECT 1 FROM agent_finals f WHERE f.agent_id = a.agent_id)
"""
_MATCHING_FINALS = """
    SELECT r.request_id, f.output_tokens, f.input_tokens, f.cache_read_tokens, f.cache_write_tokens
    FROM agent_requests a CROSS JOIN requests r CROSS JOIN agent_finals f
    WHERE a.agent_id = ? AND r.request_id = a.request_id AND r.part = 0
      AND (f.agent_id, f.input_tokens, f.cache_read_tokens, f.cache_write_tokens)
          = (a.agent_id, r.input_tokens, r.cache_read_tokens, r.cache_write_tokens)
    ORDER BY r.at_ms, r.request_id
"""


def apply(db: Database, batch: Batch) -> None:
    observed, finalized = batch.of(UsageObserved), batch.of(UsageFinalized)
    if not (observed or finalized):
        return
    ids = orjson.dumps([*{event.request_id for _, event in observed}]).decode()
    requests = _load(db, ids)
    known = [(request_id,) for request_id in requests]
    for _, event in observed:
        seen, earlier = _reported(event), requests.get(event.request_id)
        requests[event.request_id] = _merge(earlier, seen) if earlier else seen
    db.executemany("DELETE FROM requests WHERE request_id = ?", known)
    db.executemany(
        f"INSERT INTO requests VALUES (?, ?{', ?' * len(_COLUMNS.split())}, ?, ?)",
        [
            (request_id, part, request.at_ms, *request.credit, *figures, figures.reported_output, batch.end)
            for request_id, request in requests.items()
            for part, figures in enumerate((request.figures, *request.extras))
        ],
    )
    models = {
        (model, e.speed) for _, e in observed for model in (e.model, *(extra.model for extra in e.extras))
    }
    db.executemany("INSERT OR IGNORE INTO models VALUES (?, ?)", models)
    db.executemany(
        "INSERT OR IGNORE INTO agent_requests VALUES (?, ?)",
        {(e.request_id, e.agent_id) for _, e in observed if e.agent_id},
    )
    db.executemany(
        """INSERT INTO agent_finals VALUES (?, ?, ?, ?, ?)
           ON CONFLICT DO UPDATE SET output_tokens = max(output_tokens, excluded.output_tokens)""",
        [
            (e.agent_id, e.tokens.input, e.tokens.cache_read, e.tokens.cache_write, e.tokens.output)
            for _, e in finalized
        ],
    )
    _settle(db, ids, {event.agent_id for _, event in finalized}, batch.end)


def _reported(event: UsageObserved) -> Request:
    def figures(model: str, counts: tuple[int, ...], extra_tokens: int = 0, searches: int = 0) -> Figures:
        fresh, output, read, written, hour = counts
        total = fresh + output + read + written
        return Figures(output, total, extra_tokens, searches, fresh, read, written, hour, model, event.speed)

    extras = tuple(figures(extra.model, extra.tokens.figures()) for extra in event.extras)
    own = figures(
        event.model, event.tokens.figures(), sum(each.all_tokens for each in extras), event.web_searches
    )
    return Request(event.at, Credit(event.claim, event.session, event.agent_id, event.branch), own, extras)


def _merge(earlier: Request, later: Request) -> Request:
    """Between equal claims, the session that was recorded first is the original."""
    credit = later.credit if later.credit.claim < earlier.credit.claim else earlier.credit
    figures, extras = max(earlier[2:], later[2:])
    return Request(min(earlier.at_ms, later.at_ms), credit, figures, extras)


def _load(db: Database, ids: str) -> dict[str, Request]:
    requests: dict[str, Request] = {}
    for request_id, at_ms, *row in db.execute(
        f"""SELECT request_id, {_COLUMNS} FROM requests
            WHERE request_id IN (SELECT value FROM json_each(?)) ORDER BY request_id, part""",
        (ids,),
    ):
        credit, figures = Credit(*row[: len(Credit._fields)]), Figures(*row[len(Credit._fields) :])
        first = requests.get(request_id)
        requests[request_id] = (
            first._replace(extras=(*first.extras, figures)) if first else Request(at_ms, credit, figures, ())
        )
    return requests


def _settle(db: Database, changed_requests: str, finalized: set[str], position: int) -> None:
    """Rule 7, worked out afresh for every agent that this batch touched."""
    agents = finalized | {agent for (agent,) in db.execute(_AGENTS_WITH_FINALS, (changed_requests,))}
    affected = {request for agent in agents for (request,) in db.execute(_REQUESTS_OF_AGENT, (agent,))}
    # A request that two agents hold may have been raised by either.
    holders = db.execute(_AGENTS_WITH_FINALS, (orjson.dumps([*affected]).decode(),)).fetchall()
    finals = dict.fromkeys(affected, 0)
    for (agent,) in holders:
        latest = {tuple(row[2:]): row[:2] for row in db.execute(_MATCHING_FINALS, (agent,))}
        for request, output in latest.values():
            if request in finals:
                finals[request] = max(finals[request], output)
    db.executemany(
        """UPDATE requests SET output_tokens = max(reported_output, ?2), changed = ?3
           WHERE request_id = ?1 AND part = 0 AND output_tokens != max(reported_output, ?2)""",
        [(request, output, position) for request, output in finals.items()],
    )


PROJECTION = Projection(TABLES, apply)
