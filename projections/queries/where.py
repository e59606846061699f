"""Build a WHERE clause from optional filters. What a person typed is always a parameter."""

from typing import Self

from gaia.tools.dates import Period
from gaia.tools.paths import absolute


class Where:
    def __init__(self) -> None:
        self._tests = ["1"]
        self.values: list[object] = []

    def __str__(self) -> str:
        return " AND ".join(self._tests)

    def add(self, test: str, *values: object) -> Self:
        """A test is left out when its first value is None."""
        if not values or values[0] is not None:
            self._tests.append(f"({test})")
            self.values += values
        return self

    def during(self, column: str, period: Period) -> Self:
        return self if period == Period() else self.add(f"{column} BETWEEN ? AND ?", period.start, period.end)

    def project(self, name_or_folder: str | None) -> Self:
        """Needs the columns `project` and `folder`."""
        if name_or_folder and ("/" in name_or_folder or name_or_folder in (".", "..", "~")):
            return self.within(str(absolute(name_or_folder)))
        return self.add("project = ? COLLATE NOCASE", name_or_folder)

    def within(self, folder: str | None) -> Self:
        return self if folder is None else self.add("instr(folder || '/', ?) = 1", folder.rstrip("/") + "/")
