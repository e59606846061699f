"""Find Claude Code's transcripts, and read what is new in them."""

import hashlib
import heapq
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import BinaryIO, NamedTuple

import orjson

from gaia.tools import jsontext
from gaia.tools.config import History
from gaia.tools.paths import absolute
from gaia.tools.transcripts.claude_code import Memory, Transcript
from gaia.tools.transcripts.facts import Fact, Tally
from gaia.tools.transcripts.lines import is_utf16, read_records, read_utf16_records

_CHUNK_BYTES = 512 * 1024
_MAX_META_BYTES = 1024 * 1024


class TranscriptFile(NamedTuple):
    path: str
    size: int
    modified_ns: int
    stamp: str  # changes whenever there may be more to read

    @property
    def key(self) -> str:
        """Not the path itself, which would name a project that the settings leave out."""
        return hashlib.sha256(os.fsencode(self.path)).hexdigest()[:32]


class Cursor(NamedTuple):
    """How far a file has been read. It follows the facts that it covers, so both are stored together."""

    at: int
    key: str
    stamp: str
    state: str
    bytes_read: int


@dataclass
class Survey:
    files: list[TranscriptFile] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)


def default_folders(environ: Mapping[str, str]) -> list[Path]:
    """Where Claude Code keeps its `projects` folder, whether or not it exists."""
    named = [folder.strip() for folder in environ.get("CLAUDE_CONFIG_DIR", "").split(",") if folder.strip()]
    return [absolute(folder) / "projects" for folder in named or ("~/.claude", "~/.config/claude")]


def survey(root: str, settings: History, found: Survey) -> None:
    """Add every transcript below `root`. Links to folders are followed once."""
    folders, entered = [root], set()
    exclusions = _exclusions(settings)
    while folders:
        folder = folders.pop()
        try:
            status = os.stat(folder)
            if (identity := (status.st_dev, status.st_ino)) in entered:
                continue
            entered.add(identity)
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing}
            for name, entry in entries.items():
                if entry.is_dir():
                    folders.append(entry.path)
                elif name.endswith(".jsonl") and entry.is_file():
                    meta = entries.get(name.removesuffix(".jsonl") + ".meta.json")
                    _add_file(entry, meta, exclusions, found)
        except FileNotFoundError:
            continue  # the host deletes old transcripts at any time
        except OSError as error:
            found.unreadable.append(f"{folder}: {error.strerror}")


def _add_file(entry: os.DirEntry[str], meta: os.DirEntry[str] | None, exclusions: str, found: Survey) -> None:
    try:
        status, described = entry.stat(), meta.stat().st_mtime_ns if meta and meta.is_file() else 0
    except FileNotFoundError:
        return
    stamp = f"{exclusions}:{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{described}"
    found.files.append(TranscriptFile(entry.path, status.st_size, status.st_mtime_ns, stamp))


def _exclusions(settings: History) -> str:
    """A project that is no longer left out has to be read from its start."""
    return hashlib.sha256(repr(sorted(settings.exclude_projects)).encode()).hexdigest()[:8]


class Reading:
    """One pass over the files that have changed."""

    def __init__(self, settings: History, saved_states: Mapping[str, str]) -> None:
        self.tally = Tally()
        self.unreadable: list[str] = []
        self._settings = settings
        self._saved_states = saved_states

    def read(self, files: list[TranscriptFile]) -> Iterator[Fact | Cursor]:
        """Older sessions first, so that an original comes before its copy; each in the order it happened."""
        sessions: dict[str, list[TranscriptFile]] = {}
        for file in sorted(files):
            sessions.setdefault(file.path.removesuffix(".jsonl").partition("/subagents/")[0], []).append(file)
        for group in sorted(sessions.values(), key=lambda group: group[0].modified_ns):
            yield from heapq.merge(*map(self._read_file, group), key=attrgetter("at"))

    def _read_file(self, file: TranscriptFile) -> Iterator[Fact | Cursor]:
        try:
            yield from self._chunks(file)
        except FileNotFoundError:
            return
        except OSError as error:
            self.unreadable.append(f"{file.path}: {error.strerror}")

    def _chunks(self, file: TranscriptFile) -> Iterator[Fact | Cursor]:
        """The file is closed between chunks, because a session can have more subagents than we may open."""
        path = Path(file.path)
        with path.open("rb") as opened:
            offset, memory = self._resume(file, opened)
            transcript = Transcript(path, memory, self._settings, self.tally, file.modified_ns // 1_000_000)
            if is_utf16(opened):  # no host appends to such a copy, so it needs no offset
                for record in read_utf16_records(opened, self.tally):
                    yield from transcript.read(record)
                yield Cursor(memory.at, file.key, file.stamp, "", file.size)
                return
        counted, chunk_bytes, is_done = 0, 1, False  # a small first chunk: all of a session's wait in memory
        while not is_done:
            facts: list[Fact] = []
            with path.open("rb", buffering=256 * 1024) as opened:
                stop, is_done = offset + chunk_bytes, True
                for offset, records in read_records(opened, offset, self.tally):  # noqa: B020
                    for record in records:
                        facts += transcript.read(record)
                    if offset >= stop and facts:
                        is_done = False
                        break
                if is_done:
                    facts += transcript.describe_agent(_read_meta(path))
                state = {"offset": offset, "ending": self._ending(opened, offset), "memory": vars(memory)}
            yield from facts
            saved = orjson.dumps(state).decode()
            yield Cursor(memory.at, file.key, file.stamp if is_done else "", saved, offset - counted)
            counted, chunk_bytes = offset, _CHUNK_BYTES

    def _resume(self, file: TranscriptFile, opened: BinaryIO) -> tuple[int, Memory]:
        """A file that shrank or was rewritten is read again. What the ledger already has is dropped there."""
        try:
            state = orjson.loads(self._saved_states.get(file.key, ""))
            if state["offset"] <= file.size and state["ending"] == self._ending(opened, state["offset"]):
                return state["offset"], Memory(**state["memory"])
        except (ValueError, KeyError, TypeError):
            pass  # never read, or by another release
        return 0, Memory()

    def _ending(self, opened: BinaryIO, offset: int) -> str:
        """Identifies the file and the bytes just before `offset`."""
        length = min(offset, 4096)
        before = os.pread(opened.fileno(), length, offset - length)
        inode = os.fstat(opened.fileno()).st_ino
        return f"{_exclusions(self._settings)}:{inode}:{hashlib.sha256(before).hexdigest()[:16]}"


def _read_meta(transcript: Path) -> dict[str, object]:
    try:
        with transcript.with_suffix(".meta.json").open("rb") as file:
            meta = jsontext.loads(file.read(_MAX_META_BYTES))
    except (OSError, ValueError):
        return {}
    return meta if isinstance(meta, dict) else {}
