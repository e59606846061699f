import pytest

from gaia.tools.gate import Policy, judge_tool, rule_text


@pytest.mark.parametrize(
    ("tool", "arguments", "verdict"),
    [
        ("get_commit", {}, "allow"),
        ("searchJiraIssues", {"query": "delete"}, "allow"),
        ("pull_request_read", {"method": "get_diff"}, "allow"),
        ("query", {"sql": "select 1"}, "allow"),
        ("execute_sql", {"query": "select count(*) from a"}, "allow"),
        ("read_file", {"path": "a.py"}, "allow"),
        ("create_issue", {}, "ask"),
        ("frobnicate", {}, "ask"),
        ("get_or_create_user", {}, "ask"),
        ("mark_all_read", {}, "ask"),
        ("resolve_thread", {}, "ask"),
        ("merge_list", {}, "ask"),
        ("query", {"sql": "delete from a"}, "ask"),
        ("fetch", {"method": "POST"}, "ask"),
        ("search", {"query": "mutation { x }"}, "ask"),
        ("get_output", {"command": "ls"}, "ask"),
        ("query", {"sql": "drop database a"}, "deny"),
        ("read_multiple_files", {"paths": ["a", ".env"]}, "deny"),
        ("write_file", {"path": "~/.gaia/rules.toml"}, "deny"),
        ("run", {"command": "gaia approvals approve P-1"}, "deny"),
        ("delete_repository", {}, "deny"),
    ],
)
def test_a_tool_passes_only_when_its_name_and_input_clearly_read(place, tool, arguments, verdict):
    assert judge_tool(f"mcp__server__{tool}", arguments, place, Policy()).verdict == verdict


def test_a_rule_may_allow_tools_by_glob_but_no_guard(place, rule_file):
    policy = Policy(rules=(rule_file(rule_text("mcp__files__*")),))
    assert judge_tool("mcp__files__write_file", {"path": "a"}, place, policy).verdict == "allow"
    assert judge_tool("mcp__files__write_file", {"path": ".git/config"}, place, policy).verdict == "ask"
    assert judge_tool("mcp__other__write_file", {"path": "a"}, place, policy).verdict == "ask"
