"""What a projection is made of: tables, and a function that applies a batch of records to them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeVar

from gaia.ledger.database import Database
from gaia.ledger.events import Event, Record

E = TypeVar("E", bound=Event)


@dataclass(frozen=True)
class Table:
    """A column named `changed` holds a position from the row's last transaction, so that copies can catch up."""

    name: str
    key: str
    columns: str
    indexes: tuple[str, ...] = ()

    def create(self, db: Database, name: str, generation: str) -> None:
        """An index keeps its name when its table is renamed, so each generation needs names of its own."""
        db.execute(f"CREATE TABLE {name} ({self.columns}, PRIMARY KEY ({self.key}))")
        for number, index in enumerate(self.indexes):
            db.execute(f"CREATE INDEX {self.name}_{number}_{generation} ON {name} {index}")


class Batch:
    """Consecutive records. A projection gives the same rows wherever the log is cut into batches."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.end = records[-1][0]
        self._by_kind: dict[type[Event], list[Any]] = defaultdict(list)
        for record in records:
            self._by_kind[type(record[1])].append(record)

    def of(self, *kinds: type[E]) -> list[tuple[int, E]]:
        """The records of these kinds, in order."""
        found = [self._by_kind[kind] for kind in kinds if kind in self._by_kind]
        return found[0] if len(found) == 1 else sorted(chain(*found))

    def of_any(self, base: type[E], *, but: type[Event] | None = None) -> Iterator[tuple[int, E]]:
        """The records of every kind below `base`, in no particular order."""
        return chain(
            *(found for kind, found in self._by_kind.items() if issubclass(kind, base) and kind is not but)
        )


@dataclass(frozen=True)
class Projection:
    tables: tuple[Table, ...]
    apply: Callable[[Database, Batch], None]
