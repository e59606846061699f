"""Put Gaia under a host, and take it out. Each is planned in full, then recorded, and only then carried out."""

import os
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from gaia.projections.queries.workspaces import undeclared_notice, workspace_around
from gaia.service.operation import Request, reads
from gaia.service.operations.policy import RecordInstall, RecordUninstall
from gaia.service.reading import Reading
from gaia.tools.errors import NotFound, Unavailable
from gaia.tools.install import choices
from gaia.tools.install.manifest import read_manifest
from gaia.tools.install.places import Place
from gaia.tools.install.steps import Change, Left, Plan
from gaia.tools.transcripts.survey import default_folders


@dataclass(frozen=True)
class InstallSummary:
    """`folder` is None for every folder. `source` is the history that is followed from now on.

    `needs_sandbox_exclusion` says that the host's Bash sandbox will keep an agent's `gaia` from the ledger.
    """

    channel: str
    mode: str
    profile: str | None
    folder: str | None
    source: str
    dry_run: bool
    changes: list[Change]
    left: list[Left]
    notes: list[str]
    needs_sandbox_exclusion: bool


@dataclass(frozen=True)
class UninstallSummary:
    channel: str
    folder: str | None
    data: str
    backup: str | None
    dry_run: bool
    changes: list[Change]
    left: list[Left]


@dataclass(frozen=True)
class Install(Request[InstallSummary]):
    """Wire Gaia into the current folder, `workspace`, or with `user` all. No mode or profile keeps the last."""

    channel: str
    mode: str | None = None
    profile: str | None = None
    user: bool = False
    workspace: str | Path | None = None
    path: bool = False
    dry_run: bool = False
    sandbox_exclusion: bool = False


@dataclass(frozen=True)
class Uninstall(Request[UninstallSummary]):
    """Take out what an install put in. The data stays."""

    channel: str | None = None
    user: bool = False
    workspace: str | Path | None = None
    dry_run: bool = False
    backup: bool = True


@reads("install")
def install(request: Install, reading: Reading) -> InstallSummary:
    name = choices.channel_named(request.channel)
    channel, profile = choices.CHANNELS[name], choices.profile_named(request.profile)
    place = choices.place_named(request.user, request.workspace)
    kept = channel.installed_mode(place) or choices.DEFAULT_MODE
    mode = choices.mode_named(kept if request.mode is None else request.mode)
    folder, source = _folder_of(place), _history_folder()
    plan = channel.plan_install(place, mode, reading.data.root, request.path, request.sandbox_exclusion)
    if not request.dry_run:
        reading.client.call(
            RecordInstall(channel=name, mode=mode, folder=folder, profile=profile, source=source)
        )
        with reading.data.lock("install"):  # the host may have saved its settings while the daemon started
            plan = channel.plan_install(
                place, mode, reading.data.root, request.path, request.sandbox_exclusion
            )
            plan.carry_out()
    # With no ledger nothing is declared, and a dry run must not create one to find that out.
    if folder and not (reading.data.ledger.exists() and workspace_around(reading.db, folder)):
        plan.notes.append(undeclared_notice(folder))
    is_shut_in = mode != "record" and not request.sandbox_exclusion and channel.sandbox_shuts_gaia_in(place)
    return InstallSummary(
        name, mode, profile, folder, source, request.dry_run, plan.changes, plan.left, plan.notes, is_shut_in
    )


@reads("uninstall")
def uninstall(request: Uninstall, reading: Reading) -> UninstallSummary:
    place = choices.place_named(request.user, request.workspace)
    name = _recorded_channel(place, request.channel)
    channel, folder, backup = choices.CHANNELS[name], _folder_of(place), None
    plan = channel.plan_uninstall(place)
    if not request.dry_run:
        try:
            reading.client.call(RecordUninstall(channel=name, folder=folder))
        except Unavailable as error:  # a broken ledger must not hold a person's host hostage
            reading.client.observer.warn(f"This uninstall is not in the ledger. {error.message}")
        with ExitStack() as held:
            with suppress(Unavailable, OSError):
                held.enter_context(reading.data.lock("install"))
            plan = channel.plan_uninstall(place)
            backup = _back_up(plan, reading) if request.backup else None
            plan.carry_out()
    data = str(reading.data.root)
    return UninstallSummary(name, folder, data, backup, request.dry_run, plan.changes, plan.left)


def _recorded_channel(place: Place, asked: str | None) -> str:
    found = [name for name, channel in choices.CHANNELS.items() if channel.installed_mode(place)]
    name = next(iter(found), None) if asked is None else choices.SPELLINGS.get(asked, asked)
    if name in found:
        return name
    where = f"in {place.folder}" if place.folder else "for every folder"
    if recorded := sorted({*found, *read_manifest(place).channels}):
        raise NotFound(
            f"{f'The channel {asked!r} is not' if asked else 'No channel of this release is'} installed {where}. "
            f"Recorded there: {', '.join(recorded)}.",
            f"Name one that this release has: {', '.join(choices.CHANNELS)}.",
        )
    raise NotFound(
        f"Gaia is not installed {where}.",
        "Name the folder with --workspace, or use --user for an install in every folder.",
    )


def _back_up(plan: Plan, reading: Reading) -> str | None:
    from gaia.tools.install.snapshot import save_snapshot

    try:
        return str(save_snapshot(plan, reading.data.root / "backups"))
    except OSError as error:  # only Gaia's own entries go, so nothing is lost without it
        reading.client.observer.warn(f"No snapshot was saved in {reading.data.root}: {error.strerror}.")
        return None


def _folder_of(place: Place) -> str | None:
    return str(place.folder) if place.folder else None


def _history_folder() -> str:
    usual = default_folders(os.environ)
    return os.path.realpath(next(filter(os.path.isdir, usual), usual[0]))
