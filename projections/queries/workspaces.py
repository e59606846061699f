"""Which workspace and project a folder or a name means, and what is known of the project."""

import difflib
import os
import re
import shlex
from collections.abc import Sequence
from typing import Any

import orjson

from gaia.ledger.database import Database
from gaia.tools.errors import NotFound
from gaia.tools.jsontext import storable
from gaia.tools.merging import deep_merge
from gaia.tools.scan.git import Unreadable, read_repository
from gaia.tools.scan.model import Facets, innermost
from gaia.tools.scan.model import Project as Project
from gaia.tools.scan.model import Workspace as Workspace

Sections = dict[str, dict[str, Any]]

ID_PREFIX = "prj-"
_MOST_LISTED = 12


def workspaces(db: Database) -> list[Workspace]:
    return [Workspace(*row) for row in db.execute("SELECT name, path FROM workspaces ORDER BY name")]


def workspace_around(db: Database, folder: str) -> Workspace | None:
    """The innermost one."""
    return innermost(workspaces(db), os.path.realpath(folder))


def workspace_named(db: Database, name: str) -> Workspace:
    declared = workspaces(db)
    for workspace in declared:
        if workspace.name.lower() == name.lower():
            return workspace
    known = f"Declared: {nearest(name, [w.name for w in declared])}." if declared else "None is declared."
    raise NotFound(
        f"There is no workspace {name!r}. {known}", "Declare one with: gaia workspace declare NAME FOLDER"
    )


def undeclared_notice(folder: str) -> str:
    name = re.sub(r"[^\w.-]+", "-", os.path.basename(folder.rstrip("/"))).strip("-._")[:64] or "work"
    return (
        f"{folder} is in no declared workspace. "
        f"A person declares one with: gaia workspace declare {name} {shlex.quote(folder)}"
    )


def projects(db: Database, where: str = "1", *values: object) -> list[Project]:
    rows = db.execute(
        f"""SELECT project_id, name, workspace, group_path, path, remote, languages, frameworks, infrastructure,
                   (SELECT json_group_array(c.path) FROM project_copies c WHERE c.project_id = p.project_id),
                   default_branch, missing, pinned
            FROM projects p WHERE {where} ORDER BY workspace, group_path, name, missing, path, project_id""",
        values,
    )
    return [_project_in(row) for row in rows]


def project_with_id(db: Database, project_id: str) -> Project:
    if found := projects(db, "project_id = ?", project_id):
        return found[0]
    raise NotFound(f"No project has the id {project_id!r}.", "List them with: gaia project list")


def project_around(db: Database, folder: str) -> Project | None:
    """That of the nearest repository, be it a copy or a linked worktree. None if no scan has met that project."""
    path = os.path.realpath(folder)
    while not (project := _project_at(db, path)):
        try:
            repository = read_repository(path)
        except Unreadable:
            return None
        if repository:
            linked = _project_at(db, repository.linked_to) if repository.linked_to else None
            return linked or next(iter(projects(db, "remote = ? AND NOT missing", repository.remote)), None)
        path, name = os.path.split(path)
        if not name:
            return None
    return project


def projects_called(db: Database, name: str) -> list[Project]:
    """By `name`, `workspace/name`, `group/name`, `workspace/group/name`, or the start of an id."""
    name = storable(name).strip().removeprefix("project:").rstrip("/")
    qualifier, _, last = name.rpartition("/")
    found = projects(db, "name = ? COLLATE NOCASE", last)
    if not found and name.startswith(ID_PREFIX):
        return projects(db, "instr(project_id, ?) = 1", name)
    return [
        project
        for project in found
        if qualifier.lower()
        in ("", *(each.lower() for each in (project.workspace, project.group or "")), _home_of(project))
    ]


def project_named(db: Database, name: str, near: str | None = None) -> Project:
    """Of several that bear the name, it is the one in the workspace around the folder `near`."""
    found = projects_called(db, name)
    here = workspace_around(db, near) if near and len(found) > 1 else None
    found = [each for each in found if each.full_name == name] or found
    found = [each for each in found if not each.missing] or found
    found = [each for each in found if here and each.workspace == here.name] or found
    return the_only(db, name, found)


def the_only(db: Database, name: str, found: Sequence[Project], fix: str = "Name one in full.") -> Project:
    if len(found) == 1:
        return found[0]
    if found:
        names = [each.full_name for each in found]
        labels = [each.project_id if names.count(each.full_name) > 1 else each.full_name for each in found]
        raise NotFound(f"{name!r} names several projects: {nearest(name, labels)}.", fix)
    if known := projects(db):
        raise NotFound(
            f"There is no project {name!r}. Known: {nearest(name, [each.full_name for each in known])}.",
            "Name one of these, or find new ones with: gaia scan --workspace NAME",
        )
    raise NotFound(
        f"There is no project {name!r}, and no scan has found any.",
        "Find them with: gaia scan --workspace NAME",
    )


def nearest(word: str, names: Sequence[str]) -> str:
    """Candidates for a message, the likeliest first."""

    def likeness(name: str) -> float:
        ends = (each.rpartition("/")[2][:100].lower() for each in (word, name))
        return difflib.SequenceMatcher(None, next(ends), next(ends)).ratio()

    listed = ", ".join(sorted(names, key=likeness, reverse=True)[:_MOST_LISTED])
    return f"{listed} and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else listed


def context_of(db: Database, project_id: str) -> Sections:
    """What was written lies over what scans found. The two are stored apart, so a scan overwrites nothing."""
    found = projects(db, "project_id = ?", project_id)
    return deep_merge(_scanned(found[0]), written_context(db, project_id)) if found else {}


def written_context(db: Database, project_id: str) -> Sections:
    rows = db.execute(
        "SELECT section, payload FROM project_context WHERE project_id = ? AND payload != '{}' ORDER BY section",
        (project_id,),
    )
    return {section: orjson.loads(payload) for section, payload in rows}


def _scanned(project: Project) -> Sections:
    facets = project.facets
    sections: Sections = {
        "project_identity": {
            "name": project.name,
            "workspace": project.workspace,
            "group": project.group,
            "path": project.path,
        },
        "stack": {"languages": [*facets.languages], "frameworks": [*facets.frameworks]},
        "git": {"remote": project.remote, "default_branch": facets.default_branch},
        "infrastructure": {"tools": [*facets.infrastructure]},
    }
    return {
        name: known
        for name, section in sections.items()
        if (known := {key: value for key, value in section.items() if value})
    }


def _project_at(db: Database, path: str) -> Project | None:
    found = projects(
        db,
        """project_id IN (SELECT project_id FROM projects WHERE path = ?1 AND NOT missing
                          UNION SELECT project_id FROM project_copies WHERE path = ?1)""",
        storable(path),
    )
    return found[0] if found else None


def _project_in(row: Sequence[Any]) -> Project:
    project_id, name, workspace, group, path, remote, *lists, branch, missing, pinned = row
    languages, frameworks, tools, copies = (tuple(sorted(orjson.loads(each))) for each in lists)
    facets = Facets(languages, frameworks, tools, branch)
    return Project(
        project_id, name, workspace, group, path, remote, facets, copies, bool(missing), bool(pinned)
    )


def _home_of(project: Project) -> str:
    return project.full_name.rpartition("/")[0].lower()
