"""Task runners, whose arguments hold settings and tools as well as task names."""

import re

from gaia.tools.gate.call import Call
from gaia.tools.gate.catalog import among

_SETTING = re.compile(r"([A-Za-z_][\w.]*)[:+?!]?=(.*)", re.DOTALL)


def _make(call: Call) -> None:
    """`NAME=value` is no target. Its value is pasted into recipes, where the shell reads it."""
    targets = []
    for word in call.options.operands:
        if found := _SETTING.fullmatch(word):
            call.sets(found[1], found[2])
            if re.search(r"[;&|<>`$\n]|--(fix|write|update)", found[2]) or "!=" in word:
                call.report("unsafe-option", word)
        else:
            targets.append(word)
    call.options = call.options._replace(operands=tuple(targets))


def _just(call: Call) -> None:
    """What follows the recipe's name is the recipe's, `--dry-run` included."""
    words = call.reread(call.argv[1:], stop_after=0).operands
    call.options = call.options._replace(
        operands=tuple(word for word in words if not word.startswith("-")), forwarded=words[1:]
    )
    _make(call)


def _node_runner(call: Call) -> str | None:
    """`yarn jest` runs the project's jest, and `yarn workspace web test` is `yarn test` there."""
    options = call.options
    if options.operands[:1] == ("workspace",) and options.operands[2:] and options.certain:
        return call.run([call.name, *call.argv[call.argv.index("workspace") + 2 :]])
    at = int(options.operands[:1] == ("run",))
    tool = options.operands[at] if len(options.operands) > at else ""
    if tool not in among("project-tools") or options.certain <= at:
        return None
    if "package.json" in call.shell.inspection.edited:  # A script of that name would come first.
        call.report("edited-runner", "package.json")
    return call.run(call.argv[call.argv.index(tool) :])


def _cargo(call: Call) -> None:
    """`cargo +nightly test` names a toolchain first."""
    if call.argv[1:] and re.fullmatch(r"\+[\w.-]+", call.argv[1]):
        call.reread(call.argv[2:])


def _coverage(call: Call) -> str | None:
    """`coverage run -m pytest` is `python -m pytest`."""
    if call.options.operands[:1] != ("run",) or "-m" not in call.argv:
        return None
    at = call.argv.index("-m")
    return call.run(["python", *call.argv[at:]]) if all(w[:2] == "--" for w in call.argv[2:at]) else None


HANDLERS = {
    "cargo": _cargo,
    "coverage": _coverage,
    "just": _just,
    "make gmake task rake": _make,
    "yarn pnpm bun": _node_runner,
}
