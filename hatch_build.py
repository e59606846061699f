"""Give an editable install a folder named `gaia`, because mypy finds a package only by its folder's name."""

import shutil
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class EditableView(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            return
        view = Path(self.root, ".editable", "gaia")
        shutil.rmtree(view, ignore_errors=True)
        view.mkdir(parents=True)
        for name in self.build_config.target_config["only-include"]:
            (view / name).symlink_to(Path("..", "..", name))
