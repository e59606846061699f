"""The consent gate's classifier: reads pass, changes ask, the irreversible is blocked.

It runs nothing and records nothing. `docs/gate-rules.md` is its manual.
"""

from gaia.tools.gate.advice import rule_text, suggest_prefix
from gaia.tools.gate.catalog import all_rules, is_runner_file
from gaia.tools.gate.judge import judge_command, judge_read, judge_tool, judge_write
from gaia.tools.gate.model import (
    Judgement,
    Part,
    Place,
    Policy,
    Profile,
    Rule,
    RuleFile,
    Tier,
    UserRule,
    Verdict,
)
from gaia.tools.gate.rule_files import read_rule_file, rule_file_paths

__all__ = [
    "Judgement",
    "Part",
    "Place",
    "Policy",
    "Profile",
    "Rule",
    "RuleFile",
    "Tier",
    "UserRule",
    "Verdict",
    "all_rules",
    "is_runner_file",
    "judge_command",
    "judge_read",
    "judge_tool",
    "judge_write",
    "read_rule_file",
    "rule_file_paths",
    "rule_text",
    "suggest_prefix",
]
