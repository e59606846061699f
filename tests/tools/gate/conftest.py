import pytest

from gaia.tools.gate import Place, Policy, judge_command, read_rule_file


@pytest.fixture
def place(tmp_path):
    """A git project on a feature branch, beside a home. Both lie in a scratch folder."""
    project, home = tmp_path / "work" / "shop", tmp_path / "home"
    for folder in (project / ".git", project / "src", home / ".gaia"):
        folder.mkdir(parents=True)
    (project / ".git" / "HEAD").write_text("ref: refs/heads/feature/cart\n")
    return Place.around(project, home, home / ".gaia")


@pytest.fixture
def judge(place):
    """Judges a command. The commands in these tests are only ever text."""
    return lambda command, policy=None: judge_command(command, place, policy or Policy())


@pytest.fixture
def rule_file(tmp_path):
    def write(text, trusted=True, kind="user"):
        path = tmp_path / f"{kind}.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_rule_file(path, trusted, kind)

    return write
