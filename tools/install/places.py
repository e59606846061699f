"""Where an install's files lie. Every path that is written or removed comes from here, none from a manifest."""

import os
from pathlib import Path
from typing import NamedTuple


class Place(NamedTuple):
    """One folder, or with None all of a user's folders."""

    folder: Path | None

    @property
    def scope(self) -> str:
        return "folder" if self.folder else "user"

    @property
    def config(self) -> Path:
        if self.folder:
            return self.folder / ".claude"
        return real(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR", "").strip() or "~/.claude"))

    @property
    def settings(self) -> Path:
        return self.config / ("settings.local.json" if self.folder else "settings.json")

    @property
    def outranked_settings(self) -> list[Path]:
        """The other files that apply here, strongest first. A key in `settings` hides the same key in these."""
        return [self.config / "settings.json", USER.settings] if self.folder else []

    @property
    def manifest(self) -> Path:
        return self.config / "gaia-manifest.json"

    @property
    def launcher(self) -> Path:
        return self.config / "gaia-bin" / "gaia"

    @property
    def gitignore(self) -> Path:
        return self.config / ".gitignore"

    @property
    def is_the_users_own(self) -> bool:
        """A folder, such as the home, whose files are those of the install for every folder."""
        return self.folder is not None and (
            real(self.config) == USER.config or real(self.settings) == real(USER.settings)
        )


USER = Place(None)


def real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def path_launcher() -> Path:
    return Path.home() / ".local" / "bin" / "gaia"
