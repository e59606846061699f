"""Reads a command's arguments as its program does: clusters, attached values, `--`, subcommands."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from gaia.tools.gate.shell.values import SPLIT, UNKNOWN, WILD


class Grammar(NamedTuple):
    """How one program, or one of its subcommands, reads options."""

    valued: frozenset[str] = frozenset()
    switches: frozenset[str] = frozenset()
    attached: frozenset[str] = frozenset()
    """Options whose value, if any, is in the same word: `-j4`, `-i.bak`."""
    single_dash: bool = False
    """`-name` is one option, not a cluster, and `--name` means the same."""


class Flag(NamedTuple):
    name: str
    value: str | None
    known: bool


class Options(NamedTuple):
    flags: tuple[Flag, ...]
    operands: tuple[str, ...]
    certain: int
    """How many operands precede the first unknown option, whose value the next one might be."""
    forwarded: tuple[str, ...] = ()
    """The words after `--`. They are among the operands too."""
    wild: bool = False
    """An expansion could add options that the text does not show."""

    def has(self, *names: str) -> bool:
        return any(flag.name in names for flag in self.flags)

    def may_have(self, *names: str) -> bool:
        """Like `has`, counting abbreviations, which getopt, argparse and git all accept."""
        return any(_may_mean(flag, names) for flag in self.flags)

    def values(self, *names: str) -> list[str]:
        return [flag.value for flag in self.flags if flag.value is not None and _may_mean(flag, names)]


NO_OPTIONS = Options((), (), 0)


def _may_mean(flag: Flag, names: Collection[str]) -> bool:
    if flag.name in names:
        return True
    return not flag.known and flag.name.startswith("--") and any(name.startswith(flag.name) for name in names)


def read_options(
    words: Sequence[str], grammar_after: Callable[[Sequence[str]], Grammar], stop_after: int | None = None
) -> Options:
    """With `stop_after`, everything from that operand on is an operand: it is a wrapper's command."""
    flags: list[Flag] = []
    operands: list[str] = []
    forwarded: Sequence[str] = ()
    certain = len(words)
    wild = any(SPLIT in word for word in words)
    grammar = grammar_after(operands)
    at = 0
    while at < len(words):
        word = words[at]
        at += 1
        if word == "--":
            forwarded = words[at:]
            operands += forwarded
            break
        if len(word) < 2 or word[0] != "-":
            if len(operands) == stop_after:
                operands += words[at - 1 :]
                break
            wild = wild or word.startswith(WILD)
            operands.append(word)
            if len(operands) <= 2:
                grammar = grammar_after(operands)
            continue
        for flag in _flags_in(word, grammar):
            if flag.value is None and flag.name in grammar.valued and at < len(words):
                flag = Flag(flag.name, words[at], True)
                at += 1
            elif flag.value is None and not flag.known:
                certain = min(certain, len(operands))
            wild = wild or UNKNOWN in flag.name
            flags.append(flag)
    return Options(tuple(flags), tuple(operands), certain, tuple(forwarded), wild)


def _flags_in(word: str, grammar: Grammar) -> list[Flag]:
    name, equals, value = word.partition("=")
    if grammar.single_dash:
        name = "-" + name.lstrip("-")
    known = name in grammar.valued or name in grammar.switches
    if known or grammar.single_dash or word.startswith("--"):
        return [Flag(name, value if equals else None, known)]
    flags: list[Flag] = []
    for at in range(1, len(word)):
        name, rest = "-" + word[at], word[at + 1 :]
        if name in grammar.valued or name in grammar.attached or rest.startswith("="):
            return [*flags, Flag(name, rest.removeprefix("=") or None, True)]
        flags.append(Flag(name, None, name in grammar.switches or word[at].isdigit()))
    return flags
