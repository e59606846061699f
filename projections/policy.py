"""The choices that the gate consults."""

import orjson

from gaia.ledger.database import Database, insert_rows
from gaia.ledger.policy import (
    GrantMade,
    GrantRevoked,
    InstallMade,
    InstallRemoved,
    ProfileChosen,
    RulesTrusted,
)
from gaia.projections.tables import Batch, Projection, Table

# A folder of '' stands for every folder.
TABLES = (
    Table(
        "grants",
        "grant_id",
        """grant_id TEXT, rule TEXT, prefix TEXT, project TEXT, session_id TEXT, author TEXT,
           made_ms INTEGER, expires_ms INTEGER, revoked_ms INTEGER""",
    ),
    Table("profiles", "folder", "folder TEXT, profile TEXT, author TEXT"),
    Table("trusted_rules", "path", "path TEXT, digest TEXT, author TEXT"),
    Table("installs", "folder, channel", "folder TEXT, channel TEXT, mode TEXT"),
)


def apply(db: Database, batch: Batch) -> None:
    for _, e in batch.of(GrantMade, GrantRevoked, ProfileChosen, RulesTrusted, InstallMade, InstallRemoved):
        author = e.actor.removeprefix("person:")
        match e:
            case GrantMade():
                what = e.rule, orjson.dumps(e.prefix).decode()
                insert_rows(
                    db,
                    "grants",
                    [(e.grant_id, *what, e.project, e.session, author, e.at, e.expires_at, None)],
                )
            case GrantRevoked():
                db.execute("UPDATE grants SET revoked_ms = ? WHERE grant_id = ?", (e.at, e.grant_id))
            case ProfileChosen():
                db.execute(
                    "INSERT OR REPLACE INTO profiles VALUES (?, ?, ?)", (e.folder or "", e.profile, author)
                )
            case RulesTrusted():
                db.execute(
                    "INSERT OR REPLACE INTO trusted_rules VALUES (?, ?, ?)", (e.path, e.digest, author)
                )
            case InstallMade():
                db.execute(
                    "INSERT OR REPLACE INTO installs VALUES (?, ?, ?)", (e.folder or "", e.channel, e.mode)
                )
            case InstallRemoved():
                db.execute(
                    "DELETE FROM installs WHERE folder = ? AND channel = ?", (e.folder or "", e.channel)
                )


PROJECTION = Projection(TABLES, apply)
