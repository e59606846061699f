"""A checkpoint names the whole log at one size, in the three lines of a C2SP checkpoint's body."""

import base64
from dataclasses import dataclass

from gaia.ledger.database import Database, get_meta, last_position, snapshot
from gaia.ledger.merkle import HASH_BYTES, Frontier
from gaia.tools import jsontext
from gaia.tools.errors import GaiaError


@dataclass(frozen=True)
class Checkpoint:
    origin: str
    size: int
    root: str

    @classmethod
    def of(cls, db: Database, size: int | None = None) -> "Checkpoint":
        with snapshot(db):
            size = last_position(db) if size is None else size
            return cls(get_meta(db, "origin"), size, encode_root(Frontier.stored(db, size).root()))

    @classmethod
    def parse(cls, text: str) -> "Checkpoint":
        """Reads what `gaia checkpoint` prints, with or without --json."""
        try:
            if text.lstrip().startswith("{"):
                fields = jsontext.loads(text.encode())
                origin, size, root = (str(fields[name]) for name in ("origin", "size", "root"))
            else:
                origin, size, root = [line.strip() for line in text.splitlines() if line.strip()][:3]
            if size.isdecimal() and len(base64.b64decode(root, validate=True)) == HASH_BYTES:
                return cls(origin, int(size), root)
        except (ValueError, KeyError):
            pass
        raise GaiaError(
            "That file is not a checkpoint, which has three lines: an origin, a size and a hash.",
            "Make one with: gaia checkpoint > FILE",
        )

    def __str__(self) -> str:
        return f"{self.origin}\n{self.size}\n{self.root}\n"


def encode_root(root: bytes) -> str:
    return base64.b64encode(root).decode()
