"""A worker process. It reads `<name> <caller's pid> <length>`, a newline and a request.

It answers `done <length>`, or the kind of error, and a reply. The name is an operation's, or `follow`.
"""

import os
import sys
from contextlib import closing
from pathlib import Path

from gaia.projections.queries.prices import attach_prices
from gaia.projections.search import current_index
from gaia.service import sources
from gaia.service.client import Client
from gaia.service.operation import to_json
from gaia.service.operations import every_operation
from gaia.service.reading import Observer, Reading
from gaia.tools.errors import GaiaError
from gaia.tools.paths import DataDir


class Disposable(Observer):
    def abandon(self, error: GaiaError) -> None:
        _reply(type(error).__name__, to_json([error.message, error.hint]))
        os._exit(1)


def follow(client: Client) -> None:
    with closing(Reading(client)) as reading:
        sources.catch_up(reading)
        attach_prices(reading.db, reading.data)  # so that the next report finds a new model's price cached
        with current_index(reading.db, reading.data, reading.progress("Indexing")):
            pass


def answer(client: Client, name: str, body: bytes) -> tuple[str, bytes]:
    try:
        if name == "follow":
            follow(client)
            return "done", b""
        return "done", to_json(client.call(every_operation()[name].parse_request(body)))
    except GaiaError as error:
        return type(error).__name__, to_json([error.message, error.hint])


def main() -> None:
    os.nice(10)  # the gate and the person's own commands come first
    while header := sys.stdin.buffer.readline():
        name, caller_pid, length = header.split()
        client = Client(DataDir(Path(sys.argv[1])), Disposable(), may_start=False, caller_pid=int(caller_pid))
        _reply(*answer(client, name.decode(), sys.stdin.buffer.read(int(length))))


def _reply(verdict: str, reply: bytes) -> None:
    sys.stdout.buffer.write(b"%s %d\n%s" % (verdict.encode(), len(reply), reply))
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
