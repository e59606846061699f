"""Bring a host's history into the ledger, and choose which folders are followed."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from gaia.ledger import cursors, database
from gaia.ledger import sources as decide
from gaia.ledger.codec import split_sealed
from gaia.projections.queries.sources import followed
from gaia.service import sources
from gaia.service.operation import Request, reads, to_json, writes
from gaia.service.reading import Reading
from gaia.tools.errors import NotFound, Refused
from gaia.tools.paths import absolute
from gaia.tools.transcripts.facts import Tally
from gaia.tools.transcripts.survey import default_folders

if TYPE_CHECKING:
    from gaia.service.daemon.writer import Writing

# Only what a transcript can say may be appended as it comes. Every other event needs its decision.
_IMPORTED = (
    *(b"session.located.", b"session.titled.", b"agent.identified.", b"message.sent.", b"context.compacted."),
    *(b"tool.called.", b"tool.returned.", b"usage."),
)
_CURSORS = TypeAdapter(list[tuple[str, str, str]])


@dataclass(frozen=True)
class ImportSummary:
    """`files` were found. `sessions` and `requests` are all that the ledger now has."""

    sources: list[str]
    files: int
    sessions: int
    new_sessions: int
    requests: int
    new_requests: int
    read: Tally


@dataclass(frozen=True)
class Source:
    path: str
    host: str
    exists: bool


@dataclass(frozen=True)
class ImportHistory(Request[ImportSummary]):
    """Read the named source, or every one that can be found, and follow it from now on."""

    claude_dir: str | Path | None = None


@dataclass(frozen=True)
class IngestUsage(Request[ImportSummary]):
    """The same for one `projects` folder of Claude Code. With `session`, read only that session, once."""

    projects_dir: str | Path | None = None
    session: str | None = None


@dataclass(frozen=True)
class ListSources(Request[list[Source]]):
    """The folders that Gaia follows."""


@dataclass(frozen=True)
class ForgetSource(Request[None]):
    """Stop following a folder, given as an absolute path. What was read from it stays."""

    path: str | Path


@dataclass(frozen=True)
class RegisterSource(Request[None]):
    host: str
    path: str


@dataclass(frozen=True)
class AppendImported(Request[int]):
    """`lines` are sealed events."""

    is_repeatable = True

    lines: bytes
    cursors: list[tuple[str, str, str]]

    def to_wire(self) -> bytes:
        return b"%s\n%s" % (to_json(self.cursors), self.lines)

    @classmethod
    def from_wire(cls, body: bytes) -> "AppendImported":
        saved, _, lines = body.partition(b"\n")
        return cls(lines, _CURSORS.validate_json(saved))


@reads("import")
def import_history(request: ImportHistory, reading: Reading) -> ImportSummary:
    if request.claude_dir is None:
        return _import(reading, _found_folders(reading))
    given = _existing_folder(request.claude_dir)
    if (given / "projects").is_dir():
        return _import(reading, [given / "projects"])
    if given.name == "projects":
        return _import(reading, [given])
    raise NotFound(
        f"{given} has no `projects` folder, so it is not Claude Code's.",
        "Name the folder that holds `projects`, usually ~/.claude. For any other folder of transcripts, run: "
        "gaia usage ingest --projects-dir FOLDER",
    )


@reads("usage/ingest")
def ingest_usage(request: IngestUsage, reading: Reading) -> ImportSummary:
    folders = (
        _found_folders(reading) if request.projects_dir is None else [_existing_folder(request.projects_dir)]
    )
    return _import(reading, folders, request.session)


@reads("sources/list")
def list_sources(request: ListSources, reading: Reading) -> list[Source]:
    return [Source(path, host, os.path.exists(path)) for path, host in followed(reading.db).items()]


@writes("sources/forget")
def forget_source(request: ForgetSource, writing: "Writing") -> None:
    path = os.path.realpath(absolute(request.path))
    writing.append(*decide.forget(followed(writing.db), path, actor=writing.actor, now=writing.now))


@writes("sources/register", public=False)
def register_source(request: RegisterSource, writing: "Writing") -> None:
    now, actor = writing.now, writing.actor
    writing.append(*decide.register(followed(writing.db), request.host, request.path, actor=actor, now=now))


@writes("sources/append", public=False)
def append_imported(request: AppendImported, writing: "Writing") -> int:
    from gaia.hooks.evidence import (
        settle_answers,
    )  # it brings the gate, which an import's own process can spare

    events = split_sealed(request.lines)
    for topic in {event[0] for event in events}:
        if not topic.startswith(_IMPORTED):
            raise Refused(
                f"Events of the topic {topic!r} cannot be imported.", "Use the operation that decides them."
            )
    writing.take_in_spool()  # what the gate asked comes before the transcript's word on the answer
    cursors.save(writing.db, request.cursors)
    try:
        records = writing.append_sealed(events)
    except ValueError as error:
        raise Refused(f"An imported event is malformed: {error}", "Import with: gaia import") from None
    settle_answers(writing, records)
    return len(records)


def _import(reading: Reading, folders: list[Path], session: str | None = None) -> ImportSummary:
    from gaia.service.importing import import_files

    paths = [os.path.realpath(folder) for folder in folders]
    found = sources.look_at(reading, paths)
    if session is not None:
        found.files = [file for file in found.files if f"/{session.strip().lower()}" in file.path.lower()]
        if not found.files or not session.strip():
            raise NotFound(f"No transcript in {', '.join(paths)} is of session {session!r}.", "Check the id.")
    with reading.data.lock("import"):  # taken first, or the daemon would follow the source and read it all
        before = _counts(reading) if reading.data.ledger.exists() else (0, 0)
        tally = import_files(reading, sources.unread(reading, found), paths if session is None else ())
        sessions, requests = _counts(reading)
    tally.unreadable += found.unreadable
    new = sessions - before[0], requests - before[1]
    return ImportSummary(paths, len(found.files), sessions, new[0], requests, new[1], tally)


def _counts(reading: Reading) -> tuple[int, int]:
    return (
        database.value(reading.db, "SELECT count(*) FROM sessions WHERE host IS NOT NULL"),
        database.value(reading.db, "SELECT count(*) FROM requests WHERE part = 0"),
    )


def _found_folders(reading: Reading) -> list[Path]:
    usual = default_folders(os.environ)
    candidates = dict.fromkeys(
        [*map(os.path.realpath, usual), *(followed(reading.db) if reading.data.ledger.exists() else ())]
    )
    if found := [Path(folder) for folder in candidates if os.path.isdir(folder)]:
        return found
    raise NotFound(
        f"No history was found in {' or '.join(map(str, usual))}.",
        "Name Claude Code's folder with: gaia import --claude-dir FOLDER. To see Gaia without one, run: gaia demo",
    )


def _existing_folder(given: str | Path) -> Path:
    folder = absolute(given)
    if not given or not folder.is_dir():
        problem = "is not a folder" if folder.is_file() else "does not exist"
        raise NotFound(
            f"{folder if given else repr(given)} {problem}.",
            "Check the path. Claude Code's is usually ~/.claude.",
        )
    os.listdir(folder)  # a folder that may not be read is an error, not an empty history
    return folder
