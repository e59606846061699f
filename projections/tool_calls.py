"""One row for each call in each session that holds it, whoever reported it and in whatever order."""

from gaia.ledger.database import Database, insert_rows
from gaia.ledger.tool_calls import ToolCalled, ToolReturned
from gaia.projections.tables import Batch, Projection, Table

TABLE = Table(
    "tool_calls",
    "session_id, call_id",
    """call_id TEXT, session_id TEXT,
       position INTEGER, agent_id TEXT, at_ms INTEGER, tool TEXT, claim INTEGER,
       result_position INTEGER, ended_ms INTEGER, outcome TEXT,
       exit_code INTEGER, result_is_live INTEGER, changed INTEGER""",
    ("(at_ms) WHERE at_ms IS NOT NULL", "(changed)"),
)

_NO_RESULT = (None, None, None, None, None)

_COLUMNS = """session_id, call_id, changed, position, agent_id, at_ms, tool, claim,
              result_position, ended_ms, outcome, exit_code, result_is_live"""

# The call with the lowest claim is kept, and the transcript's result before a hook's.
_MERGE = """
    ON CONFLICT DO UPDATE SET changed = excluded.changed,
    (position, agent_id, at_ms, tool, claim) = (
        SELECT position, agent_id, at_ms, tool, claim UNION ALL
        SELECT excluded.position, excluded.agent_id, excluded.at_ms, excluded.tool, excluded.claim
        ORDER BY 5 NULLS LAST, 1 LIMIT 1
    ),
    (result_position, ended_ms, outcome, exit_code, result_is_live) = (
        SELECT result_position, ended_ms, outcome, exit_code, result_is_live UNION ALL
        SELECT excluded.result_position, excluded.ended_ms, excluded.outcome,
               excluded.exit_code, excluded.result_is_live
        ORDER BY 5 NULLS LAST, 1 LIMIT 1
    )
"""


def apply(db: Database, batch: Batch) -> None:
    """A call and its result nearly always share a batch, and then they make one row at once."""
    results = {
        (e.session, e.call_id): (position, e.at, e.outcome, e.exit_code, e.live)
        for position, e in sorted(batch.of(ToolReturned), key=lambda record: (-record[1].live, -record[0]))
    }
    rows: list[tuple[object, ...]] = []
    for position, e in batch.of(ToolCalled):
        result = results.pop(key := (e.session, e.call_id), _NO_RESULT)
        rows.append((*key, batch.end, position, e.agent_id, e.at, e.tool, e.claim, *result))
    rows += [(*key, batch.end, None, None, None, None, None, *result) for key, result in results.items()]
    insert_rows(db, f"tool_calls ({_COLUMNS})", rows, then=_MERGE)


PROJECTION = Projection((TABLE,), apply)
