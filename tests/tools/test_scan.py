import os
import shutil
import tempfile
from pathlib import Path

import pytest

from gaia.tools.scan.model import Facets, Project, Skipped
from gaia.tools.scan.remotes import normalise
from gaia.tools.scan.walk import has_left, walk
from support.repositories import git, linked_worktree, repository


def found_in(root):
    return [os.path.relpath(clone.path, root) for clone in walk(str(root)).clones]


@pytest.mark.parametrize(
    ("url", "remote"),
    [
        ("git@github.com:Acme/Shop.git", "github.com/acme/shop"),
        ("https://GitHub.com/acme/shop/", "github.com/acme/shop"),
        ("ssh://git@ssh.github.com:443/acme/shop.git", "github.com/acme/shop"),
        ("https://ada:hunter2@git.example:8443/Team/shop.git", "git.example/Team/shop"),
        ("https://ada:hun/t@er#2@git.example/shop", "git.example/shop"),
        ("https://hunter2@git.example/shop?private_token=hunter2", "git.example/shop"),
        ("hg::https://ada:hunter2@git.example/shop", "git.example/shop"),
        ("git.example:shop.git", "git.example/shop"),
        ("git@ssh.dev.azure.com:v3/acme/web/shop", "dev.azure.com/acme/web/shop"),
        ("https://acme@dev.azure.com/acme/web/_git/shop", "dev.azure.com/acme/web/shop"),
        ("../shop.git", "/code/shop.git"),
        ("file:///code/shop.git", "/code/shop.git"),
        ("", None),
    ],
)
def test_a_remote_has_one_spelling_with_no_credentials(url, remote):
    assert normalise(url, "/code/clone") == remote


def test_the_remote_is_the_first_url_of_origin(tmp_path):
    shop = repository(tmp_path / "shop")
    git(shop, "remote", "add", "upstream", "https://git.example/upstream")
    git(shop, "remote", "add", "origin", "https://ada:a;b@git.example/shop")
    git(shop, "remote", "set-url", "--add", "origin", "https://git.example/mirror")
    git(shop, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    [clone] = walk(str(tmp_path)).clones
    assert (clone.remote, clone.facets.default_branch) == ("git.example/shop", "trunk")


def test_dot_folders_and_repositories_are_entered_but_tool_folders_and_worktrees_are_not(tmp_path):
    for name in (
        ".",
        ".config/dots",
        "shop",
        "shop/vendor/lib",
        "shop/node_modules/pad",
        ".claude/x",
        ".venv/x",
    ):
        repository(tmp_path / name)
    linked_worktree(tmp_path / "shop", tmp_path / "shop-fix")
    (tmp_path / "apart").mkdir()
    git(tmp_path / "apart", "init", "--separate-git-dir", tmp_path / "apart.git")
    assert found_in(tmp_path) == [".", ".config/dots", "apart", "shop", "shop/vendor/lib"]


def test_facets_come_from_a_repositorys_own_files(tmp_path):
    files = {
        "api/pyproject.toml": '[project]\ndescription = "Not flask at all"\ndependencies = ["FastAPI>=0.1"]',
        "web/package.json": '{"name": "vue", "dependencies": {"react": "^19.0.0"}}',
        "web/app.tsx": "",
        "infra/main.tf": "",
        "deploy/web.yaml": "apiVersion: apps/v1\nkind: Deployment",
        "Dockerfile.dev": "",
        ".github/workflows/ci.yml": "",
        "vendor/lib.rb": "",
    }
    repository(repository(tmp_path, files=files) / "inner", files={"main.go": ""})
    assert [clone.facets for clone in walk(str(tmp_path)).clones] == [
        Facets(
            ("javascript", "python", "typescript"),
            ("fastapi", "react"),
            ("docker", "github-actions", "kubernetes", "terraform"),
        ),
        Facets(("go",)),
    ]


def test_loops_pipes_and_broken_repositories_do_not_stop_a_walk(tmp_path):
    good = repository(tmp_path / "good")
    (good / "up").symlink_to(tmp_path)
    (good / "package.json").symlink_to(good / "package.json")
    os.mkfifo(good / "pyproject.toml")
    (tmp_path / "empty/.git").mkdir(parents=True)
    (repository(tmp_path / "garbled") / ".git/config").write_bytes(b"\xff\x00\xfe")
    linked_worktree(repository(tmp_path / "deleted"), tmp_path / "orphan")
    shutil.rmtree(tmp_path / "deleted")
    (tmp_path / "pipe").mkdir()
    os.mkfifo(tmp_path / "pipe/.git")
    assert found_in(tmp_path) == ["good"]
    skipped = [os.path.basename(each.path) for each in walk(str(tmp_path)).skipped]
    assert skipped == ["empty", "garbled", "orphan", "pipe"]


def test_an_unreadable_folder_is_skipped_and_its_project_has_not_left():
    me, nobody = os.geteuid(), 65534
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to other users
        root = Path(name).resolve()
        shop = str(repository(root / "locked/shop"))
        root.chmod(0o755)
        (root / "locked").chmod(0)
        os.seteuid(me or nobody)  # root can read anything
        try:
            skipped = walk(str(root)).skipped
            is_gone = has_left(Project("prj-1", "shop", "code", "locked", shop, None), shop)
        finally:
            os.seteuid(me)
    assert skipped == [Skipped(str(root / "locked"), "it cannot be read: Permission denied")]
    assert not is_gone
