"""Programs whose output the text shows. It may become a path, a script or a query further on."""

import os
import re

from gaia.tools.gate.call import Call
from gaia.tools.gate.catalog import among
from gaia.tools.gate.shell.values import UNKNOWN, WILD


def _echo(call: Call) -> str:
    words = list(call.argv[1:])
    while words and re.fullmatch(r"-[neE]+", words[0]):
        del words[0]
    text = " ".join(words)
    if call.name == "printf" and words and (words[0].startswith(("-v", WILD)) or "%n" in words[0]):
        return "unsafe-option"  # These assign to a variable.
    call.options = call.options._replace(wild=False)
    for name in re.findall(UNKNOWN + r"\$(\w+)", text):
        if name in among("secret-variables"):
            call.report("print-secret", name)
    exact = "\\" not in text and (call.name == "echo" or ("%" not in text and len(words) == 1))
    call.output = text if exact else text.replace("\\n", "\n").removeprefix("%s") + "\n" + WILD
    return "print"


def _cat(call: Call) -> None:
    if len(call.argv) == 1:
        call.output = call.stdin


def _pwd(call: Call) -> None:
    call.output = call.cwd


def _mktemp(call: Call) -> str:
    if not call.options.has("-p", "--tmpdir") and (not call.options.operands or call.options.has("-t")):
        call.output = "/tmp/tmp.XXXXXXXXXX"
        return "write-scratch"
    folders = call.options.values("-p", "--tmpdir")
    call.writes_output(os.path.join(*folders[-1:], *call.options.operands[:1] or ["tmp.XXXXXXXXXX"]))
    return "write-scratch"


def _printenv(call: Call) -> None:
    for name in call.options.operands:
        if name in among("secret-variables") or UNKNOWN in name:
            call.report("print-secret", name)


def _test(call: Call) -> str:
    # `-v 'name[subscript]'` evaluates the subscript.
    named = [after for word, after in zip(call.argv, call.argv[1:], strict=False) if word == "-v"]
    call.options = call.options._replace(wild=any("[" in word or WILD in word for word in named))
    return "shell-builtin"


HANDLERS = {
    "echo printf": _echo,
    "cat": _cat,
    "pwd": _pwd,
    "mktemp": _mktemp,
    "printenv": _printenv,
    "test [": _test,
}
