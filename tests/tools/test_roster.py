import os

import pytest

from gaia.tools.roster import AGENTS, Agent, agent_named, roster


def agent_file(folder, name, *lines):
    folder.mkdir(parents=True, exist_ok=True)
    (path := folder / f"{name}.md").write_text("\n".join(("---", f"name: {name}", *lines, "---", "Body.")))
    return path


def test_the_nearest_file_of_a_name_wins_and_new_names_are_added(tmp_path):
    agent_file(tmp_path / "project", "developer", "maxTurns: 5")
    agent_file(tmp_path / "user", "developer", "maxTurns: 6")
    agent_file(tmp_path / "user" / "data", "analyst", "tools: Read, Agent(a, b)", "routing: {surface: data}")
    agents = roster([tmp_path / "project", tmp_path / "missing", tmp_path / "user"])
    assert set(agents) == {*roster(), "analyst"}
    assert (agents["developer"].max_turns, agents["developer"].is_ours) == (5, False)
    assert (agents["analyst"].tools, agents["analyst"].surface) == (("Read", "Agent(a, b)"), "data")


def test_a_link_to_our_file_is_ours(tmp_path):
    (tmp_path / "developer.md").symlink_to(AGENTS / "developer.md")
    assert agent_named("gaia:developer", [tmp_path]).is_ours


def test_the_short_names_stand_for_ours_unless_the_user_has_taken_them(tmp_path):
    agent_file(tmp_path, "planner")
    assert agent_named("verifier", [tmp_path]).name == "gaia-verifier"
    assert agent_named("planner", [tmp_path]).name == "planner" and agent_named("nobody") is None


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\xff\xfe\0",
        b"---\nname: [\n---\n",
        b"---\n- a\n---\n",
        b"---\nname: 7\n---\n",
        b"---\nname: developer\n",
        b"---\nname: developer\nday: 2026-13-45\n---\n",
        b"---\nname: " + b"[" * 600 + b"\n---\n",
    ],
    ids=["empty", "binary", "yaml", "list", "number", "unclosed", "date", "deep"],
)
def test_a_broken_file_is_skipped(tmp_path, content):
    (tmp_path / "developer.md").write_bytes(content)
    os.mkfifo(tmp_path / "pipe.md")
    (tmp_path / "loop.md").symlink_to("loop.md")
    assert roster([tmp_path]) == roster()


def test_a_file_is_read_as_leniently_as_the_host_reads_it(tmp_path):
    text = (
        "\ufeff---\r\nname: a\r\ndescription: Use when: it rains\r\nmaxTurns: many\r\nrouting: 3\r\n---\r\n"
    )
    (tmp_path / "other.md").write_bytes(text.encode())
    assert agent_named("a", [tmp_path]) == Agent("a", "Use when: it rains")


def test_a_file_is_parsed_again_only_when_it_changes(tmp_path):
    agent_file(tmp_path, "a", "tools: Read")
    assert agent_named("a", [tmp_path]) is agent_named("a", [tmp_path])
    agent_file(tmp_path, "a", "tools: Write")
    assert agent_named("a", [tmp_path]).tools == ("Write",)


@pytest.mark.parametrize(
    ("tools", "disallowed", "tool", "expected"),
    [
        ((), (), "Write", True),
        (("Read",), (), "Write", False),
        (("Write",), ("Write",), "Write", False),
        (("Read",), (), "SubagentHandback", True),
        (("Task",), (), "Agent", True),
        (("Agent(gaia:developer, b)",), (), "Agent", True),
        (("Agent(gaia:developer, b)",), (), "Agent(developer)", True),
        (("Agent(gaia:developer, b)",), (), "Agent(c)", False),
        ((), ("Agent(b)",), "Agent", True),
        ((), ("Agent(b)",), "Agent(b)", False),
        (("mcp__notes",), (), "mcp__notes__add", True),
        (("mcp__notes",), (), "mcp__notes2__add", False),
        (("mcp__notes__get*",), (), "mcp__notes__get_one", True),
        ((), ("mcp__*",), "mcp__notes__add", False),
    ],
)
def test_rights_follow_the_hosts_forms(tools, disallowed, tool, expected):
    assert Agent("a", tools=tools, disallowed_tools=disallowed).may_use(tool) is expected
