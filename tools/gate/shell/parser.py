"""Bash's grammar above words, by recursive descent. It accepts the listed constructs and refuses the rest."""

import re

from gaia.tools.gate.shell.syntax import (
    DECLARING,
    MAX_LENGTH,
    Assignment,
    Branches,
    Chain,
    For,
    Function,
    Negated,
    Node,
    NotUnderstood,
    Pipeline,
    Redirect,
    Redirected,
    Sequence,
    Simple,
    Subshell,
    Test,
    Text,
    TooComplex,
    Variable,
    While,
    Word,
)
from gaia.tools.gate.shell.words import WordReader

_BLANKS = re.compile(r"(?:[ \t]+|\\\n)*(?:#[^\n]*)?")
_KEYWORD = re.compile(
    r"(?:if|then|elif|else|fi|for|while|until|do|done|case|esac|in|function|select|coproc|time|[{}!]|\[\[|\]\])"
    r"(?![^ \t\n;&|<>()])"
)
_CLOSERS = frozenset({"then", "elif", "else", "fi", "do", "done", "esac", "}"})
_REDIRECT = re.compile(r"&>>?|[0-9]*(<<<|<<-?|<>|<&|>&|>>|>\||[<>](?!\())")
# `{name}>` assigns to a variable. The others put a file that is being read behind `/dev/stdout`.
_UNUSUAL_REDIRECT = re.compile(r"\{[A-Za-z_][^\s{},]*\}[<>]|0*[12]<|[12]?>&[ \t]*0")
_ASSIGNMENT = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)(\+?)=")
_ARRAY = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)=(?=\()")
_FUNCTION = re.compile(r"([\w:.-]+)[ \t]*\([ \t]*\)")
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_TEST_OPERATOR = re.compile(r"&&|\|\|?|[()]|[<>](?!\()")
_CASE_END = re.compile(r";;&?|;&")


def parse(source: str, depth: int = 0) -> tuple[Node, NotUnderstood | None]:
    """The commands read, and what stopped the reading. Bash too runs the lines before a syntax error."""
    commands: list[Node] = []
    try:
        if len(source) > MAX_LENGTH:
            raise TooComplex(f"it is longer than {MAX_LENGTH} characters")
        if "\0" in source:
            raise NotUnderstood("it holds a NUL character")
        _Parser(source, depth).read_all(commands)
    except NotUnderstood as problem:
        return Sequence(commands), problem
    return Sequence(commands), None


class _Parser(WordReader):
    def __init__(self, source: str, depth: int = 0) -> None:
        super().__init__(source, depth)
        self._heredocs: list[Redirect] = []

    def read_all(self, commands: list[Node]) -> None:
        self._sequence(commands)
        if self.at < len(self.source) or self._heredocs:
            raise self.unexpected()

    def whole_script(self) -> Node:
        commands: list[Node] = []
        self.read_all(commands)
        return Sequence(commands)

    def enclosed_script(self) -> Node:
        outer, self._heredocs = self._heredocs, []
        body = self._sequence([])
        if self._heredocs or not self.take(")"):
            raise self.unexpected()
        self._heredocs = outer
        return body

    def _sequence(self, commands: list[Node]) -> Node:
        self.descend()
        while True:
            self._skip_lines()
            ahead = self.source[self.at : self.at + 1]
            if ahead in ");" or self._keyword() in _CLOSERS:
                break
            command = self._chain()
            if self.take("&"):
                commands.append(Subshell(command))
                continue
            commands.append(command)
            if _CASE_END.match(self.source, self.at):
                break
            if not self.take(";") and not self.source.startswith("\n", self.at):
                break
        self.depth -= 1
        return Sequence(commands)

    def _chain(self) -> Node:
        first = self._pipeline()
        rest = []
        while (operator := self.source[self.at : self.at + 2]) in ("&&", "||"):
            self.at += 2
            self._skip_lines()
            rest.append((operator, self._pipeline()))
        return Chain(first, rest) if rest else first

    def _pipeline(self) -> Node:
        negated = False
        while (keyword := self._keyword()) in ("!", "time"):
            self._accept(keyword)
            negated ^= keyword == "!"
            if keyword == "time" and self.take("-p "):
                self.scan(_BLANKS)
        commands = [self._command()]
        while not self.source.startswith("||", self.at) and (self.take("|&") or self.take("|")):
            self._skip_lines()
            commands.append(self._command())
        node = Pipeline(commands) if len(commands) > 1 else commands[0]
        return Negated(node) if negated else node

    def _command(self) -> Node:
        body = self._compound()
        if body is None:
            return self._simple()
        redirects = []
        while self.scan(_BLANKS) and (redirect := self._redirect()):
            redirects.append(redirect)
        return Redirected(body, redirects) if redirects else body

    def _compound(self) -> Node | None:
        start = self.at
        if self.take("(("):
            expression = self.arithmetic()
            return Test(self.source[start : self.at], [(expression,)])
        if self.take("("):
            body = self._sequence([])
            if not self.take(")"):
                raise self.unexpected()
            return Subshell(body)
        if found := self.scan(_FUNCTION):
            return self._function(found[1], start)
        keyword = self._keyword()
        if keyword in ("", "time"):
            return None
        self._accept(keyword)
        match keyword:
            case "{":
                return self._until("}")
            case "if":
                return self._if()
            case "while" | "until":
                return While(Sequence([self._until("do"), self._until("done")]))
            case "for":
                return self._for()
            case "case":
                return self._case()
            case "[[":
                return self._test(start)
            case "function" if found := self.scan(_FUNCTION) or self.scan(_IDENTIFIER):
                return self._function(found[0].rstrip("() \t"), start)
        raise NotUnderstood(f"`{keyword}` is not supported here")

    def _function(self, name: str, start: int) -> Node:
        self.descend()
        self._skip_lines()
        body = self._command()
        self.depth -= 1
        return Function(name, body, self.source[start : self.at].rstrip())

    def _if(self) -> Node:
        head = self._until("then")
        options = [self._sequence([])]
        while self._accept("elif"):
            options += [self._until("then"), self._sequence([])]
        if self._accept("else"):
            options.append(self._sequence([]))
        self._expect("fi")
        return Branches(head, options)

    def _for(self) -> Node:
        start = self.at
        if self.take("(("):
            header = (self.arithmetic(),)
            return While(Sequence([Test(self.source[start : self.at], [header]), self._loop_body()]))
        name = self.scan(_IDENTIFIER)
        if not name:
            raise self.unexpected()
        self._skip_lines()
        values: list[Word] = self._words() if self._accept("in") else [(Variable("@", True),)]
        return For(name[0], values, self._loop_body())

    def _loop_body(self) -> Node:
        self.scan(_BLANKS)
        self.take(";")
        self._skip_lines()
        self._expect("do")
        return self._until("done")

    def _case(self) -> Node:
        words = [self.word()]
        self._skip_lines()
        self._expect("in")
        options = []
        self._skip_lines()
        while not self._accept("esac"):
            self.take("(")
            words += self._words()
            while self.take("|"):
                words += self._words()
            if not self.take(")"):
                raise self.unexpected()
            options.append(self._sequence([]))
            if not self.scan(_CASE_END) and self._keyword() != "esac":
                raise self.unexpected()
            self._skip_lines()
        return Branches(Test("case", words), options)

    def _test(self, start: int) -> Node:
        words = []
        while not self._accept("]]"):
            if word := self.word():
                words.append(word)
            elif not self.scan(_TEST_OPERATOR):
                raise self.unexpected()
            if self.source.startswith("#", self.at):  # Inside a regular expression it starts no comment.
                raise self.unexpected()
            self._skip_lines()
        return Test(self.source[start : self.at].rstrip(), words)

    def _simple(self) -> Node:
        start = end = self.at
        assignments: list[Assignment] = []
        words: list[Word] = []
        redirects: list[Redirect] = []
        while True:
            if redirect := self._redirect():
                redirects.append(redirect)
            elif not words and (found := self.scan(_ASSIGNMENT)):
                assignments.append(self._assignment(found[1], appends=bool(found[2])))
            elif words and words[0] in DECLARING and (found := self.scan(_ARRAY)):
                assignments.append(self._assignment(found[1], appends=False))
                words.append((Text(found[1], False),))
            elif word := self.word():
                words.append(word)
            else:
                break
            end = self.at
            self.scan(_BLANKS)
        if end == start:
            raise self.unexpected()
        return Simple(self.source[start:end], assignments, words, redirects)

    def _assignment(self, name: str, appends: bool) -> Assignment:
        if not self.take("("):
            return Assignment(name, (self.word(),), whole=not appends)
        values: list[Word] = []
        while not self.take(")"):
            self._skip_lines()
            line = self._words()
            if not line and not self.source.startswith(")", self.at):
                raise self.unexpected()
            values += line
        if any(isinstance(first, Text) and first.text.startswith("[") for first, *_ in values):
            raise NotUnderstood("an array subscript can run code")
        return Assignment(name, tuple(values), whole=False)

    def _words(self) -> list[Word]:
        words = []
        while self.scan(_BLANKS) and (word := self.word()):
            words.append(word)
        return words

    def _redirect(self) -> Redirect | None:
        if _UNUSUAL_REDIRECT.match(self.source, self.at):
            raise self.unexpected()
        found = self.scan(_REDIRECT)
        if not found:
            return None
        self.scan(_BLANKS)
        target = self.word()
        if not target:
            raise self.unexpected()
        redirect = Redirect(found[1] or found[0], target, self.source[found.start() : self.at])
        if redirect.operator in ("<<", "<<-"):
            self._heredocs.append(redirect)
        return redirect

    def _read_heredoc(self, redirect: Redirect) -> None:
        marker = [piece for piece in redirect.target if isinstance(piece, Text)]
        if len(marker) < len(redirect.target) or "$" in redirect.text:
            raise NotUnderstood("a heredoc's delimiter must be plain text")
        delimiter = "".join(piece.text for piece in marker)
        literal = any(piece.quoted for piece in marker)
        lines = []
        while True:
            line = self._heredoc_line(joins=not literal)
            if redirect.operator == "<<-":
                line = line.lstrip("\t")
            if line == delimiter:
                break
            if line.startswith(delimiter) and ")" in line:  # Inside `$(...)`, bash ends the heredoc here.
                raise NotUnderstood("a heredoc's delimiter must stand alone on its line")
            lines.append(line + "\n")
        body = "".join(lines)
        redirect.target = (Text(body, True),) if literal else _Parser(body, self.depth + 1).heredoc_body()

    def _heredoc_line(self, joins: bool) -> str:
        joined: list[str] = []
        while self.at < len(self.source):
            end = self.source.find("\n", self.at)
            line = self.source[self.at : end] if end >= 0 else self.source[self.at :]
            self.at = end + 1 if end >= 0 else len(self.source)
            if not joins or (len(line) - len(line.rstrip("\\"))) % 2 == 0:
                return "".join([*joined, line])
            joined.append(line[:-1])
        raise NotUnderstood("a heredoc is not closed")

    def _skip_lines(self) -> None:
        while self.scan(_BLANKS) and self.take("\n"):
            while self._heredocs:
                self._read_heredoc(self._heredocs.pop(0))

    def _keyword(self) -> str:
        found = _KEYWORD.match(self.source, self.at)
        return found[0] if found else ""

    def _accept(self, keyword: str) -> bool:
        if self._keyword() != keyword:
            return False
        self.at += len(keyword)
        self.scan(_BLANKS)
        return True

    def _expect(self, keyword: str) -> None:
        if not self._accept(keyword):
            raise self.unexpected()

    def _until(self, keyword: str) -> Node:
        body = self._sequence([])
        self._expect(keyword)
        return body
