"""Serves the API and the page."""

import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Thread

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from gitplus.errors import BadInput, GitPlusError, reason
from gitplus.progress import watched
from gitplus.web import openapi, page, watching
from gitplus.web.desk import House, NotFound
from gitplus.web.endpoints import ENDPOINTS, Endpoint
from gitplus.web.guard import Guard
from gitplus.web.openapi import Pulse, Refusal
from gitplus.web.views import sessions


def serve(repo: Path | None, listener: socket.socket, token: str, say: Callable[[str], None]) -> None:
    """Serve until an interrupt."""
    house = House(repo)
    Thread(target=_warm_up, args=[house], daemon=True).start()
    config = uvicorn.Config(
        _application(house, token, say),
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="critical",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=1,
    )
    try:
        uvicorn.Server(config).run([listener])
    finally:
        house.closing = True


def _application(house: House, token: str, say: Callable[[str], None]) -> ASGIApp:
    html, policy, files = page.served()

    async def shell(_: Request) -> Response:
        return HTMLResponse(html)

    async def static(request: Request) -> Response:
        if (path := request.scope["path"]) not in files:
            raise HTTPException(404)
        return Response(files[path], 200, {"Cache-Control": "max-age=604800"}, page.MEDIA_TYPES[Path(path).suffix])

    async def pulse(_: Request) -> Response:
        return _json(Pulse(watching.stamp(house.store), house.reading))

    def route(endpoint: Endpoint) -> Route:
        def respond(request: Request) -> Response:
            try:
                return _json(endpoint.answer(house.desk(), {**request.query_params, **request.path_params}))
            except GitPlusError as error:
                status = 404 if isinstance(error, NotFound) else 400 if isinstance(error, BadInput) else 503
                return _json(Refusal(error.problem, error.remedy), status)
            except Exception as error:
                say(f"{endpoint.path} failed: {reason(error)}")
                return _json(Refusal(f"The server failed: {reason(error)}", "Try again, or run `git+ verify`."), 500)

        return Route(endpoint.route, respond)

    routes = [
        Route("/", shell),
        Route("/static/{path:path}", static),
        Route("/api/pulse", pulse),
        Route("/api/openapi.json", lambda _: _json(openapi.describe(ENDPOINTS))),
        *map(route, ENDPOINTS),
    ]
    nowhere = _json(Refusal("Nothing is at this address", "/api/openapi.json lists the API."), 404)
    application = Starlette(routes=routes, exception_handlers={404: lambda *_: nowhere})
    application.router.redirect_slashes = False  # A name that ends in a slash is not the name without it.
    return Guard(application, token, policy)


def _json(document: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(document), status, media_type="application/json")


def _warm_up(house: House) -> None:
    """Read what is most likely to be opened, while the browser starts. A request meets any error again."""
    with suppress(GitPlusError, OSError), watched(house.watch):
        desk = house.desk()
        for latest in sessions.summaries(desk)[:1]:
            desk.flight(latest.id)
