"""Git's global options, the pushes that cannot be undone, and the ways to skip its hooks."""

import os

from gaia.tools.gate.call import Call
from gaia.tools.gate.catalog import among
from gaia.tools.gate.checkouts import current_branch, enclosing_checkout
from gaia.tools.gate.options import Grammar, read_options
from gaia.tools.gate.paths import absolute, is_dotenv
from gaia.tools.gate.shell.values import SPLIT, UNKNOWN, WILD

_VALUED = frozenset({"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"})
_RUNS_HOOKS = ("commit", "push", "merge", "rebase", "am", "pull", "cherry-pick", "revert")
_SHOWS_CONTENT = ("show", "diff", "blame", "annotate", "grep", "cat-file")


def _git(call: Call) -> str | None:
    grammar = Grammar(_VALUED, among("git-switches").exact)
    outer = read_options(call.argv[1:], lambda _: grammar, stop_after=0)
    options = call.reread(outer.operands)
    for folder in outer.values("-C"):
        call.enters(folder)
    if not options.operands:
        return "help" if all(flag.known for flag in outer.flags) else None
    verb = options.operands[0]
    settings = [value.lower() for value in outer.values("-c", "--config-env")]
    if verb in _RUNS_HOOKS and _skips_hooks(call, settings):
        return "block-no-verify"
    plain = all(flag.known and SPLIT not in (flag.value or "") for flag in outer.flags)
    if not plain or not all(setting in among("git-settings") for setting in settings):
        call.report("unsafe-option")
    if outer.has("--git-dir", "--work-tree"):
        if any(map(call.shell.inspection.zones.holds_strangers_code, outer.values("--git-dir"))):
            call.report("foreign-code")
        call.cwd = UNKNOWN
    if verb in _SHOWS_CONTENT or (verb == "log" and options.has("-p", "--patch", "-u")):
        _check_shown_files(call)
    if options.operands == ("rev-parse",) and call.argv[-1] == "--show-toplevel" and UNKNOWN not in call.cwd:
        call.output = enclosing_checkout(call.cwd) or call.cwd
    if outer.operands in (("rev-parse", "--git-dir"), ("rev-parse", "--git-common-dir")):
        call.output = UNKNOWN + "…/.git"
    if outer.operands[:2] == ("stash", "--"):  # What follows is a path, even if it is `list`.
        return "git-stash"
    rehearses = options.has("-n", "--dry-run") and not options.has("--no-dry-run")
    if verb == "push" and not rehearses and _rewrites_main(call):
        return "force-push-main"
    return _run_inside(call)


def _skips_hooks(call: Call, settings: list[str]) -> bool:
    options = call.options
    disabled = among("hook-switches")
    return (
        options.may_have("--no-verify")
        or (options.operands[0] == "commit" and options.has("-n"))
        or any(setting.startswith("core.hookspath") for setting in settings)
        or any(f"{name}={value.lower()}" in disabled for name, value in call.environment.items())
    )


def _check_shown_files(call: Call) -> None:
    options = call.options
    if options.has("--stat", "--name-only", "--name-status", "--numstat", "--quiet") and not options.has(
        "-p"
    ):
        return
    has_pattern = options.operands[0] == "grep" and not options.has("-e", "-f")
    for word in options.operands[1 + has_pattern :]:
        path = word.rpartition(":")[2]
        if word.startswith((":!", ":^", ":(exclude")):
            continue
        # A bare word may be a branch, and `fix/credentials` is no secret.
        is_path = (
            ":" in word or word in options.forwarded or is_dotenv(path) or path.endswith((".pem", ".key"))
        )
        if is_path or (
            ("credential" in path or "secret" in path) and os.path.exists(absolute(path, call.cwd))
        ):
            call.reads(path)


def _rewrites_main(call: Call) -> bool:
    options = call.options
    forced = options.may_have("-f", "--force", "--force-with-lease", "-d", "--delete")
    if options.has("--mirror") or (forced and options.has("--all", "--branches")):
        return True
    for refspec in options.operands[2:] or ("HEAD",):
        if forced or refspec.startswith(("+", ":")):
            target = refspec.lstrip("+").rpartition(":")[2].removeprefix("refs/").removeprefix("heads/")
            if target in ("HEAD", "@") and UNKNOWN not in call.cwd:
                target = current_branch(call.cwd)
            if target in among("main-branches") or target == "*":
                return True
    return False


def _run_inside(call: Call) -> str | None:
    """Subcommands that run a command of the caller's."""
    operands = call.options.operands
    if operands[:2] == ("submodule", "foreach"):
        words = list(call.argv[call.argv.index("foreach") + 1 :])
        while words and words[0] in ("--recursive", "-q", "--quiet"):
            del words[0]
        call.cwd, call.stdin = UNKNOWN, WILD
        return call.run_script(" ".join(words))
    if operands[0] == "rebase":
        for script in call.options.values("-x", "--exec"):
            call.run_script(script)
    if operands[:2] == ("bisect", "run") and operands[2:]:
        call.run(call.argv[call.argv.index("run") + 1 :])
    return None


HANDLERS = {"git": _git}
