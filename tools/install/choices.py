"""What a person may ask an install for: the channel, the mode, the profile and the place."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from gaia.tools.errors import BadUsage, NotFound, Refused
from gaia.tools.install import package
from gaia.tools.install.places import USER, Place, real
from gaia.tools.install.steps import Plan

if TYPE_CHECKING:
    from gaia.tools.gate.model import Profile


class Channel(Protocol):
    def installed_mode(self, place: Place) -> str: ...
    def sandbox_shuts_gaia_in(self, place: Place) -> bool: ...
    def plan_install(self, place: Place, mode: str, data: Path, on_path: bool, exclude: bool) -> Plan: ...
    def plan_uninstall(self, place: Place) -> Plan: ...


CHANNELS: dict[str, Channel] = {"package": package}
SPELLINGS = {"npm": "package"}
MODES = {
    "record": "records what your agent does, and decides nothing",
    "gate": "also lets reads run, asks you before a change, and blocks the irreversible",
    "full": "also puts an orchestrator in front of you, which sends each job to a specialist",
}
DEFAULT_MODE = "full"
PROFILES = {
    "strict": "asks before every change",
    "local": "lets changes that stay in the project and can be undone run, and asks before the rest",
}


def channel_named(name: str) -> str:
    if (channel := SPELLINGS.get(name, name)) in CHANNELS:
        return channel
    raise BadUsage(
        f"This release has no channel {name!r}." if name else "Say which channel to install.",
        "There is one, which wires Gaia into Claude Code's settings: --channel package",
    )


def mode_named(name: str) -> str:
    if name in MODES:
        return name
    raise BadUsage(f"There is no mode {name!r}. Choose one:", explain(MODES, "--mode "))


def profile_named(name: str | None) -> "Profile | None":
    if name is None or name in PROFILES:
        return cast("Profile | None", name)
    raise BadUsage(f"There is no profile {name!r}. Choose one:", explain(PROFILES, "--profile "))


def explain(choices: dict[str, str], flag: str = "") -> str:
    return "\n".join(f"  {flag}{name:<6}  {meaning}" for name, meaning in choices.items())


def place_named(user: bool, workspace: str | Path | None) -> Place:
    if user and workspace is not None:
        raise BadUsage("--user means every folder, and --workspace one.", "Give only one of them.")
    if user:
        if not USER.config.parent.is_dir():
            raise NotFound(f"{USER.config.parent} is not a folder.", "Check CLAUDE_CONFIG_DIR and HOME.")
        return USER
    if workspace == "":
        raise BadUsage("--workspace is empty.", "Name a folder, or leave it out for the current one.")
    try:
        folder = real(os.path.expanduser(workspace or "."))
    except FileNotFoundError:
        raise NotFound("The current folder no longer exists.", "Change to one that does.") from None
    if not folder.is_dir():
        raise NotFound(
            f"{folder} {'is not a folder' if folder.exists() else 'does not exist'}.", "Check the path."
        )
    if (place := Place(folder)).is_the_users_own:
        raise Refused(
            f"{place.config} holds Claude Code's settings for every folder, not one project's.",
            "Add --user to mean every folder, or run this in a project.",
        )
    return place
