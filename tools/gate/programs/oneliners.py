"""Reads inline Python and JavaScript. Code passes only when every name that it uses is a listed reader."""

import ast
import re
import warnings
from typing import NamedTuple

from gaia.tools.gate.catalog import among

_ABOUT_A_MODULE = ("__version__", "__file__", "VERSION", "version")
_JS_STRING = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""


class Reading(NamedTuple):
    only_reads: bool
    paths: tuple[str, ...] = ()
    """Strings that may name a file that it reads."""
    dumps_environment: bool = False


def read_python(code: str) -> Reading:
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return Reading(False)
    parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
    opens = any(_name_of(node) in ("open", "read_text", "read_bytes") for node in nodes)
    paths = [
        node.value
        for node in nodes
        if opens and isinstance(node, ast.Constant) and isinstance(node.value, str)
        if isinstance(call := parents[node], ast.Call)
        and _name_of(call.func) in ("open", "Path", "expanduser")
    ]
    dumps = any(_name_of(node) == "environ" and _takes_all(parents[node]) for node in nodes)
    return Reading(_Python(nodes, parents).only_reads(), tuple(paths), dumps and "print" in code)


def _name_of(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def _takes_all(parent: ast.AST) -> bool:
    return not isinstance(parent, ast.Subscript | ast.Compare) and _name_of(parent) not in (
        "get",
        "copy",
        "setdefault",
    )


class _Python:
    def __init__(self, nodes: list[ast.AST], parents: dict[ast.AST, ast.AST]) -> None:
        self._nodes, self._parents = nodes, parents
        aliases = [(node, parents[node]) for node in nodes if isinstance(node, ast.alias)]
        self._imported = {(alias.asname or alias.name).partition(".")[0] for alias, _ in aliases}
        self._modules = {getattr(statement, "module", None) or alias.name for alias, statement in aliases}
        self._own = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        self._own |= {node.arg for node in nodes if isinstance(node, ast.arg)}
        self._own |= {node.name for node in nodes if isinstance(node, ast.ExceptHandler) and node.name}

    def only_reads(self) -> bool:
        return all(map(self._is_plain, self._nodes))

    def _is_plain(self, node: ast.AST) -> bool:
        match node:
            case ast.Import(names):
                return all(a.name in among("python-imports") or self._only_described(a) for a in names)
            case ast.ImportFrom(module, names):
                listed = all(a.name in among("python-names") and a.name != "open" for a in names)
                return listed and (module or "") in among("python-imports")
            case ast.Name("open") | ast.Attribute(_, "open"):
                return self._opens_to_read(node)
            case ast.Name(name):
                own = name in self._own and name not in among("python-escapes") and not name.startswith("__")
                return own or name in self._imported or name in among("python-builtins")
            case ast.Attribute(ast.Name("platform"), "system"):
                renamed = any(isinstance(n, ast.alias) and n.asname == "platform" for n in self._nodes)
                return not renamed and "platform" not in self._own
            case ast.Attribute(owner, "write"):
                return _name_of(owner) in ("stdout", "stderr")
            case ast.Attribute(_, "replace"):  # A string's is harmless; a path's moves a file.
                call = self._parents[node]
                of_text = isinstance(call, ast.Call) and len(call.args) > 1 and call.func is node
                return (
                    of_text
                    and self._modules.isdisjoint(("os", "os.path", "pathlib"))
                    and self._names().isdisjoint(("os", "modules"))
                )
            case ast.Attribute(_, name, context):
                return isinstance(context, ast.Load) and (
                    name in among("python-names") or name in _ABOUT_A_MODULE
                )
        return not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Match)

    def _names(self) -> set[str]:
        return set(map(_name_of, self._nodes))

    def _only_described(self, alias: ast.alias) -> bool:
        """Any module may be imported to print its version, unless the code chooses where it comes from."""
        if "path" in self._names():
            return False
        uses = [n for n in self._nodes if isinstance(n, ast.Name) and n.id == (alias.asname or alias.name)]
        return bool(uses) and all(_name_of(self._parents[use]) in _ABOUT_A_MODULE for use in uses)

    def _opens_to_read(self, node: ast.AST) -> bool:
        call = self._parents[node]
        if not isinstance(call, ast.Call) or call.func is not node:
            return False
        modes = call.args[isinstance(node, ast.Name) :]
        modes += [word.value for word in call.keywords if word.arg not in ("encoding", "errors", "newline")]
        starred = any(isinstance(argument, ast.Starred) for argument in call.args)
        return not starred and all(
            isinstance(m, ast.Constant) and m.value in ("r", "rb", "rt") for m in modes
        )


def read_javascript(source: str) -> Reading:
    required = re.findall(r"""\brequire\(\s*['"](?:node:)?([^'"\\]+)['"]\s*\)""", source)
    paths = re.findall(r"""\breadFileSync\(\s*['"]([^'"]+)""", source) + [m for m in required if "/" in m]
    code = re.sub(_JS_STRING, "0", source)
    if not re.search(
        r"""[\w)\]]\s*`|`[^`]*['"]|\$\{[^}]*\{""", source
    ):  # Plain templates only: no tag, and no quote inside.
        code = re.sub(r"`([^`\\]*)`", lambda t: "+".join(["0", *re.findall(r"\$\{([^}]*)", t[1])]), code)
    dumps = bool(re.search(r"(^|(log|stringify)\()\s*process\.env\s*($|[),])", code))
    # Templates, escapes, regular expressions and computed members could each hide a name.
    hidden = re.search(
        r"""[`\\'"]|/[/*]|(^|[(,=:])\s*/|[\w)\].]\s*\[(?!0\]|\d+\])|[\w)\]]\s*\[0\]\s*[(,]""", code
    )
    computed = re.search(r"""\[\s*['"]""", source) and re.search(
        r"\b(process|fs|os|require\(\W*(fs|os))\W*\[", source
    )
    modules = all(m in ("fs", "os", "path", "util", "url", "crypto") or m.endswith(".json") for m in required)
    own = set(re.findall(r"\b(?:const|let|var)\s+(\w+)", code))
    own |= {
        name
        for group in re.findall(r"(\([\w\s,]*\)|\b\w++)\s*=>", code)
        for name in re.findall(r"\w+", group)
    }
    names = re.findall(r"(?<![\w$])(?<![^.]\.)([A-Za-z_$][\w$]*+)(?!\s*:)(\s*\()?", code)
    members = re.findall(r"\.\s*([A-Za-z_$][\w$]*)(\s*\()?", code)
    plain = (
        not (hidden or computed or re.search(r"\b(const|let|var)\s*[{\[]|[?{]\s*[({]|\}\s*\)?\s*=", code))
        and modules
        and len(required) == len(re.findall(r"\brequire\b", code))
        and not any(name in among("javascript-escapes") for name in re.findall(r"[\w$]+", code))
        and all(name in among("javascript-globals") or (name in own and not called) for name, called in names)
        and all(
            name in among("javascript-calls") for name, called in members if called or name.endswith("Sync")
        )
    )
    return Reading(plain, tuple(paths), dumps)
