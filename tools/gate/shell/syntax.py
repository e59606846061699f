"""The constructs of bash that the gate accepts. Anything else is `NotUnderstood`."""

from __future__ import annotations

from typing import NamedTuple

MAX_LENGTH = 100_000
MAX_DEPTH = 24
MAX_WORDS = 5_000
MAX_COMMANDS = 500
MAX_INLINE = 5_000
"""Characters of SQL, sed, awk or other inline code, past which it is not read."""


class NotUnderstood(Exception):
    """The text is not bash, or uses a construct that is not listed here."""


class TooComplex(NotUnderstood):
    """The text passes one of the limits above."""


class Text(NamedTuple):
    text: str
    quoted: bool


class Variable(NamedTuple):
    """`$name`, or `${name<operator><operand>}`."""

    name: str
    quoted: bool
    operator: str = ""
    operand: Word = ()


class Substitution(NamedTuple):
    """`$(body)` or backticks; with `as_file`, `<(body)` or `>(body)`."""

    body: Node
    quoted: bool
    as_file: bool = False


class Arithmetic(NamedTuple):
    expression: Word


Word = tuple[Text | Variable | Substitution | Arithmetic, ...]

DECLARING = [(Text(name, False),) for name in ("export", "declare", "local", "readonly", "typeset")]
"""The commands whose arguments bash reads as assignments."""


class Redirect:
    """Mutable, because a heredoc's body is read only when its line has ended."""

    __slots__ = ("operator", "target", "text")

    def __init__(self, operator: str, target: Word, text: str) -> None:
        self.operator = operator
        self.target = target
        self.text = text


class Assignment(NamedTuple):
    name: str
    values: tuple[Word, ...]
    whole: bool  # False for an array or `+=`, whose resulting value the text does not show.


class Simple(NamedTuple):
    text: str
    assignments: list[Assignment]
    words: list[Word]
    redirects: list[Redirect]


class Test(NamedTuple):
    """`[[ ... ]]` or `(( ... ))`: words are expanded and nothing is run."""

    text: str
    words: list[Word]


class Pipeline(NamedTuple):
    commands: list[Node]


class Negated(NamedTuple):
    body: Node


class Chain(NamedTuple):
    """Commands joined by `&&` and `||`, each with the operator before it."""

    first: Node
    rest: list[tuple[str, Node]]


class Sequence(NamedTuple):
    commands: list[Node]


class Subshell(NamedTuple):
    """`( body )`, or `body &`: what it does to the shell's state is lost."""

    body: Node


class Branches(NamedTuple):
    """`if` or `case`: after `head`, any of `options` may run, or none."""

    head: Node
    options: list[Node]


class For(NamedTuple):
    name: str
    values: list[Word]
    body: Node


class While(NamedTuple):
    """The condition and the body of `while`, `until` or `for ((...))`, as one repeated node."""

    body: Node


class Function(NamedTuple):
    name: str
    body: Node
    text: str


class Redirected(NamedTuple):
    body: Node
    redirects: list[Redirect]


Node = (
    Simple
    | Test
    | Pipeline
    | Negated
    | Chain
    | Sequence
    | Subshell
    | Branches
    | For
    | While
    | Function
    | Redirected
)
