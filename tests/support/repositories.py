"""Repositories made by git itself."""

import os
import subprocess

_ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder, *args):
    who = ("-c", "user.name=Ada", "-c", "user.email=ada@example.com")
    subprocess.run(["git", *who, *map(str, args)], cwd=folder, env=_ENV, check=True, capture_output=True)


def repository(folder, remote=None, files=None):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--template=", "--initial-branch=main")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    for name, text in (files or {}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def linked_worktree(checkout, folder):
    git(checkout, "commit", "--allow-empty", "-m", "Start")
    git(checkout, "worktree", "add", "--detach", folder)
    return folder
