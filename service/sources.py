"""Find out what is new in the sources. This is on the path of every report, so it is kept light."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from gaia.ledger import cursors
from gaia.projections.queries.contracts import abandoned_sessions
from gaia.projections.queries.sources import followed
from gaia.service.operations.daemon import StartDaemon
from gaia.tools.transcripts.survey import Survey, TranscriptFile, survey

if TYPE_CHECKING:
    from gaia.service.reading import Reading


def look_at(reading: "Reading", folders: Iterable[str]) -> Survey:
    return survey(folders, reading.config.history)


def unread(reading: "Reading", found: Survey) -> list[TranscriptFile]:
    stamps = cursors.stamps(reading.db) if reading.data.ledger.exists() else {}
    return [file for file in found.files if stamps.get(file.key) != file.stamp]


def catch_up(reading: "Reading") -> None:
    if any(reading.data.spool.glob("*.events")) or abandoned_sessions(reading.db):
        reading.client.call(StartDaemon())  # which records both before it answers
    found = look_at(reading, followed(reading.db))
    if unread(reading, found):
        from gaia.service.importing import import_files

        with reading.data.lock("import"):
            import_files(reading, unread(reading, found))
