"""One POST route for each operation."""

import asyncio
import inspect
import logging
import socket
import sqlite3
import struct
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import fastapi
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

import gaia
from gaia.ledger import database
from gaia.service.operation import Operation, to_json
from gaia.service.operations import every_operation
from gaia.tools.errors import GaiaError

Answer = Callable[[Operation, fastapi.Request], Awaitable[bytes]]

logger = logging.getLogger("gaia")


@dataclass(frozen=True)
class Problem:
    kind: str
    message: str
    hint: str


@dataclass(frozen=True)
class Failure:
    error: Problem


class PeerAwareProtocol(HttpToolsProtocol):
    """A Unix socket's client has no port, so its process id goes there, as the kernel gives it."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        connection = transport.get_extra_info("socket")
        if hasattr(socket, "SO_PEERCRED"):
            found = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        else:
            found = connection.getsockopt(0, 2, 4)  # LOCAL_PEERPID, on macOS
        self.client = "", struct.unpack_from("i", found)[0]


def make_app(answer: Answer, folder: Path) -> fastapi.FastAPI:
    """The body goes to `answer` as bytes, since it is hashed, or parsed in another process."""

    async def serve(operation: Operation, request: fastapi.Request) -> fastapi.Response:
        try:
            return fastapi.Response(await answer(operation, request), media_type="application/json")
        except Exception as error:  # the process boundary
            return _failure(as_gaia_error(error, folder))

    app = fastapi.FastAPI(docs_url=None, redoc_url=None)
    for operation in every_operation().values():
        app.add_route(operation.route, partial(serve, operation), ["POST"], operation.name)
    app.openapi = describe_api  # type: ignore[method-assign]
    return app


@cache
def describe_api() -> dict[str, Any]:
    """Made when it is first asked for: deriving every schema would slow each start of the daemon."""
    typed = fastapi.FastAPI(title="Gaia", version=gaia.__version__)
    for operation in every_operation().values():
        if operation.is_public:
            typed.post(
                operation.route,
                name=operation.name,
                operation_id=operation.name.replace("/", "_"),
                description=inspect.getdoc(operation.request),
                response_model=operation.result,
                responses={"default": {"model": Failure, "description": "Refused or failed"}},
            )(_signature_of(operation))
    return typed.openapi()


def as_gaia_error(error: Exception, folder: Path) -> GaiaError:
    if isinstance(error, GaiaError):
        return error
    logger.error("A request failed", exc_info=error)
    if isinstance(error, sqlite3.Error | OSError):
        return database.explain(error, folder)
    return GaiaError(
        f"Gaia met a fault of its own: {error!r}", f"Please report it, with {folder / 'daemon.log'}."
    )


def _signature_of(operation: Operation) -> Callable[..., None]:
    def endpoint(request: Any) -> None:
        """Never called: FastAPI reads the request's type from it."""

    endpoint.__annotations__ = {"request": operation.request}
    return endpoint


def _failure(error: GaiaError) -> fastapi.Response:
    texts = (text.encode(errors="replace").decode() for text in (error.message, error.hint))
    body = to_json(Failure(Problem(type(error).__name__, *texts)))
    return fastapi.Response(body, error.http_status, media_type="application/json")
