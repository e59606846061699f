"""What a script has done to its shell so far, and the expansion of words in that shell."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from gaia.tools.gate.shell.syntax import (
    MAX_LENGTH,
    Arithmetic,
    NotUnderstood,
    Substitution,
    Text,
    TooComplex,
    Variable,
    Word,
)
from gaia.tools.gate.shell.values import SPLIT, UNKNOWN, WILD, blurred, expand_braces

_MAX_FOLDERS = 4
_BREAK = "\ufdd3"
_HIDE_BRACES = str.maketrans("{,}", "\ufdd4\ufdd5\ufdd6")
_SHOW_BRACES = str.maketrans("\ufdd4\ufdd5\ufdd6", "{,}")
_TILDE = re.compile(r"(\w+=)?~([\w.+-]*)(?=/|$)")
# Bash fills these from the command's own text.
_ECHOING = frozenset({"_", "BASH_REMATCH", "BASH_COMMAND", "BASH_EXECUTION_STRING", "OPTARG"})


class State(NamedTuple):
    folders: tuple[str, ...]
    """Where the shell may be: a `cd` that can fail or be skipped leaves several."""
    variables: Mapping[str, str]
    exported: frozenset[str] = frozenset()
    exited: bool = False

    def setting(self, name: str, value: str) -> State:
        return self._replace(variables={**self.variables, name: value})

    def value_of(self, name: str) -> str:
        if name in self.variables:
            return self.variables[name]
        if name == "PWD" and len(self.folders) == 1:
            return self.folders[0]
        return f"{WILD if name in _ECHOING else UNKNOWN}${name}"

    def merged(self, other: State) -> State:
        """What is known when either of the two may be the truth."""
        if other is self or other.exited:
            return self
        if self.exited:
            return other
        folders = tuple(dict.fromkeys(self.folders + other.folders))
        variables = {}
        for name in {*self.variables, *other.variables}:
            mine, theirs = self.value_of(name), other.value_of(name)
            variables[name] = mine if mine == theirs else f"{blurred(mine, theirs)}${name}"
        if len(folders) > _MAX_FOLDERS:
            folders = (folders[0], UNKNOWN)
        return State(folders, variables, self.exported | other.exported)


class Expander:
    """Expands words as bash would. `run` judges a substitution and gives what it prints."""

    def __init__(self, state: State, run: Callable[[Substitution, State], str]) -> None:
        self.state = state
        self._run = run

    def fields(self, word: Word) -> list[str]:
        """The arguments that a word becomes. Globs stay as they are."""
        first = word[0]
        if len(word) == 1 and isinstance(first, Text) and "{" not in first.text and "~" not in first.text:
            return [first.text]
        text = ""
        for piece, value in zip(word, self._values(word), strict=True):
            if not isinstance(piece, Text | Arithmetic) and not piece.quoted:
                value = re.sub(r"[ \t\n]+", _BREAK, value).replace(WILD, SPLIT)
            text += value if isinstance(piece, Text) and not piece.quoted else value.translate(_HIDE_BRACES)
        keeps_empty = any(isinstance(piece, Text) and piece.quoted for piece in word)
        return [
            field.translate(_SHOW_BRACES)
            for choice in expand_braces(text)
            for field in (self._tilde(choice) if _may_hold_tilde(first) else choice).split(_BREAK)
            if field or keeps_empty
        ]

    def text(self, word: Word) -> str:
        """A word where bash does not split: an assignment, a heredoc, a test."""
        text = "".join(self._values(word))
        return self._tilde(text) if word and _may_hold_tilde(word[0]) else text

    def require_number(self, expression: str, seen: frozenset[str] = frozenset()) -> None:
        """Arithmetic evaluates variables as expressions, and a subscript in one runs commands."""
        if WILD in expression or "[" in expression:
            raise NotUnderstood("it does arithmetic on text that could hold a command")
        names = frozenset(re.findall(r"[A-Za-z_]\w*", expression)) - seen
        for name in names:
            self.require_number(self.state.value_of(name), seen | names)

    def _values(self, word: Word) -> list[str]:
        values = []
        for piece in word:
            if isinstance(piece, Text):
                values.append(piece.text)
            elif isinstance(piece, Variable):
                values.append(self._variable(piece))
            elif isinstance(piece, Substitution):
                values.append(self._run(piece, self.state))
            else:
                values.append(self._arithmetic(piece))
        if sum(map(len, values)) > MAX_LENGTH:
            raise TooComplex(f"a word expands to more than {MAX_LENGTH} characters")
        return values

    def _variable(self, variable: Variable) -> str:
        value = self.state.value_of(variable.name)
        if not variable.operator:
            return value
        operand = self.text(variable.operand)
        if variable.operator in (":-", "-", ":?", "?") and value and UNKNOWN not in value:
            return value
        if (variable.name, variable.operator) == ("TMPDIR", ":-") and "TMPDIR" not in self.state.variables:
            return operand
        if variable.operator == "length":
            return f"{UNKNOWN}${{#{variable.name}}}"
        if variable.operator in (":+", "+"):  # It gives the operand or nothing, never the value.
            return blurred(operand) + operand
        # Cutting or replacing can bring a dash from the middle of a value to its front.
        cuts_front = variable.operator[0] in "#/" or variable.operator[-1].isdigit()
        source = value.replace("-", " -") if cuts_front else value
        return f"{blurred(source, operand.replace('/', ' '))}${variable.name}"

    def _arithmetic(self, arithmetic: Arithmetic) -> str:
        expression = "".join(self._values(arithmetic.expression))
        self.require_number(expression)
        if re.search(r"(?<![=!<>])=(?!=)|<<=|>>=|\+\+|--", expression):
            for name in re.findall(r"[A-Za-z_]\w*", expression):
                if name in ("PATH", "IFS", "HOME"):
                    raise NotUnderstood(f"arithmetic may assign to {name}")
                self.state = self.state.setting(name, f"{UNKNOWN}${name}")
        return f"{UNKNOWN}$((…))"

    def _tilde(self, text: str) -> str:
        found = _TILDE.match(text)
        if not found:
            return text
        home = self.state.value_of("HOME")
        named = {"": home, "+": self.state.value_of("PWD"), "-": self.state.value_of("OLDPWD")}
        folder = named.get(found[2]) or os.path.join(os.path.dirname(home), found[2])
        return (found[1] or "") + folder + text[found.end() :]


def _may_hold_tilde(piece: object) -> bool:
    return isinstance(piece, Text) and not piece.quoted and "~" in piece.text
