"""Read what is new in Claude Code's transcripts."""

import hashlib
import heapq
import os
from collections.abc import Iterator, Mapping
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO

import orjson

from gaia.tools import jsontext
from gaia.tools.config import History
from gaia.tools.secrets import dump_masked
from gaia.tools.transcripts.claude_code import Memory, Transcript
from gaia.tools.transcripts.facts import Fact, Tally
from gaia.tools.transcripts.lines import is_utf16, read_records, read_utf16_records
from gaia.tools.transcripts.survey import TranscriptFile, exclusions_digest

CURSOR = "cursor"
"""A fact of this kind says how far a file has been read. It follows those it covers, to be stored with them."""

_CHUNK_BYTES = 512 * 1024
_MAX_META_BYTES = 1024 * 1024


class FileReader:
    """One pass over the files that have changed."""

    def __init__(self, settings: History, saved_states: Mapping[str, str]) -> None:
        self.tally = Tally()
        self.bytes_done = 0
        self._settings = settings
        self._saved_states = saved_states

    def read(self, files: list[TranscriptFile]) -> Iterator[Fact]:
        """Older sessions first, so that an original comes before its copy; each in the order it happened."""
        sessions: dict[str, list[TranscriptFile]] = {}
        for file in sorted(files):
            sessions.setdefault(file.path.removesuffix(".jsonl").partition("/subagents/")[0], []).append(file)
        for group in sorted(sessions.values(), key=lambda group: group[0].modified_ns):
            yield from heapq.merge(*map(self._read_file, group), key=itemgetter(0))

    def _read_file(self, file: TranscriptFile) -> Iterator[Fact]:
        try:
            yield from self._chunks(file)
        except FileNotFoundError:
            return
        except OSError as error:
            self.tally.unreadable.append(f"{file.path}: {error.strerror}")

    def _chunks(self, file: TranscriptFile) -> Iterator[Fact]:
        """The file is closed between chunks, because a session can have more subagents than we may open."""
        path = Path(file.path)
        with path.open("rb") as opened:
            offset, memory = self._resume(file, opened)
            transcript = Transcript(path, memory, self._settings, self.tally, file.modified_ns // 1_000_000)
            if is_utf16(opened):  # no host appends to such a copy, so it needs no offset
                for record in read_utf16_records(opened, self.tally):
                    transcript.read(record)
                    yield from transcript.take_facts()
                yield memory.at, CURSOR, {"key": file.key, "stamp": file.stamp, "state": ""}
                return
        counted, chunk_bytes, is_done = 0, 1, False  # a small first chunk: all of a session's wait in memory
        while not is_done:
            with path.open("rb", buffering=256 * 1024) as opened:
                stop, is_done = offset + chunk_bytes, True
                for offset, records in read_records(opened, offset, self.tally):  # noqa: B020
                    for record in records:
                        transcript.read(record)
                    if offset >= stop and (transcript.facts or offset >= stop + _CHUNK_BYTES):
                        is_done = False
                        break
                if is_done:
                    transcript.describe_agent(read_meta(path))
                state = {"offset": offset, "ending": self._ending(opened, offset), "memory": vars(memory)}
            yield from transcript.take_facts()
            saved = dump_masked(state).decode()
            yield memory.at, CURSOR, {"key": file.key, "stamp": file.stamp if is_done else "", "state": saved}
            self.bytes_done += offset - counted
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
        return f"{exclusions_digest(self._settings)}:{inode}:{hashlib.sha256(before).hexdigest()[:16]}"


def read_meta(transcript: Path) -> dict[str, object]:
    try:
        with transcript.with_suffix(".meta.json").open("rb") as file:
            meta = jsontext.loads(file.read(_MAX_META_BYTES))
    except (OSError, ValueError):
        return {}
    return meta if isinstance(meta, dict) else {}
