import sqlite3
from hashlib import sha256

from gaia.ledger.merkle import Frontier, leaf_hash


def rfc_root(leaves):
    """RFC 9162, section 2.1.1."""
    if len(leaves) <= 1:
        return leaves[0] if leaves else sha256(b"").digest()
    split = 1 << (len(leaves) - 1).bit_length() - 1
    return sha256(b"\x01" + rfc_root(leaves[:split]) + rfc_root(leaves[split:])).digest()


def test_every_size_has_the_root_that_the_rfc_defines_whether_grown_or_read_back():
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE tree (position INTEGER PRIMARY KEY, hashes BLOB)")
    leaves = [leaf_hash(b"s", number, b"t", b"{}") for number in range(130)]
    grown = Frontier()
    for size, leaf in enumerate(leaves):
        assert grown.root() == rfc_root(leaves[:size])
        db.execute("INSERT INTO tree VALUES (?, ?)", (size + 1, grown.add(leaf)))
    assert all(Frontier.stored(db, size).root() == rfc_root(leaves[:size]) for size in range(131))


def test_a_leaf_is_hashed_as_the_docs_say():
    assert leaf_hash(b"ab", 7, b"t.v1", b"{}") == sha256(b"\x002:ab,7,4:t.v1,2:{}").digest()


def test_moving_bytes_between_fields_changes_the_leaf():
    assert leaf_hash(b"a,1", 1, b"t", b"{}") != leaf_hash(b"a", 1, b"1,t", b"{}")
