"""One POST route for each operation."""

import inspect
import logging
import sqlite3
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fastapi
from fastapi.routing import APIRoute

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


def make_app(answer: Answer, folder: Path) -> fastapi.FastAPI:
    operations = {operation.route: operation for operation in every_operation().values()}

    class OperationRoute(APIRoute):
        """FastAPI routes and documents. The body goes on as bytes, since it is hashed or parsed elsewhere."""

        def get_route_handler(self) -> Callable[[fastapi.Request], Coroutine[Any, Any, fastapi.Response]]:
            async def handle(request: fastapi.Request) -> fastapi.Response:
                try:
                    return fastapi.Response(
                        await answer(operations[self.path], request), media_type="application/json"
                    )
                except Exception as error:  # the process boundary
                    return _failure(as_gaia_error(error, folder))

            return handle

    app = fastapi.FastAPI(title="Gaia", version=gaia.__version__, docs_url=None, redoc_url=None)
    for operation in operations.values():
        app.router.add_api_route(
            operation.route,
            _signature_of(operation),
            methods=["POST"],
            route_class_override=OperationRoute,
            name=operation.name,
            operation_id=operation.name.replace("/", "_"),
            description=inspect.getdoc(operation.request),
            response_model=operation.result,
            responses={"default": {"model": Failure, "description": "Refused or failed"}},
            include_in_schema=operation.is_public,
        )
    return app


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
