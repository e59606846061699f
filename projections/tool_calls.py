"""One row for each call in each session that holds it, whoever reported it and in whatever order."""

from gaia.ledger.database import Database
from gaia.ledger.tool_calls import ToolCalled, ToolReturned
from gaia.projections.tables import Batch, Projection, Table

TABLE = Table(
    "tool_calls",
    "session_id, call_id",
    """call_id TEXT, session_id TEXT,
       position INTEGER, agent_id TEXT, at_ms INTEGER, tool TEXT, claim INTEGER,
       result_position INTEGER, ended_ms INTEGER, outcome TEXT, permission_source TEXT, changed INTEGER""",
    ("(at_ms) WHERE at_ms IS NOT NULL", "(changed)"),
)

_CALLED = """
    INSERT INTO tool_calls (call_id, session_id, position, agent_id, at_ms, tool, claim, changed)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
    SET position = excluded.position, agent_id = excluded.agent_id, at_ms = excluded.at_ms, tool = excluded.tool,
        claim = excluded.claim, changed = excluded.changed
    WHERE position IS NULL OR excluded.claim < claim
"""
_RETURNED = """
    INSERT INTO tool_calls (call_id, session_id, result_position, ended_ms, outcome, permission_source, changed)
    VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
    SET result_position = excluded.result_position, ended_ms = excluded.ended_ms, outcome = excluded.outcome,
        permission_source = excluded.permission_source, changed = excluded.changed
    WHERE result_position IS NULL
"""


def apply(db: Database, batch: Batch) -> None:
    db.executemany(
        _CALLED,
        [
            (e.call_id, e.session, position, e.agent_id, e.at, e.tool, e.claim, batch.end)
            for position, e in batch.of(ToolCalled)
        ],
    )
    db.executemany(
        _RETURNED,
        [
            (e.call_id, e.session, position, e.at, e.outcome, e.permission_source, batch.end)
            for position, e in batch.of(ToolReturned)
        ],
    )


PROJECTION = Projection((TABLE,), apply)
