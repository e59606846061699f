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
       exit_code INTEGER, result_rank INTEGER, changed INTEGER""",
    ("(at_ms) WHERE at_ms IS NOT NULL", "(changed)"),
)

_NO_RESULT = (None, None, None, None, None)

_COLUMNS = """session_id, call_id, changed, position, agent_id, at_ms, tool, claim,
              result_position, ended_ms, outcome, exit_code, result_rank"""

# The call with the lowest claim is kept, and the result with the lowest rank.
_MERGE = """
    ON CONFLICT DO UPDATE SET changed = excluded.changed,
    (position, agent_id, at_ms, tool, claim) = (
        SELECT position, agent_id, at_ms, tool, claim UNION ALL
        SELECT excluded.position, excluded.agent_id, excluded.at_ms, excluded.tool, excluded.claim
        ORDER BY 5 NULLS LAST, 1 LIMIT 1
    ),
    (result_position, ended_ms, outcome, exit_code, result_rank) = (
        SELECT result_position, ended_ms, outcome, exit_code, result_rank UNION ALL
        SELECT excluded.result_position, excluded.ended_ms, excluded.outcome,
               excluded.exit_code, excluded.result_rank
        ORDER BY 5 NULLS LAST, 1 LIMIT 1
    )
"""


def apply(db: Database, batch: Batch) -> None:
    """A call and its result nearly always share a batch, and then they make one row at once."""
    results = {
        (e.session, e.call_id): (position, e.at, e.outcome, e.exit_code, _rank(e))
        for position, e in sorted(batch.of(ToolReturned), key=lambda record: (-_rank(record[1]), -record[0]))
    }
    rows: list[tuple[object, ...]] = []
    for position, e in batch.of(ToolCalled):
        result = results.pop(key := (e.session, e.call_id), _NO_RESULT)
        rows.append((*key, batch.end, position, e.agent_id, e.at, e.tool, e.claim, *result))
    rows += [(*key, batch.end, None, None, None, None, None, *result) for key, result in results.items()]
    insert_rows(db, f"tool_calls ({_COLUMNS})", rows, then=_MERGE)


def _rank(result: ToolReturned) -> int:
    """A real end before a mere launch, and the transcript's account before a hook's."""
    return 2 * (result.outcome == "backgrounded") + result.live


PROJECTION = Projection((TABLE,), apply)
