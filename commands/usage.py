"""gaia usage"""

import re
import shutil
import sys
from datetime import datetime
from typing import Annotated

import typer

from gaia.commands import common
from gaia.commands.common import call, example, new_app, show
from gaia.commands.tables import bar, print_table
from gaia.commands.terminal import complain, dollars, say
from gaia.projections.queries.usage import BLOCK_MS, Grouping, Usage, UsageReport
from gaia.service.operations import usage as requests
from gaia.tools.dates import now_ms, to_ms
from gaia.tools.paths import DataDir

app = new_app()
usage = new_app(help="Report tokens and their cost at list price.")
app.add_typer(usage, name="usage")

_WIDE_TERMINAL = 120
_BAR_WIDTH = 10


@usage.command(epilog=example("gaia usage ingest --projects-dir ~/.claude/projects"))
def ingest(
    projects_dir: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="A folder of transcripts.")
    ] = None,
    session: common.Session = None,
    as_json: common.Json = False,
) -> None:
    """Read one folder of Claude Code's transcripts, and follow it from now on."""
    from gaia.commands.imports import (
        trouble_in,
    )  # reports, which share this module, need none of the importer
    from gaia.service.operations.imports import IngestUsage

    summary = call(IngestUsage(projects_dir, session))
    show(summary, as_json, lambda s: say(f"files={s.files} messages={s.requests} new_rows={s.new_requests}"))
    for line in () if as_json else trouble_in(summary):
        complain(line)


def _add_report(name: str, request: type[requests.UsageRequest], *examples: str) -> None:
    @usage.command(name, help=request.__doc__, epilog=example(*examples))
    def report(
        by: Annotated[Grouping | None, typer.Option(help="Split each row by this.")] = None,
        since: common.Since = None,
        until: common.Until = None,
        session: common.Session = None,
        project: common.Project = None,
        branch: common.Branch = None,
        model: Annotated[
            str | None, typer.Option(metavar="TEXT", help="Only models with this in their name.")
        ] = None,
        agent: Annotated[
            str | None, typer.Option(metavar="NAME", help="Only this type of agent, or main.")
        ] = None,
        timezone: common.Timezone = None,
        as_json: common.Json = False,
    ) -> None:
        among = {"session": session, "project": project, "branch": branch, "model": model, "agent": agent}
        show(
            call(request(by=by, since=since, until=until, timezone=timezone, **among)), as_json, _print_report
        )


_add_report("daily", requests.DailyUsage, "gaia usage daily --since 7d", "gaia usage daily --by model")
_add_report("weekly", requests.WeeklyUsage, "gaia usage weekly --by project")
_add_report("monthly", requests.MonthlyUsage, "gaia usage monthly --by agent")
_add_report("sessions", requests.SessionUsage, "gaia usage sessions --project shop")
_add_report("blocks", requests.BlockUsage, "gaia usage blocks --since yesterday")
_add_report("show", requests.ShowUsage, "gaia usage show --session 5f0c2a9e", "gaia usage show --by project")


def _print_report(report: UsageReport) -> None:
    if not report.rows:
        say("No usage was found. Widen the filters, or read your history with: gaia import")
        return
    labels = [name for name in (None if report.span == "all" else report.span, report.by) if name]
    counts = ["subagents"] * (report.span == "all") + [
        "calls",
        "input",
        "output",
        "cache_write",
        "cache_read",
    ]
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else 1000
    is_narrow = room < _WIDE_TERMINAL

    def figures(row: Usage) -> list[str]:
        numbers = row.subagents, row.requests, row.input_tokens, row.output_tokens
        cells = [_number(n, is_narrow) for n in (*numbers, row.cache_write_tokens, row.cache_read_tokens)]
        return [*cells[-len(counts) :], dollars(row.cost_usd, row.unpriced_models)]

    headers = [*labels, *(name.removeprefix("cache_" * is_narrow) for name in counts), "cost"]
    rows = [[*_labels(report, row, is_narrow), *figures(row)] for row in report.rows]
    total = ["total", *[""] * (len(labels) - 1), *figures(report.total)]
    room -= sum(max(map(len, column)) + 2 for column in zip(headers, total, *rows, strict=True))
    largest, width = max(row.cost_usd or 0 for row in report.rows), min(room, _BAR_WIDTH) if room > 2 else 0
    rows = [[*cells, bar(row.cost_usd, largest, width)] for cells, row in zip(rows, report.rows, strict=True)]
    print_table([*headers, ""], rows, right=range(len(labels), len(headers)), total=[*total, ""])
    warn_of_unpriced(report.total.unpriced_models)


def warn_of_unpriced(models: list[str]) -> None:
    if models:
        say(
            f"The cost leaves out {', '.join(models)}: no price is known. Add one in {DataDir.find().prices}.",
            fg="yellow",
        )


def _labels(report: UsageReport, row: Usage, is_narrow: bool) -> list[str]:
    group = row.group or "(none)"
    if is_narrow and report.by == "model":
        group = re.sub(r"^claude-|-\d{8}$", "", group)
    period = row.period or ""
    if report.span == "session":
        period = period[:8]
    elif report.span == "block":
        start = datetime.fromisoformat(period)
        is_open = to_ms(start) + BLOCK_MS > now_ms()
        period = f"{start:%Y-%m-%d %H:%M}{' (open)' * is_open}"
    return [period] * (report.span != "all") + [group] * bool(report.by)


def _number(amount: int, is_short: bool) -> str:
    for size, unit in ((10**9, "G"), (10**6, "M"), (10**3, "k")) if is_short and amount >= 10_000 else ():
        if amount >= size:
            return f"{amount / size:.1f}{unit}"
    return f"{amount:,}"
