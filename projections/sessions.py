"""Sessions, their subagents, messages and compactions. Text stays in the bodies, and rows point to it."""

from gaia.ledger.database import Database, insert_rows
from gaia.ledger.events import SessionEvent
from gaia.ledger.sessions import AgentIdentified, ContextCompacted, MessageSent, SessionLocated, SessionTitled
from gaia.projections.tables import Batch, Projection, Table
from gaia.tools.projects import project_name

TABLES = (
    Table(
        "sessions",
        "session_id",
        """session_id TEXT, started_ms INTEGER, ended_ms INTEGER, forked_from TEXT,
           host TEXT, host_version TEXT, folder TEXT, project TEXT, branch TEXT,
           place_claim INTEGER, place_ms INTEGER""",
    ),
    Table(
        "titles", "position", "position INTEGER, session_id TEXT, leaf TEXT, preference INTEGER", ("(leaf)",)
    ),
    Table(
        "agents",
        "session_id, agent_id",
        "session_id TEXT, agent_id TEXT, name TEXT, call_id TEXT, task_position INTEGER",
    ),
    Table(
        "messages",
        "position",
        """position INTEGER, message_id TEXT, session_id TEXT, agent_id TEXT, at_ms INTEGER, role TEXT,
           claim INTEGER""",
        (
            "(session_id, at_ms)",
            "(at_ms)",
        ),  # a copy keeps its time, and an index on ids would scatter the writes
    ),
    Table(
        "compactions",
        "position",
        """position INTEGER, session_id TEXT, agent_id TEXT, at_ms INTEGER, cause TEXT, tokens_before INTEGER,
           claim INTEGER""",
        ("(session_id)",),
    ),
)

_TITLE_PREFERENCE = {"summary": 1, "model": 2, "person": 3}


def apply(db: Database, batch: Batch) -> None:
    _stretch_sessions(db, batch)
    for _, located in batch.of(SessionLocated):
        _place_session(db, located)
    for position, agent in batch.of(AgentIdentified):
        _identify_agent(db, position, agent)
    for position, titled in batch.of(SessionTitled):
        row = position, titled.session, titled.leaf, _TITLE_PREFERENCE[titled.source]
        db.execute("INSERT INTO titles VALUES (?, ?, ?, ?)", row)
    for position, e in batch.of(ContextCompacted):
        mark = position, e.session, e.agent_id, e.at, e.trigger, e.tokens_before, e.claim
        db.execute("INSERT INTO compactions VALUES (?, ?, ?, ?, ?, ?, ?)", mark)
    messages = [
        (position, e.message_id, e.session, e.agent_id, e.at, e.role, e.claim)
        for position, e in batch.of(MessageSent)
    ]
    insert_rows(db, "messages", messages)


def _stretch_sessions(db: Database, batch: Batch) -> None:
    times: dict[str, list[int]] = {}
    for _, event in batch.of_any(SessionEvent, but=SessionTitled):  # a title may be written long afterwards
        if not event.copied:
            times.setdefault(event.session, []).append(event.at)
    db.executemany(
        """INSERT INTO sessions (session_id, started_ms, ended_ms) VALUES (?, ?, ?) ON CONFLICT DO UPDATE
           SET started_ms = min(coalesce(started_ms, excluded.started_ms), excluded.started_ms),
               ended_ms = max(coalesce(ended_ms, 0), excluded.ended_ms)""",
        [(session, min(seen), max(seen)) for session, seen in times.items()],
    )


def _place_session(db: Database, event: SessionLocated) -> None:
    """A session belongs where its own main thread began, wherever the agent went from there."""
    claim = event.claim + (4 if event.folder is None else 0)
    project = event.folder and project_name(event.folder)
    db.execute(
        """INSERT INTO sessions (session_id, forked_from) VALUES (?, ?)
           ON CONFLICT DO UPDATE SET forked_from = coalesce(excluded.forked_from, forked_from)""",
        (event.session, event.forked_from),
    )
    db.execute(
        """UPDATE sessions SET host = ?, host_version = ?, folder = ?, project = ?, branch = ?,
                               place_claim = ?6, place_ms = ?7
           WHERE session_id = ?8 AND (place_ms IS NULL OR (?6, ?7) < (place_claim, place_ms))""",
        (event.host, event.host_version, event.folder, project, event.branch, claim, event.at, event.session),
    )


def _identify_agent(db: Database, position: int, event: AgentIdentified) -> None:
    name = event.name and event.name.removeprefix("gaia:")
    db.execute(
        """INSERT INTO agents VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
           SET name = coalesce(name, excluded.name), call_id = coalesce(call_id, excluded.call_id),
               task_position = coalesce(task_position, excluded.task_position)""",
        (event.session, event.agent_id, name, event.call_id, position if event.task else None),
    )


PROJECTION = Projection(TABLES, apply)
