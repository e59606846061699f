"""Workspaces, projects, and what a scan sees of them. Every path is absolute, with its links resolved."""

import os
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Workspace:
    name: str
    path: str

    def group_of(self, folder: str) -> str | None:
        """The whole path between the workspace and a project's folder."""
        parent = os.path.dirname(folder)
        return (parent[len(self.path) :].strip("/") or None) if is_within(parent, self.path) else None


@dataclass(frozen=True)
class Facets:
    languages: tuple[str, ...] = ()
    frameworks: tuple[str, ...] = ()
    infrastructure: tuple[str, ...] = ()
    default_branch: str | None = None


@dataclass(frozen=True)
class Clone:
    """A folder that holds a repository of its own, which a linked worktree does not."""

    path: str
    remote: str | None
    facets: Facets = Facets()

    @property
    def identity(self) -> str:
        return identity_of(self.remote, self.path)


@dataclass(frozen=True)
class Project:
    """A `pinned` one was moved by a person, and stays in `workspace` for as long as it stays at `path`."""

    project_id: str
    name: str
    workspace: str
    group: str | None
    path: str
    remote: str | None
    facets: Facets = Facets()
    copies: tuple[str, ...] = ()
    missing: bool = False
    pinned: bool = False

    @property
    def identity(self) -> str:
        return identity_of(self.remote, self.path)

    @property
    def full_name(self) -> str:
        return "/".join(filter(None, (self.workspace, self.group, self.name)))

    @property
    def folders(self) -> tuple[str, ...]:
        """Where it was last seen, its own folder first."""
        return () if self.missing else (self.path, *self.copies)


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str


def identity_of(remote: str | None, path: str) -> str:
    # A remote can itself be a folder, so the two kinds are kept apart.
    return f"remote:{remote}" if remote else f"folder:{path}"


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def innermost(workspaces: Iterable[Workspace], folder: str) -> Workspace | None:
    around = (each for each in workspaces if is_within(folder, each.path))
    return max(around, key=lambda each: len(each.path), default=None)
