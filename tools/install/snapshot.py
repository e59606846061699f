"""A copy of the files that a plan is about to change."""

import io
import os
import tarfile
import time
from pathlib import Path

from gaia.tools.install.steps import Plan
from gaia.tools.textfiles import write_atomically


def save_snapshot(plan: Plan, folder: Path) -> Path:
    """Only its owner can read it: settings may hold secrets."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for step in plan.steps:
            if step.before is not None:
                member = tarfile.TarInfo(step.change.path.lstrip("/"))
                member.size, member.mode, member.mtime = len(step.before), step.mode, int(time.time())
                archive.addfile(member, io.BytesIO(step.before))
    folder.mkdir(mode=0o700, exist_ok=True)
    path = folder / f"uninstall-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}.tar.gz"
    write_atomically(path, packed.getvalue())
    return path
