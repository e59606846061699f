"""The branch that a folder is on, read from git's files: running git would cost more than a whole hook."""

from pathlib import Path


def current_branch(folder: Path) -> str | None:
    try:
        git = next(each / ".git" for each in (folder, *folder.parents) if (each / ".git").exists())
        if git.is_file():  # a linked worktree
            git = git.parent / git.read_text().removeprefix("gitdir:").strip()
        head = (git / "HEAD").read_text().strip()
    except (StopIteration, OSError, ValueError):
        return None
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else "HEAD"
