"""A repository, read from git's files. Running git would cost a process each, and obey the repository's config."""

import os
import re
import stat
from dataclasses import dataclass

from gaia.tools.scan.remotes import normalise

_MAX_BYTES = 1 << 20
_SECTION = re.compile(r'\s*\[\s*([\w.-]+)(?:\s+"((?:[^"\\]|\\.)*)")?\s*\](.*)')
_URL = re.compile(r'\s*url\s*=((?:"(?:[^"\\]|\\.)*"|\\.|[^"#;\\])*)', re.IGNORECASE)


class Unreadable(Exception):
    """There may be a repository here, but nothing can be said of it."""


@dataclass(frozen=True)
class Repository:
    """`linked_to` is set for a linked worktree: the folder of the repository that it belongs to."""

    remote: str | None
    default_branch: str | None
    linked_to: str | None


def read_repository(folder: str) -> Repository | None:
    """None when the folder certainly holds no `.git`."""
    git = os.path.join(folder, ".git")
    try:
        os.lstat(git)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise Unreadable(f"it cannot be read: {error.strerror}") from None
    try:
        return _read(folder, git)
    except OSError as error:
        raise Unreadable(f"its .git cannot be read: {error.strerror}") from None
    except ValueError:  # a NUL where a path should be
        raise Unreadable("its .git is damaged") from None


def read_text(path: str) -> str:
    """The start of a file. Empty for one that is absent or is no plain file, since a named pipe would hang."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            return ""
    except (FileNotFoundError, NotADirectoryError):
        return ""
    with open(path, "rb") as file:
        return file.read(_MAX_BYTES).decode("utf-8-sig", errors="replace")


def _read(folder: str, git: str) -> Repository:
    if not os.path.isdir(git):
        pointer = read_text(git).partition("gitdir:")[2].strip()
        git = os.path.join(folder, pointer)
        if not pointer or not os.path.isdir(git):
            raise Unreadable("its .git points to no repository")
    if not read_text(f"{git}/HEAD").strip():
        raise Unreadable("its .git has no HEAD")
    linked_to = None
    if common := read_text(f"{git}/commondir").strip():
        git = os.path.realpath(os.path.join(git, common))
        # `.git`, or the `.bare` of a layout that has only worktrees
        linked_to = os.path.dirname(git) if os.path.basename(git).startswith(".") else git
    # Not HEAD, or each change of branch would be news to a scan.
    default = read_text(f"{git}/refs/remotes/origin/HEAD").strip().partition("refs/remotes/origin/")[2]
    remote = normalise(_origin_in(read_text(f"{git}/config")), linked_to or folder)
    return Repository(remote, default or None, linked_to)


def _origin_in(config: str) -> str:
    """The first URL, which is the one that git fetches from."""
    section = None
    for line in config.replace("\\\n", "").splitlines():
        if header := _SECTION.match(line):
            section, line = header[1].lower() + (f".{header[2]}" if header[2] else ""), header[3]
        if section == "remote.origin" and (url := _URL.match(line)):
            return re.sub(r'\\(.)|"', r"\1", url[1].strip())
    if section is None:  # Calling this "no remote" would make a known project a new one.
        raise Unreadable("its .git/config is missing or damaged")
    return ""
