"""The Merkle tree of RFC 9162, section 2.1, over the stored bytes of every event.

Row N of the `tree` table holds leaf N's hash, then the hash of each subtree that this leaf completes.
"""

from hashlib import sha256

from gaia.ledger.database import Database, value

HASH_BYTES = 32


def leaf_hash(stream: bytes, version: int, topic: bytes, state: bytes) -> bytes:
    """Lengths come first, so that no two events share their bytes."""
    leaf = b"\x00%d:%s,%d,%d:%s,%d:%s" % (len(stream), stream, version, len(topic), topic, len(state), state)
    return sha256(leaf).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


class Frontier:
    """The roots of the tree's complete subtrees, largest first: all that an append needs."""

    def __init__(self) -> None:
        self.size = 0
        self._roots: list[bytes] = []

    @classmethod
    def stored(cls, db: Database, size: int) -> "Frontier":
        """Read afresh for every append. A cached frontier would outlive a failed commit and poison the tree."""
        frontier = cls()
        for height in reversed(range(size.bit_length())):
            if size >> height & 1:
                frontier.size += 1 << height
                hashes = value(db, "SELECT hashes FROM tree WHERE position = ?", frontier.size) or b""
                frontier._roots.append(hashes[-HASH_BYTES:])
        return frontier

    def add(self, leaf: bytes) -> bytes:
        """Returns the new leaf's row."""
        roots, row, top = self._roots, leaf, leaf
        self.size = pairs = self.size + 1
        while not pairs & 1:
            top = node_hash(roots.pop(), top)
            row += top
            pairs >>= 1
        roots.append(top)
        return row

    def root(self) -> bytes:
        if not self._roots:
            return sha256().digest()
        root = self._roots[-1]
        for left in reversed(self._roots[:-1]):
            root = node_hash(left, root)
        return root
