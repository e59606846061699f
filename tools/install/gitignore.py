"""Keep an install out of `git status`, with an ignore file that ignores itself. The repository is not touched."""

import os
import re
from pathlib import Path

from gaia.tools.install.places import Place
from gaia.tools.install.settings import read_file
from gaia.tools.install.steps import Plan

_WHAT = "keeps Gaia's files out of git"
_BEGIN, _END = "# Gaia's files, which are for this machine only.\n", "# End of Gaia's files.\n"
_BLOCK = re.compile(f"{re.escape(_BEGIN)}.*?{re.escape(_END)}".encode(), re.DOTALL)


def ignore(plan: Plan, place: Place, with_settings: bool, links: list[Path]) -> None:
    if not any(os.path.lexists(folder / ".git") for folder in (place.config, *place.config.parents)):
        return
    paths = [place.manifest, place.launcher.parent, *([place.settings] if with_settings else [])]
    names = [str(path.relative_to(place.config)) for path in (*paths, *links)]
    block = (_BEGIN + "".join(f"/{name}\n" for name in (place.gitignore.name, *names)) + _END).encode()
    if not os.path.lexists(place.gitignore):
        plan.write(place.gitignore, block, _WHAT)
    elif content := _ours(place):
        plan.write(place.gitignore, _BLOCK.sub(block, content), _WHAT)
    else:  # it is probably committed, so an edit would itself show
        listed = ", ".join(names)
        plan.leave(place.gitignore, f"it is yours. To keep Gaia's files out of git, list in it: {listed}")


def stop_ignoring(plan: Plan, place: Place) -> None:
    if content := _ours(place):
        plan.write(place.gitignore, _BLOCK.sub(b"", content) or None, _WHAT)


def _ours(place: Place) -> bytes | None:
    path = place.gitignore
    content = read_file(path) if path.is_file() and not path.is_symlink() else None
    return content if content and _BLOCK.search(content) else None
