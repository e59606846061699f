"""The pattern language of the built-in rules. One line describes one shape of command:

    git stash list|show !--output $

The first word lists programs. Each later word, where `a|b` is a choice, `*` a glob and `^a` an exception, is:

    word      the next operand              +flag     this option is on; `+flag=a,b` with one of these values
    word...   every remaining operand       !flag     this option is absent; `!flag=a,b` with these values
    ...       any groups before the verb    only:flag no option but these
    $         no further operand            ~word     some operand; `!~word` no operand
"""

import re
from collections.abc import Callable, Iterable
from fnmatch import translate

from gaia.tools.gate.options import Options
from gaia.tools.gate.shell.values import UNKNOWN

_ON = (None, "true", "1", "client", "server")


class Choice:
    """A set of words and globs. Its regular expressions are compiled on first use, to keep start-up short."""

    def __init__(self, words: Iterable[str]) -> None:
        words = list(words)
        self.exact = frozenset(word for word in words if "*" not in word and word[0] != "^")
        self.globs = [word for word in words if "*" in word and word[0] != "^"]
        self._exceptions = [word[1:] for word in words if word[0] == "^"]
        self._match: Callable[[str], object] | None = None

    def __contains__(self, word: str) -> bool:
        if word in self.exact or (self.globs == ["*"] and not self._exceptions):
            return True
        if not self.globs:
            return False
        if self._match is None:
            unless = "|".join(map(translate, self._exceptions)) or "(?!)"
            self._match = re.compile(f"(?!{unless})(?:{'|'.join(map(translate, self.globs))})").match
        return bool(self._match(word))


class _FlagTest:
    def __init__(self, token: str) -> None:
        names, _, values = token.partition("=")
        self.names = Choice(names.split("|"))
        self.values = Choice(re.split("[,|]", values)) if values else None

    def is_on(self, options: Options) -> bool:
        given = [flag for flag in options.flags if flag.name in self.names]
        negated = [flag.name.replace("--no-", "--") for flag in options.flags if flag not in given]
        if not given or any(name in self.names for name in negated):
            return False
        if self.values is None:
            return all(
                flag.value in _ON or (flag.known and flag.value not in ("false", "none")) for flag in given
            )
        return all(item in self.values for flag in given for item in (flag.value or UNKNOWN).split(","))

    def may_be_on(self, options: Options) -> bool:
        if self.values is not None:
            return any(
                value in self.values or UNKNOWN in value for value in options.values(*self.names.exact)
            )
        # A runner hands what follows `--` to its tool, which reads it as options.
        names = [flag.name for flag in options.flags] + [word.partition("=")[0] for word in options.forwarded]
        return any(name in self.names for name in names) or options.may_have(*self.names.exact)


class Pattern:
    def __init__(self, tokens: Iterable[str], verbs: Choice) -> None:
        self._verbs = verbs
        self._steps: list[Choice | None] = []
        self._rest: Choice | None = None
        self._required: list[_FlagTest] = []
        self._forbidden: list[_FlagTest] = []
        self._only: Choice | None = None
        self._anywhere: list[tuple[Choice, bool]] = []
        for token in tokens:
            self._add(token)
        # A final `*` names no verb, so it does not matter which word fills it.
        self._free_steps = sum(step is not None and step.globs == ["*"] for step in self._steps[-1:])
        self.depends_on_options = bool(self._required or self._forbidden or self._only or self._rest)

    def _add(self, token: str) -> None:
        if token.startswith(("~", "!~")):
            self._anywhere.append((Choice(token.lstrip("!~").split("|")), token[0] == "~"))
        elif token[0] in "+!":
            (self._required if token[0] == "+" else self._forbidden).append(_FlagTest(token[1:]))
        elif token.startswith("only:"):
            self._only = Choice(filter(None, token.removeprefix("only:").split("|")))
        elif token == "...":
            self._steps.append(None)
        elif token == "$":
            self._rest = Choice(())
        elif token.endswith("..."):
            self._rest = Choice(token.removesuffix("...").split("|"))
        else:
            self._steps.append(Choice(token.split("|")))

    @property
    def subcommands(self) -> frozenset[str] | None:
        """The first operands that can match, when they can be listed."""
        first = self._steps[0] if self._steps else None
        return first.exact if first and not first.globs else None

    def matches(self, options: Options, strictly: bool) -> bool:
        """A pattern that lets a command pass is matched `strictly`: no doubt about which word is the verb."""
        used = self._match_steps(options.operands)
        if used is None or (strictly and used - self._free_steps > options.certain):
            return False
        if self._rest is not None and not all(word in self._rest for word in options.operands[used:]):
            return False
        if self._only is not None and not all(flag.name in self._only for flag in options.flags):
            return False
        return (
            all(test.is_on(options) for test in self._required)
            and not any(test.may_be_on(options) for test in self._forbidden)
            and all(any(w in choice for w in options.operands) == wanted for choice, wanted in self._anywhere)
        )

    def named_operands(self, options: Options) -> int:
        """How many operands of a matching command the pattern spells out."""
        return self._match_steps(options.operands) or 0

    def _match_steps(self, operands: tuple[str, ...]) -> int | None:
        at, skipping = 0, False
        for step in self._steps:
            if step is None:
                skipping = True
                continue
            while skipping and at < len(operands) and operands[at] not in step:
                if operands[at] in self._verbs or UNKNOWN in operands[at]:
                    return None
                at += 1
            if at == len(operands) or operands[at] not in step:
                return None
            at, skipping = at + 1, False
        return at
