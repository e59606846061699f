"""Reads one word of bash: its quotes, variables and substitutions."""

import re
from abc import ABC, abstractmethod

from gaia.tools.gate.shell.syntax import (
    MAX_DEPTH,
    MAX_WORDS,
    Arithmetic,
    Node,
    NotUnderstood,
    Substitution,
    Text,
    TooComplex,
    Variable,
    Word,
)

Piece = Text | Variable | Substitution | Arithmetic

# Runs of characters with no special meaning, in each context.
_BARE = re.compile(r"""[^ \t\n;&|<>()'"\\$`]+""")
_IN_QUOTES = re.compile(r'[^"\\$`]+')
_IN_HEREDOC = re.compile(r"[^\\$`]+")
_IN_BRACES = re.compile(r"""[^{}<>'"\\$`]+|[<>](?!\()""")
_IN_ARITHMETIC = re.compile(r"""[^()\[\]'"\\$`]+""")

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|[0-9@*#?$!-]")
# Indirection, assignment, `@P` and computed subscripts are left out: each can run code or change state.
_BRACED = re.compile(
    r"(#?)([A-Za-z_][A-Za-z0-9_]*|[0-9]+|[@*#?$])(\[(?:[@*]|-?[0-9]+)\])?"
    r"(?:(?=\})|(:?[-+?]|##?|%%?|//?|\^\^?|,,?|:[ 0-9:-]+(?=\})))"
)
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*)`", re.DOTALL)
_ANSI_C = re.compile(r"\$'((?:[^'\\]|\\.)*)'", re.DOTALL)
_ANSI_ESCAPES = dict(zip("ntrabefvE\\'\"", "\n\t\r\a\b\x1b\f\v\x1b\\'\"", strict=True))


class WordReader(ABC):
    """A cursor over the source. The grammar above words is the subclass's."""

    def __init__(self, source: str, depth: int = 0) -> None:
        self.source = source
        self.at = 0
        self.depth = depth
        self._budget = MAX_WORDS

    @abstractmethod
    def enclosed_script(self) -> Node:
        """Reads commands up to and including the closing parenthesis."""

    @abstractmethod
    def whole_script(self) -> Node:
        """Reads commands to the end of the source."""

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise TooComplex(f"it nests more than {MAX_DEPTH} levels deep")

    def spend(self) -> None:
        self._budget -= 1
        if self._budget < 0:
            raise TooComplex(f"it has more than {MAX_WORDS} words")

    def take(self, text: str) -> bool:
        found = self.source.startswith(text, self.at)
        if found:
            self.at += len(text)
        return found

    def scan(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self.source, self.at)
        if found:
            self.at = found.end()
        return found

    def unexpected(self) -> NotUnderstood:
        rest = self.source[self.at : self.at + 20]
        return NotUnderstood(f"unexpected {rest!r}" if rest else "it ends too early")

    def word(self) -> Word:
        """The word at the cursor; empty when an operator, a blank or the end is there."""
        pieces: list[Piece] = []
        while True:
            if found := self.scan(_BARE):
                pieces.append(Text(found[0], False))
            if self.source.startswith(("<(", ">("), self.at):
                self.at += 2
                pieces.append(Substitution(self.enclosed_script(), True, as_file=True))
            elif self.source[self.at : self.at + 1] in " \t\n;&|<>()":
                self.spend()
                return tuple(pieces)
            else:
                self._special(pieces)

    def heredoc_body(self) -> Word:
        """The whole source, as bash expands the body of an unquoted heredoc."""
        pieces: list[Piece] = [Text("", True)]
        self._quoted_run(pieces, _IN_HEREDOC, "")
        return tuple(pieces)

    def arithmetic(self) -> Arithmetic:
        """Reads up to and including the closing `))`."""
        self.descend()
        pieces: list[Piece] = []
        open_parentheses = 0
        while open_parentheses or not self.take("))"):
            self.spend()
            if found := self.scan(_IN_ARITHMETIC):
                pieces.append(Text(found[0], True))
            elif self.take("("):
                open_parentheses += 1
            elif open_parentheses and self.take(")"):
                open_parentheses -= 1
            elif self.source.startswith("$", self.at):
                pieces.append(self._dollar(quoted=True))
            else:
                raise self.unexpected()
        self.depth -= 1
        return Arithmetic(tuple(pieces))

    def _special(self, pieces: list[Piece]) -> None:
        """Reads what a quote, a backslash, a dollar or a backtick starts outside double quotes."""
        self.spend()
        if self.take("'"):
            end = self.source.find("'", self.at)
            if end < 0:
                raise NotUnderstood("a single quote is not closed")
            pieces.append(Text(self.source[self.at : end], True))
            self.at = end + 1
        elif self.take('"') or self.take('$"'):
            pieces.append(Text("", True))
            self._quoted_run(pieces, _IN_QUOTES, '"')
        elif self.take("\\"):
            if not self.take("\n"):
                pieces.append(Text(self.source[self.at : self.at + 1] or "\\", True))
                self.at = min(self.at + 1, len(self.source))
        elif found := self.scan(_ANSI_C):
            pieces.append(
                Text(re.sub(r"(?s)\\(x[0-9a-fA-F]{1,2}|[0-7]{1,3}|.)", _ansi_escape, found[1]), True)
            )
        else:
            pieces.append(self._expansion(quoted=False))

    def _quoted_run(self, pieces: list[Piece], plain: re.Pattern[str], closer: str) -> None:
        while True:
            self.spend()
            if found := self.scan(plain):
                pieces.append(Text(found[0], True))
            if self.source[self.at : self.at + 1] == closer:
                self.at += len(closer)
                return
            if not self.take("\\"):
                pieces.append(self._expansion(quoted=True))
            elif not self.take("\n"):
                escaped = next((char for char in "$`\\" + closer if self.take(char)), "\\")
                pieces.append(Text(escaped, True))

    def _expansion(self, quoted: bool) -> Piece:
        if self.source.startswith("$", self.at):
            return self._dollar(quoted)
        found = self.scan(_BACKTICKS)
        if not found:
            raise self.unexpected()
        if '\\"' in found[1]:
            raise NotUnderstood("an escaped quote in backticks depends on what surrounds them")
        inner = re.sub(r"\\([$`\\])", r"\1", found[1])
        return Substitution(type(self)(inner, self.depth + 1).whole_script(), quoted)

    def _dollar(self, quoted: bool) -> Piece:
        if self.take("$(("):
            return self.arithmetic()
        if self.take("$("):
            return Substitution(self.enclosed_script(), quoted)
        if self.take("${"):
            return self._braced(quoted)
        if self.source.startswith(("$[", "$\\\n"), self.at):
            raise self.unexpected()
        self.at += 1
        found = self.scan(_NAME)
        return Variable(found[0], quoted) if found else Text("$", True)

    def _braced(self, quoted: bool) -> Variable:
        found = self.scan(_BRACED)
        if not found:
            raise self.unexpected()
        self.descend()
        operand: list[Piece] = []
        while not self.take("}"):
            if plain := self.scan(_IN_BRACES):
                operand.append(Text(plain[0], True))
            elif quoted and self.source.startswith(("'", "$'"), self.at):
                # Whether these quote anything depends on the operator and on bash's version.
                raise self.unexpected()
            else:
                self._special(operand)
        self.depth -= 1
        operator = "length" if found[1] else (found[3] or "") + (found[4] or "")
        return Variable(found[2], quoted, operator, tuple(operand))


def _ansi_escape(found: re.Match[str]) -> str:
    code = found[1]
    if code in _ANSI_ESCAPES:
        return _ANSI_ESCAPES[code]
    number = int(code[1:] or "0", 16) if code[0] == "x" else int(code, 8) if code[0] in "01234567" else 0
    if not 0 < number < 256:
        raise NotUnderstood(f"the escape \\{code} is not supported")
    return chr(number)
