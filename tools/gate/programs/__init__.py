"""Programs whose arguments are a language of their own, which a pattern cannot read.

A handler answers with a rule's id, with `UNWRAPPED` when it has judged the commands inside, or with
`None` to leave the answer to the patterns.
"""

from collections.abc import Callable

from gaia.tools.gate.call import Call
from gaia.tools.gate.programs import (
    databases,
    files,
    git,
    interpreters,
    printers,
    runners,
    text,
    web,
    wrappers,
)

HANDLERS: dict[str, Callable[[Call], str | None]] = {
    name: handler
    for family in (databases, files, git, interpreters, printers, runners, text, web, wrappers)
    for names, handler in family.HANDLERS.items()
    for name in names.split()
}
