"""Turns a part that a person keeps approving into the narrowest rule that would allow it."""

import json
import re
from collections.abc import Sequence

from gaia.tools.gate.catalog import among, catalog
from gaia.tools.gate.model import Part, Verdict


def suggest_prefix(part: Part) -> tuple[str, ...] | None:
    """The program and its subcommands, or None when allowing those would allow too much."""
    if not part.grantable or not part.argv or part.rule in among("too-broad-to-suggest"):
        return None
    name, *words = part.argv
    program = catalog().program(name.rpartition("/")[2])
    match = program.match(part.options) if program else None
    if program is None or match is None or match[0].id != part.rule:
        return None
    count = match[1].named_operands(part.options)
    # `git commit`, never all of git; `npm run build`, never every script.
    count = max(count, 1 if program.traits().subcommands or program.traits().runner else 0)
    if part.rule == "run-task":
        count = len(part.options.operands) - len(part.options.forwarded)
    verbs = tuple(words[:count])
    plain = verbs == part.options.operands[:count] and all(
        re.fullmatch(r"[\w:./@-]+", verb) for verb in verbs
    )
    alone = not verbs and part.rule not in among("narrow-without-subcommand")
    return (name, *verbs) if plain and not alone else None


def rule_text(prefix: Sequence[str] | str, verdict: Verdict = "allow", reason: str = "") -> str:
    """A rule to paste into a rule file, for a command prefix or for the name of an MCP tool."""
    words = prefix.split() if isinstance(prefix, str) else list(prefix)
    slug = re.sub(r"[^a-z0-9]+", "-", " ".join([verdict, *words]).lower()).strip("-")
    subject = "tool" if words[0].startswith("mcp__") else "command"
    fields = {"id": slug, "verdict": verdict, subject: " ".join(words), "reason": reason}
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items() if value]
    return "[[rule]]\n" + "".join(lines)
