"""gaia state, gaia history, gaia defects, gaia metrics, gaia query"""

from typing import Annotated

import typer

from gaia.commands import common
from gaia.commands.audit import print_approvals
from gaia.commands.common import call, example, new_app, show
from gaia.commands.contracts import print_contracts
from gaia.commands.tables import print_table
from gaia.commands.terminal import say
from gaia.service.operations import looking_back as requests
from gaia.service.operations.looking_back import State

app = new_app()


@app.command(epilog=example("gaia state --at 120", "gaia state --at yesterday --session 5f0c2a9e"))
def state(
    at: Annotated[
        str, typer.Option(metavar="POSITION|TIME", help="After this event, or at this time.")
    ] = "now",
    session: common.Session = None,
    timezone: common.Timezone = None,
    as_json: common.Json = False,
) -> None:
    """Show contracts, approvals, grants and projects as they stood at any moment."""
    show(call(requests.ShowState(at, session, timezone)), as_json, _print_state)


def _print_state(then: State) -> None:
    if not then.position:
        say("Nothing had been recorded by then. Imported history counts from when it was imported.")
        return
    say(f"As of #{then.position}, {then.ts:%Y-%m-%d %H:%M:%S %Z}", bold=True)
    if then.contracts:
        say()
        print_contracts(then.contracts)
    if then.approvals:
        say()
        print_approvals(then.approvals)
    grants = [
        (g.grant_id, g.rule or " ".join(g.prefix) + " …", g.project or "everywhere", g.author, g.state)
        for g in then.grants
    ]
    _section(("grant", "allows", "where", "by", "state"), grants)
    _section(("workspace", "folder"), [(w.name, w.path) for w in then.workspaces])
    _section(("project", "folder"), [(p.full_name, p.path + " (missing)" * p.missing) for p in then.projects])
    if not (then.contracts or then.approvals or then.grants or then.workspaces or then.projects):
        say("There was no contract, approval, grant or workspace.")


def _section(headers: tuple[str, ...], rows: list[tuple[str, ...]], right: tuple[int, ...] = ()) -> None:
    if rows:
        say()
        print_table(headers, rows, right=right)
