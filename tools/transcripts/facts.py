"""What a reader hands over."""

from dataclasses import dataclass
from typing import Any, NamedTuple

Json = dict[str, Any]


class Fact(NamedTuple):
    """Something that happened. `kind` is an event's topic without its version, and `fields` are that event's."""

    at: int
    kind: str
    fields: Json


@dataclass
class Tally:
    """What was read, and what was not."""

    lines: int = 0
    recovered_lines: int = 0
    damaged_lines: int = 0
    oversized_lines: int = 0
    waiting_lines: int = 0
    excluded_lines: int = 0
    bookkeeping_lines: int = 0
