"""Every projection that shares the append's transaction."""

from collections.abc import Sequence

from gaia.ledger.database import Database
from gaia.ledger.events import Record
from gaia.projections import sessions, sources, tool_calls, usage
from gaia.projections.tables import Batch

PROJECTIONS = (sources.PROJECTION, sessions.PROJECTION, tool_calls.PROJECTION, usage.PROJECTION)
TABLES = tuple(table for projection in PROJECTIONS for table in projection.tables)


def project(db: Database, records: Sequence[Record]) -> None:
    if records:
        batch = Batch(records)
        for projection in PROJECTIONS:
            projection.apply(db, batch)
