"""Whether a process is a person's, or an agent's. It comes from the system, never from what the caller says."""

from dataclasses import dataclass
from pathlib import Path

from gaia.ledger.database import Database, value
from gaia.tools.errors import Refused
from gaia.tools.people import os_user
from gaia.tools.processes import lineage


@dataclass(frozen=True)
class Caller:
    """An agent has a `session`, and may see only the history of `folder`."""

    session: str | None = None
    folder: str | None = None

    @property
    def actor(self) -> str:
        return "agent" if self.session else f"person:{os_user()}"

    def require_person(self) -> None:
        if self.session:
            raise Refused(
                "Only a person may do that, and this command runs under an agent's host.",
                "Run it in a terminal of your own, outside Claude Code.",
            )


def identify(db: Database, pid: int) -> Caller:
    if not value(db, "SELECT 1 FROM hosts"):
        return Caller()
    for process in lineage(pid).items():
        if row := db.execute(
            """SELECT session_id, folder FROM hosts LEFT JOIN sessions USING (session_id)
               WHERE pid = ? AND process_start = ? ORDER BY ended_ms DESC, position DESC""",
            process,
        ).fetchone():
            return Caller(row[0], _repository_around(row[1]) if row[1] else "/nowhere")
    return Caller()


def _repository_around(folder: str) -> str:
    path = Path(folder)
    # A home folder kept in git is no one project.
    around = (each for each in (path, *path.parents) if (each / ".git").exists() and each != Path.home())
    return str(next(around, path))
