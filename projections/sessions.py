"""Sessions, their subagents, messages and compactions. Text stays in the bodies, and rows point to it."""

import orjson

from gaia.ledger.database import Database, insert_rows
from gaia.ledger.events import SessionEvent
from gaia.ledger.sessions import (
    AgentIdentified,
    ContextCompacted,
    HostSeen,
    MessageSent,
    SessionEnded,
    SessionLocated,
    SessionTitled,
)
from gaia.projections.tables import Batch, Projection, Table
from gaia.tools.projects import project_name

TABLES = (
    Table(
        "sessions",
        "session_id",
        """session_id TEXT, started_ms INTEGER, ended_ms INTEGER, forked_from TEXT,
           host TEXT, host_version TEXT, folder TEXT, project TEXT, branch TEXT,
           place_claim INTEGER, place_ms INTEGER, closed_ms INTEGER""",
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
           claim INTEGER, prompt_id TEXT, superseded INTEGER""",
        (
            "(session_id, at_ms)",
            "(at_ms)",  # a copy keeps its time, and an index on ids would scatter the writes
            "(superseded) WHERE superseded IS NOT NULL",
        ),
    ),
    Table("hosts", "pid, session_id", "pid INTEGER, session_id TEXT, process_start TEXT, position INTEGER"),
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
    for _, ended in batch.of(SessionEnded):
        db.execute("UPDATE sessions SET closed_ms = ? WHERE session_id = ?", (ended.at, ended.session))
    for position, host in batch.of(HostSeen):
        db.execute(
            "INSERT OR REPLACE INTO hosts VALUES (?, ?, ?, ?)",
            (host.pid, host.session, host.process_start, position),
        )
    if messages := batch.of(MessageSent):
        _add_messages(db, messages)


def _add_messages(db: Database, messages: list[tuple[int, MessageSent]]) -> None:
    """A prompt from a hook has `superseded` 0, and then the position of the transcript's line that replaced it."""
    rows = [
        (
            position,
            e.message_id,
            e.session,
            e.agent_id,
            e.at,
            e.role,
            e.claim,
            e.prompt_id,
            0 if e.live else None,
        )
        for position, e in messages
    ]
    insert_rows(db, "messages", rows)
    db.execute(
        """UPDATE messages AS live SET superseded = coalesce((
               SELECT max(min(t.position), live.position) FROM messages t
               WHERE t.session_id = live.session_id AND t.at_ms > live.at_ms - 60000 AND t.superseded IS NULL
                 AND t.agent_id IS NULL AND (t.prompt_id = live.prompt_id OR t.at_ms >= live.at_ms)
           ), 0)
           WHERE superseded = 0 AND session_id IN (SELECT value FROM json_each(?))""",
        (orjson.dumps([*{event.session for _, event in messages}]).decode(),),
    )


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
    claim = event.claim + (8 if event.folder is None else 0)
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
