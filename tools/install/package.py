"""The `package` channel: the plans that wire this Gaia into Claude Code's settings, and take it out.

The manifest is written before the rest and removed after it, and the hooks come last and go first. So wherever a
run is killed, no hook names a file that is missing, and the next run knows what to finish or undo.
"""

from pathlib import Path
from typing import Any

from gaia.tools.errors import Refused
from gaia.tools.install import entries, gitignore, launchers, merge
from gaia.tools.install.manifest import Entry, read_manifest
from gaia.tools.install.places import Place, real
from gaia.tools.install.settings import Settings, check_hooks, parse, read_settings
from gaia.tools.install.status import CHANNEL, hooks_switched_off, mode_of, own_status_line
from gaia.tools.install.steps import Plan

_LAUNCHER = "runs gaia from the agent's shell"
_MANIFEST = "notes what was installed"


def installed_mode(place: Place) -> str:
    """Empty when nothing is installed."""
    hooks = entries.find_hooks(read_settings(place.settings).values)
    return mode_of(hooks) or read_manifest(place).entry(CHANNEL).mode


def plan_install(place: Place, mode: str, data: Path, on_path: bool) -> Plan:
    plan, on_the_path = Plan(), Plan()
    made_folder = plan.make_folder(place.config)
    settings, manifest = read_settings(place.settings), read_manifest(place)
    check_hooks(settings, entries.EVENTS)
    if strays := launchers.strays_beside(place.launcher):
        raise Refused(
            f"{strays[0]} is not Gaia's, and {place.launcher.parent.name} goes on the agent's PATH.",
            "Move it away, then run this again.",
        )
    earlier = manifest.entry(CHANNEL)
    theirs = merge.take_out(settings.text, earlier.blanks)
    hooks, status_line = entries.hooks_for(place, mode, data), _status_line(plan, place, settings)
    text = settings.text if _has(settings, hooks, status_line) else merge.put_in(theirs, hooks, status_line)
    keys = [*(f"hooks.{event}" for event in hooks), *(["statusLine"] if status_line else [])]
    on_path = on_path or launchers.is_on_path_for(place, earlier.on_path)
    entry = Entry(
        mode,
        made_folder=made_folder or earlier.made_folder,
        made_settings=settings.raw is None or earlier.made_settings,
        on_path=on_path and launchers.add_to_path(on_the_path, place),
        blanks=merge.blanks_in(theirs),
        wrote=["gaia-bin/gaia", *(f"{place.settings.name}: {key}" for key in keys)],
    )
    plan.write(place.manifest, manifest.encode_with(CHANNEL, entry), _MANIFEST)
    gitignore.ignore(plan, place, with_settings=entry.made_settings and place.folder is not None)
    plan.make_folder(place.launcher.parent)
    plan.write(place.launcher, launchers.for_agent(data), _LAUNCHER, mode=0o755)
    plan.extend(on_the_path)
    what = f"{len(hooks)} hooks in {mode} mode{', and the status line' if status_line else ''}"
    plan.write(real(place.settings), settings.encode(text), what)
    plan.notes += hooks_switched_off(place, settings.values)
    return plan


def plan_uninstall(place: Place) -> Plan:
    plan, settings, manifest = Plan(), read_settings(place.settings), read_manifest(place)
    entry = manifest.entry(CHANNEL)
    text = merge.take_out(settings.text, entry.blanks)
    if text == settings.text:  # it may still have a draft beside it
        plan.write(real(place.settings), settings.raw, "")
    elif entry.made_settings and not parse(text) and not place.settings.is_symlink():
        plan.write(real(place.settings), None, "held only Gaia's entries")
    else:
        plan.write(real(place.settings), settings.encode(text), "takes out Gaia's entries, and keeps yours")
    if "gaia-bin/gaia" in text:
        plan.leave(place.settings, "a command of yours in it calls gaia-bin/gaia, which is going")
    if launchers.is_on_path_for(place, entry.on_path):
        launchers.remove_from_path(plan, place)
    _remove_launcher(plan, place)
    if (rest := manifest.encode_with(CHANNEL, None)) is None:
        gitignore.stop_ignoring(plan, place)
    else:
        plan.leave(place.manifest, "it lists other channels")
    plan.write(place.manifest, rest, _MANIFEST)
    if entry.made_folder:
        plan.remove_folder(place.config)
    return plan


def _remove_launcher(plan: Plan, place: Place) -> None:
    strays = launchers.strays_beside(place.launcher)
    if place.launcher.parent in strays:
        plan.leave(place.launcher.parent, "it is not the folder that Gaia made")
        return
    if place.launcher not in strays:
        plan.write(place.launcher, None, _LAUNCHER)
    plan.remove_folder(place.launcher.parent)


def _status_line(plan: Plan, place: Place, settings: Settings) -> dict[str, Any] | None:
    command = entries.status_command(place)
    if path := own_status_line(place, settings.values):
        plan.notes.append(
            f"Gaia's status line was not added, so as not to hide yours in {path}. To show both, have your "
            f"command also pass its input to: {command}"
        )
        return None
    return {**settings.values.get("statusLine", {}), "type": "command", "command": command}


def _has(settings: Settings, hooks: dict[str, dict[str, Any]], status_line: dict[str, Any] | None) -> bool:
    """If so the text stays, however the host or the user has laid it out since."""
    found, line = entries.find_hooks(settings.values), settings.values.get("statusLine")
    return (
        len(found) == len(hooks)
        and {hook.event: hook.entry for hook in found if hook.matches_everything} == hooks
        and (line if entries.is_our_status_line(line) else None) == status_line
    )
