"""The built-in rules and what is known of each program, loaded from `rules/*.toml`."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from gaia.tools.gate.model import Rule
from gaia.tools.gate.options import Grammar, Options, read_options
from gaia.tools.gate.patterns import Choice, Pattern

# A dry run of a blocked command passes; otherwise a block comes before a pass, and a pass before a change.
_PRECEDENCE = ("T2", "blocked", "T0", "T1", "T3")


class Program:
    """What the `[program]` tables say of one program. `docs/gate-rules.md` describes each key."""

    def __init__(self, name: str, catalog: "Catalog") -> None:
        self.name = name
        self._catalog = catalog
        self._tables: dict[str, Traits] = {"": Traits(catalog.tables.get(name, []))}
        verbs = catalog.choice("change-verbs")
        lines = sorted(catalog.lines.get(name, []), key=lambda line: _PRECEDENCE.index(line[0].tier))
        self._patterns = [(rule, Pattern(catalog.tokens(line), verbs)) for rule, line in lines]
        self._candidates = [(pattern.subcommands, rule, pattern) for rule, pattern in self._patterns]

    def traits(self, operands: Sequence[str] = ()) -> "Traits":
        """The program's traits, with those of the subcommand that these operands name."""
        for words in (operands[:2], operands[:1]):
            key = " ".join(words)
            if key in self._tables:
                return self._tables[key]
            if tables := self._catalog.tables.get(f"{self.name} {key}"):
                parent = self.traits(words[:-1])
                return self._tables.setdefault(key, Traits(parent.tables + tables))
        return self._tables[""]

    def read(self, words: Sequence[str], stop_after: int | None = None) -> Options:
        if self.traits().options_first:
            stop_after = 0
        return read_options(words, lambda operands: self.traits(operands).grammar, stop_after)

    def match(self, options: Options) -> tuple[Rule, Pattern] | None:
        first = options.operands[0] if options.operands else ""
        for subcommands, rule, pattern in self._candidates:
            possible = subcommands is None or first in subcommands
            if possible and pattern.matches(options, strictly=rule.verdict == "allow" or rule.undoable):
                return rule, pattern
        return None


class Traits:
    def __init__(self, tables: list[dict[str, Any]]) -> None:
        self.tables = tables
        last = {key: value for table in tables for key, value in table.items()}
        self.reads: str = last.get("reads", "")
        self.writes: str = last.get("writes", "")
        self.wraps: int | None = last.get("wraps")
        self.wrapper_rule: str = last.get("wrapper_rule", "")
        self.subcommands: bool = last.get("subcommands", False)
        self.options_first: bool = last.get("options_first", False)
        self.inputs = self._words("inputs")
        self.outputs = self._words("outputs")
        self.chdir = self._words("chdir")
        self.script = self._words("script")
        self.loads = self._words("loads")
        self.unsafe = self._words("unsafe")
        self.runner = self._words("runner")
        valued = {*self.inputs, *self.outputs, *self.chdir, *self.script, *self.loads}
        switches: set[str] = set()
        for table in tables:
            own_valued, own_switches = table.get("valued", "").split(), table.get("switches", "").split()
            valued = valued.union(own_valued).difference(own_switches)
            switches = switches.union(own_switches).difference(own_valued)
        self.grammar = Grammar(
            frozenset(valued),
            frozenset(switches),
            frozenset(self._words("attached")),
            last.get("single_dash", False),
        )

    def _words(self, key: str) -> tuple[str, ...]:
        return tuple(word for table in self.tables for word in table.get(key, "").split())


class Catalog:
    def __init__(self, folder: Path) -> None:
        self.rules: dict[str, Rule] = {}
        self.tables: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self.lines: dict[str, list[tuple[Rule, str]]] = defaultdict(list)
        self._sets: dict[str, str] = {}
        self._choices: dict[str, Choice] = {}
        self._programs: dict[str, Program] = {}
        for path in sorted(folder.glob("*.toml")):
            self._add(tomllib.loads(path.read_text(encoding="utf-8")))

    def _add(self, document: dict[str, Any]) -> None:
        self._sets.update(document.get("sets", {}))
        for names, table in document.get("program", {}).items():
            for name in names.split(", "):
                self.tables[name].append(table)
        for rule_id, table in document.get("rule", {}).items():
            lines, unless = table.pop("match", ""), table.pop("unless", "")
            examples = {key: tuple(table.pop(key, ())) for key in ("examples", "near_misses")}
            rule = self.rules[rule_id] = Rule(id=rule_id, **table | examples)
            # An indented line continues the one before it.
            for line in re.sub(r"\n +", " ", lines).replace("| ", "|").strip().splitlines():
                programs, _, shape = line.partition(" ")
                for name in programs.split("|"):
                    self.lines[name].append((rule, f"{shape} !{unless}" if unless else shape))

    def tokens(self, line: str) -> list[str]:
        """A pattern's words, with each `@name` replaced by that set."""
        return re.sub(r"@([a-z-]+)", lambda found: "|".join(self.words(found[1])), line).split()

    def words(self, name: str) -> list[str]:
        return self._sets[name].split()

    def choice(self, name: str) -> Choice:
        if name not in self._choices:
            self._choices[name] = Choice(self.words(name))
        return self._choices[name]

    def program(self, name: str) -> Program | None:
        if name not in self._programs and (name in self.lines or name in self.tables):
            self._programs[name] = Program(name, self)
        return self._programs.get(name)


@cache
def catalog() -> Catalog:
    return Catalog(Path(__file__).parent / "rules")


def among(name: str) -> Choice:
    """One of the named `[sets]`, to test words against."""
    return catalog().choice(name)


def all_rules() -> tuple[Rule, ...]:
    """Every built-in rule."""
    return tuple(catalog().rules.values())


def is_runner_file(path: Path | str) -> bool:
    """Whether a runner such as make or npm takes the commands that it runs from this file."""
    return Path(path).name in _runner_files()


@cache
def _runner_files() -> Choice:
    tables = (table for tables in catalog().tables.values() for table in tables)
    return Choice({name for table in tables for name in table.get("runner", "").split()})
