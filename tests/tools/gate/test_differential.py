"""Runs generated scripts in real bash, among stand-in programs that only log their call.

Whenever the gate allows a script, it must have seen every program that ran and every file that was written.
"""

import os
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from gaia.tools.gate import Place, Policy, judge_command

READERS = ("ls", "wc", "nl", "rev")
STRANGER = "poke"  # The gate does not know it, so a script that runs it must never be allowed.
NOISE = [*"'\"`\\\n#;&|(){}$ <-", "\\\n", "$(", "<<", "\t", "\r"]


class Scripts:
    """No script holds a slash, so none can name a program or a file outside the test's folders."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0

    def fresh(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def script(self):
        text = self.statement(3)
        for _ in range(self.random.choice([0, 0, 1, 1, 2])):
            at = self.random.randrange(len(text))
            text = (
                text[:at] + self.random.choice([*NOISE, "", "", ""]) + text[at + self.random.randrange(2) :]
            )
        return text

    def fill(self, shapes, depth):
        makers = {
            "S": lambda: self.statement(depth - 1),
            "C": lambda: self.command(depth - 1),
            "P": lambda: f"{STRANGER} {self.fresh('t')}",
            "F": lambda: self.fresh("f"),
        }
        first, *rest = self.random.choice(shapes).split("@")
        return first + "".join(makers[piece[0]]() + piece[1:] for piece in rest)

    def statement(self, depth):
        return self.fill(STATEMENTS, depth) if depth > 0 else self.command(0)

    def command(self, depth):
        name = self.random.choice(READERS)
        name = self.random.choice(
            [name, name, f"\\{name}", f"'{name}'", f"{name[0]}\\\n{name[1:]}", f"v=1 {name}"]
        )
        words = [self.fill(WORDS + NESTED * (depth > 0), depth) for _ in range(self.random.randrange(3))]
        return " ".join([name, self.fresh("t"), *words])


STATEMENTS = [
    *[
        "@C",
        "@S\n@S",
        "@C; @S",
        "@C && @S",
        "! @C || @S",
        "@C | @C | @C\n@S",
        "@C |\n@C",
        "@C &\n@S",
        "time @C",
    ],
    *["( @S\n)", "{ @S\n} > @F", "if @C; then @S\nelse @S\nfi", "for v in a b; do @S\ndone", "@C # @P\n@S"],
    *[
        "case a in b) @C;; a|c) @S\n;; esac",
        "while read v; do @S\ndone <<< a",
        "[[ -n $(@C) ]] && @C",
        "[ a > @F ]",
    ],
    *["@C <<E\n @P $(@C)\n E\nE\n@C", "@C <<'E' | @C\n$(@P)\nE\n@C", "@C <<-E; @C\n\t`@C` \\$(@P)\n\tE\n@C"],
    *["@C <<A <<\\B\n'$(@C)'\nA\n`@P`\nB\n@C", "v=$(@C); @C", "command @C", "v=@F; @C > $v", "v=ls; $v"],
]
WORDS = [
    *[
        "a",
        "'$(@P)'",
        '"; @P"',
        "\\;",
        "a#b",
        "\\ #",
        '"\\$(@P)"',
        "$'\\'; @P'",
        "${v:-'$(@P)'}",
        "{a,b}",
        "$((1+2))",
    ],
    *["> @F", ">>@F", "2>&1", "2> @F", "&> @F", ">| @F", "<> @F", "<<< '@P'", "\\\n", '"a\n@P"', "'\\'"],
]
NESTED = [
    "$(@S\n)",
    '"$(@C)"',
    "`@C`",
    "<(@C)",
    "${u:-$(@C)}",
    '"${v#`@C`}"',
    '"$(@C <<\'X\'\n) " ( @P\nX\n)"',
]


@pytest.fixture
def stage():
    """A scratch folder, so that the gate allows the scripts' redirections."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name).resolve()
        (folder / "bin").mkdir()
        for program in (*READERS, STRANGER):
            (folder / "bin" / program).write_text(f'#!/bin/sh\nprintf "%s\\0" "{program} $1" >> "$LOG"\n')
            (folder / "bin" / program).chmod(0o700)
        (folder / "start").write_text('command_not_found_handle() { printf "%s\\0" "$1 $2" >> "$LOG"; }\n')
        yield folder


def run_in_bash(script, stage):
    """The calls made and the files written. The log is a pipe, which ends only after every background job."""
    (stage / "cwd").mkdir()
    reading, writing = os.pipe()
    environment = {"PATH": str(stage / "bin"), "BASH_ENV": str(stage / "start"), "LOG": f"/dev/fd/{writing}"}
    command = [shutil.which("bash"), "-c", script]
    subprocess.run(
        command,
        cwd=stage / "cwd",
        env=environment,
        pass_fds=[writing],
        input=b"",
        capture_output=True,
        timeout=20,
    )
    os.close(writing)
    with open(reading, "rb") as log:
        calls = [call.split(" ", 1) for call in log.read().decode().split("\0")[:-1]]
    written = set((stage / "cwd").iterdir())
    shutil.rmtree(stage / "cwd")
    return calls, written


@pytest.mark.parametrize("seed", [1, 2])
def test_the_gate_saw_everything_that_an_allowed_script_did(stage, seed):
    place = Place(stage / "cwd", Path("/nowhere/project"), Path("/nowhere/home"), Path("/nowhere/data"))
    scripts, allowed, calls_made = Scripts(seed), 0, 0
    for _ in range(500):
        script = scripts.script()
        judgement = judge_command(script, place, Policy())
        assert judgement.rule != "gate-error", script
        if judgement.verdict != "allow":
            continue
        calls, written = run_in_bash(script, stage)
        seen = [(*argv, "") for part in judgement.parts for argv in (part.argv, *part.wrappers) if argv]
        for program, tag in calls:
            assert any(argv[0] == program and (argv[1] == tag or "$" in argv[1]) for argv in seen), script
        assert written <= {path for part in judgement.parts for path in part.writes}, script
        allowed, calls_made = allowed + 1, calls_made + len(calls)
    assert allowed > 150
    assert calls_made > 2 * allowed
