"""One pass over a folder finds its repositories and surveys each. It follows no link, so it cannot loop."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from operator import attrgetter

from gaia.tools.jsontext import storable
from gaia.tools.scan.facets import Survey
from gaia.tools.scan.git import Repository, Unreadable, read_repository
from gaia.tools.scan.model import Clone, Project, Skipped
from gaia.tools.secrets import mask

# Tools keep clones of their own in these, which are nobody's projects.
_TOOL_FOLDERS = {
    *(".git", ".claude", "node_modules", ".venv", ".project-worktrees"),
    *(".terraform", ".terragrunt-cache", ".tox", ".mypy_cache", "__pycache__"),
}
# These may hold a project, but their files say nothing of the repository around them.
_NOT_ITS_OWN = {"build", "dist", "target", "vendor", "third_party", "venv", "site-packages", ".next"}


@dataclass(frozen=True)
class Walked:
    clones: list[Clone]
    skipped: list[Skipped]


def walk(root: str, *, leaving_out: Collection[str] = ()) -> Walked:
    found: list[tuple[str, Repository, Survey]] = []
    skipped: list[Skipped] = []
    waiting: list[tuple[str, Survey | None]] = [(root, None)]
    while waiting:
        folder, survey = waiting.pop()
        try:
            folders, files = _list(folder)
        except OSError as error:
            skipped.append(Skipped(storable(folder), f"it cannot be read: {error.strerror}"))
            continue
        if ".git" in folders or ".git" in files:
            survey = None
            try:
                repository = _storable_repository(folder)
            except Unreadable as error:
                skipped.append(Skipped(mask(storable(folder)), str(error)))
            else:
                if repository and repository.linked_to:
                    continue
                if repository:
                    found.append((folder, repository, survey := Survey()))
        if survey:
            for name in files:
                survey.see(folder, name)
        for name in reversed(folders):
            if name not in _TOOL_FOLDERS and (path := os.path.join(folder, name)) not in leaving_out:
                waiting.append((path, None if name in _NOT_ITS_OWN else survey))
    clones = [Clone(path, git.remote, own.facets(git.default_branch)) for path, git, own in found]
    return Walked(clones, skipped)


def has_left(project: Project, folder: str) -> bool:
    """Only when that is certain: a folder that cannot be read may well hold it still."""
    try:
        repository = read_repository(folder)
    except Unreadable:
        return False
    if not repository or repository.linked_to or os.path.realpath(folder) != folder:
        return True
    return project.remote not in (None, repository.remote)


def _list(folder: str) -> tuple[list[str], list[str]]:
    folders: list[str] = []
    files: list[str] = []
    with os.scandir(folder) as entries:
        for entry in sorted(entries, key=attrgetter("name")):
            (folders if entry.is_dir(follow_symlinks=False) else files).append(entry.name)
    return folders, files


def _storable_repository(folder: str) -> Repository | None:
    """What the ledger would store altered could never be matched again, and each scan would find it anew."""
    repository = read_repository(folder)
    for text in (folder, repository.remote, repository.default_branch) if repository else ():
        if text and storable(text) != text:
            raise Unreadable("its path is not UTF-8")
        if text and mask(text) != text:
            raise Unreadable("its path, remote or default branch looks like a secret")
    return repository
