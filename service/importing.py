"""Read transcripts in this process, and hand the daemon each batch while the next ones are being made."""

import gc
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING

from gaia.ledger import cursors
from gaia.ledger.catalog import TOPICS
from gaia.ledger.codec import seal_fields
from gaia.service import sources
from gaia.service.operations.imports import AppendImported
from gaia.tools.transcripts.facts import Fact, Tally
from gaia.tools.transcripts.files import CURSOR, FileReader
from gaia.tools.transcripts.survey import Survey

if TYPE_CHECKING:
    from gaia.service.reading import Reading

# One batch is one transaction, and a gated call may have to wait for it.
BATCH_WEIGHT = 3_000_000
_BATCHES_AHEAD = 6
_EVENT_WEIGHT = 3000  # storing an event takes about as long as storing this many bytes of text


def import_files(reading: "Reading", found: Survey) -> Tally:
    """The caller holds the import lock, so that a cursor never moves backwards."""
    settings, files = reading.config.history, sources.unread(reading, found)
    reader = FileReader(settings, cursors.states(reading.db, (file.key for file in files)))
    report, total = reading.progress("Importing"), sum(file.size for file in files)
    reader.tally.files_read = len(files)
    sent: deque[Future[int]] = deque()

    def send(batch: AppendImported, earlier: Future[int] | None) -> int:
        if earlier:
            earlier.result()  # after a batch that failed, this one's cursors would skip its lines
        return reading.client.call(batch)

    with _rare_collections(), ThreadPoolExecutor(1) as sender:
        for batch in _batches(reader.read(files), settings.keep_text):
            sent.append(sender.submit(send, batch, sent[-1] if sent else None))
            if len(sent) > _BATCHES_AHEAD:
                reader.tally.new_events += sent.popleft().result()
            report(reader.bytes_done, total)
    reader.tally.new_events += sum(each.result() for each in sent)
    return reader.tally


def _batches(items: Iterable[Fact], keep_text: bool) -> Iterator[AppendImported]:
    kinds = {topic.rpartition(".")[0]: kind for topic, kind in TOPICS.current.items()}
    batch, room = AppendImported([], []), BATCH_WEIGHT
    for _, kind, fields in items:
        if kind == CURSOR:
            batch.cursors.append((fields["key"], fields["stamp"], fields["state"]))
        else:
            batch.events.append(sealed := seal_fields(kinds[kind], fields, keep_text=keep_text))
            room -= len(sealed[-1])
        room -= _EVENT_WEIGHT
        if room <= 0:
            yield batch
            batch, room = AppendImported([], []), BATCH_WEIGHT
    if batch.events or batch.cursors:
        yield batch


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Parsing makes millions of containers and no cycles, so looking for cycles is wasted."""
    thresholds = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
