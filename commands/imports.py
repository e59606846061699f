"""gaia import, gaia sources"""

from typing import Annotated

import typer

from gaia.commands.common import Json, call, example, new_app, show
from gaia.commands.tables import print_table
from gaia.commands.terminal import count, say
from gaia.service.operations.imports import ForgetSource, ImportHistory, ImportSummary, ListSources, Source
from gaia.tools.paths import absolute
from gaia.tools.transcripts.lines import MAX_LINE_BYTES

app = new_app()
sources = new_app(help="See or change the folders that Gaia follows.")
app.add_typer(sources, name="sources")


@app.command("import", epilog=example("gaia import", "gaia import --claude-dir /mnt/old-laptop/.claude"))
def import_history(
    claude_dir: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="Claude Code's folder, which holds `projects`.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Read your agents' history, and follow it from now on. Safe to interrupt and to repeat."""
    show(call(ImportHistory(claude_dir)), as_json, _print_summary)


@sources.command("list", epilog=example("gaia sources list"))
def list_sources(as_json: Json = False) -> None:
    """List the folders that Gaia follows."""
    show(call(ListSources()), as_json, _print_sources)


@sources.command(epilog=example("gaia sources forget /mnt/old-laptop/.claude"))
def forget(
    folder: Annotated[str, typer.Argument(help="A folder that is followed.")], as_json: Json = False
) -> None:
    """Stop following a folder. What was read from it stays."""
    call(ForgetSource(path := str(absolute(folder))))
    show({"forgotten": path}, as_json, lambda _: say(f"Gaia no longer follows {path}."))


def _print_summary(summary: ImportSummary) -> None:
    read = summary.read
    say(f"Found {count(summary.files, 'transcript')} in {', '.join(summary.sources)}.")
    if read.files_read:
        say(
            f"Read {count(read.lines, 'line')} of {count(read.files_read, 'file')}: "
            f"{count(summary.new_sessions, 'new session')}, {count(summary.new_requests, 'new request')}, "
            f"{count(read.new_events, 'new event')}."
        )
    else:
        say("Nothing in them is new.")
    if read.bookkeeping_lines:
        say(f"Passed over {count(read.bookkeeping_lines, 'line')} of the host's own bookkeeping.")
    for line in trouble_in(summary):
        say(line, fg="yellow")
    say(f"The ledger holds {count(summary.sessions, 'session')} and {count(summary.requests, 'request')}.")


def trouble_in(summary: ImportSummary) -> list[str]:
    read = summary.read
    counted = (
        (read.recovered_lines, "Recovered the whole records in {}.", "torn line"),
        (read.damaged_lines, "Skipped {} that would not parse.", "line"),
        (read.oversized_lines, f"Skipped {{}} longer than {MAX_LINE_BYTES >> 20} MiB.", "line"),
        (read.waiting_lines, "Waiting for the end of {}.", "unfinished line"),
        (read.excluded_lines, "Left out {} of excluded projects.", "line"),
    )
    lines = [text.format(count(number, noun)) for number, text, noun in counted if number]
    lines += [f"Could not read {problem}." for problem in read.unreadable]
    return lines


def _print_sources(found: list[Source]) -> None:
    if found:
        print_table(
            ("host", "folder", ""), [(each.host, each.path, "" if each.exists else "gone") for each in found]
        )
    else:
        say("Gaia follows nothing yet. Start with: gaia import")
