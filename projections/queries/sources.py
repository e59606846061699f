"""What Gaia follows."""

from gaia.ledger.database import Database


def followed(db: Database) -> dict[str, str]:
    """Each path, with its host."""
    return dict(db.execute("SELECT path, host FROM sources ORDER BY path"))
