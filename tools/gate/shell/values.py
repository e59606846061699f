"""Expanded words. They are plain strings, in which marks stand for what only a run would show.

The marks travel inside the string, so that no slice, split or join can lose them.
"""

import re

from gaia.tools.gate.shell.syntax import MAX_INLINE, TooComplex

UNKNOWN = "\ufdd0"
"""Some name or number: a file from a glob, a commit, a variable of the person's own environment."""
WILD = UNKNOWN + "\ufdd1"
"""Any text that the command's author may have chosen, an option included."""
SPLIT = WILD + "\ufdd2"
"""Wild text outside quotes, which may become several words."""

MAX_EXPANSIONS = 256
_BRACES = re.compile(r"\{([^{}]*,[^{}]*|-?\d+\.\.-?\d+(?:\.\.\d+)?|[A-Za-z]\.\.[A-Za-z])\}")
_LOOKS_LIKE_OPTION = re.compile(r"(?:^|\s)-\D")


def shown(value: str) -> str:
    """The value for people, without its marks."""
    return re.sub("[\ufdd0-\ufdd2]", "", value) if UNKNOWN in value else value


def bounded(code: str) -> str:
    """Inline code, cut and marked when it is too long for its reader to stay quick."""
    return code if len(code) <= MAX_INLINE else code[:MAX_INLINE] + WILD


def blurred(*values: str) -> str:
    """An unknown value that may be any of these, or be cut from them."""
    risky = any(WILD in value or "[" in value or _LOOKS_LIKE_OPTION.search(value) for value in values)
    return WILD if risky else UNKNOWN


def expand_braces(word: str) -> list[str]:
    if word.count("{") + word.count(",") > 2 * MAX_EXPANSIONS:
        raise TooComplex(f"a word expands to more than {MAX_EXPANSIONS}")
    pending, done = [word], []
    while pending:
        current = pending.pop()
        found = _BRACES.search(current)
        if not found:
            done.append(current)
            continue
        before, after = current[: found.start()], current[found.end() :]
        pending += [before + choice + after for choice in reversed(_choices(found[1]))]
        if len(pending) + len(done) > MAX_EXPANSIONS:
            raise TooComplex(f"a word expands to more than {MAX_EXPANSIONS}")
    return list(dict.fromkeys(done))


def _choices(inside: str) -> list[str]:
    if "," in inside:
        return inside.split(",")
    if not inside[0].isalpha():
        return [UNKNOWN + inside]
    low, high = sorted((ord(inside[0]), ord(inside[-1])))
    return [chr(code) for code in range(low, high + 1)]
