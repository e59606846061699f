"""Past tool calls, each once, with what the gate and the person said to them."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import orjson

from gaia.ledger.database import Database, value
from gaia.projections.queries.where import Where

_CALLS = """(
    SELECT c.session_id, c.call_id, at_ms, c.position, tool, s.project, s.folder, judged_in, verdict,
           CASE WHEN verdict = 'allow' AND v.approval_id IS NOT NULL AND a.decided_via NOT IN ('profile', 'rule')
                     OR v.rule = 'edited-runner' THEN 'ask' ELSE verdict END AS by_rules,
           iif(a.state IN ('approved', 'rejected') AND a.decided_by != 'unverified'
               AND a.decided_via IN ('host-dialog', 'permission-handler', 'terminal', 'api'), a.state, NULL) AS answer
    FROM tool_calls c JOIN sessions s USING (session_id) LEFT JOIN verdicts v USING (session_id, call_id)
    LEFT JOIN approvals a ON a.approval_id = v.approval_id
    WHERE s.folder IS NOT NULL AND NOT EXISTS (
        SELECT 1 FROM tool_calls o WHERE o.at_ms = c.at_ms AND o.call_id = c.call_id
        AND (o.claim, o.position) < (c.claim, c.position)
    )
)"""


class PastCall(NamedTuple):
    """`by_rules` is the verdict that there would have been with no approval or grant. `answer` is a person's."""

    session: str
    at: int
    tool: str
    folder: str
    cwd: str
    verdict: str | None
    by_rules: str
    answer: str | None
    input: dict[str, Any]


def past_calls(db: Database, where: Where, progress: Callable[[int, int], None]) -> Iterator[PastCall]:
    """Oldest first. Calls whose text was not kept are left out."""
    rows = db.execute(
        f"""SELECT position, session_id, at_ms, tool, folder, coalesce(judged_in, folder), verdict, by_rules, answer
            FROM {_CALLS} WHERE position IS NOT NULL AND {where} ORDER BY at_ms""",
        where.values,
    ).fetchall()
    for done, (position, *row) in enumerate(rows):
        if body := value(db, "SELECT body FROM bodies WHERE position = ?", position):
            yield PastCall._make((*row, orjson.loads(body)["input"]))
        progress(done, len(rows))
