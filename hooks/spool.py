"""Events that a hook could not hand to the daemon. They wait in files, sealed like any other."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from gaia.ledger.codec import Sealed, join_sealed
from gaia.tools.paths import DataDir
from gaia.tools.textfiles import write_atomically


def put(data: DataDir, events: Sequence[Sealed]) -> None:
    data.create()
    data.spool.mkdir(mode=0o700, exist_ok=True)
    write_atomically(data.spool / f"{time.time_ns():x}{os.urandom(4).hex()}.events", join_sealed(events))


def waiting(data: DataDir) -> list[Path]:
    """Oldest first."""
    try:
        return [data.spool / name for name in sorted(os.listdir(data.spool)) if name.endswith(".events")]
    except OSError:
        return []
