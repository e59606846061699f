"""gaia route"""

from typing import Annotated

import typer

from gaia.commands.common import Json, call, example, new_app, show
from gaia.commands.terminal import say
from gaia.service.operations.route import Route
from gaia.tools.routing import Ranked, Reason

app = new_app()


@app.command(epilog=example('gaia route "the checkout pods keep restarting in production"'))
def route(
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="The request, in your own words.")],
    as_json: Json = False,
) -> None:
    """Rank the specialists for a request, and say why. Nothing is dispatched."""
    show(call(Route(" ".join(text))), as_json, _print_ranking)


def _print_ranking(ranking: list[Ranked]) -> None:
    if all(why.kind == "default" for each in ranking for why in each.reasons):
        default = f", so it falls to {ranking[0].agent}" if ranking else ""
        say(f"Nothing in it points to a specialist{default}. Name the tool, the file or the symptom.")
        return
    for place, each in enumerate(ranking, 1):
        surface = f" ({each.surface})" if each.surface else ""
        say(f"{place}. {each.agent}{surface}: {each.score:g}", bold=place == 1)
        say(f"   {', '.join(map(_in_words, each.reasons))}")
    if tied := [each.agent for each in ranking[1:] if each.score == ranking[0].score]:
        say(f"It is a tie with {', '.join(tied)}: go by where the work lands.")
    elif ranking[0].required_checks:
        say(f"Its checks: {'. '.join(ranking[0].required_checks)}.")


def _in_words(why: Reason) -> str:
    what = "by default" if why.kind == "default" else f'{why.kind} "{" ".join(why.text.split())}"'
    return f"{what} +{why.points:g}"
