"""Who may ask: this machine's own browser or scripts, with the token, and only to read."""

import hmac
import re

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since a tunnel may change it. A rebound domain name is what must not pass.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE).fullmatch
_HEADERS = {
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """The page's own files hold nothing of the repository, and need no token.

    The token is never a cookie, which browsers would hand to every other port of this machine.
    """

    def __init__(self, app: ASGIApp, token: str, policy: str) -> None:
        self._app, self._token = app, token.encode()
        self._headers = _HEADERS | {"Content-Security-Policy": policy}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(self._headers)
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        await (self._refusal(Request(scope)) or self._app)(scope, receive, send_guarded)

    def _refusal(self, request: Request) -> JSONResponse | None:
        host, address = request.headers.get("host", ""), "Open the address that `git+ ui` printed."
        if not _LOOPBACK(host):
            return _refuse(403, "The Host header does not name this machine", address)
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return _refuse(403, "Another site may not use this server", address)
        if request.method not in ("GET", "HEAD"):
            return _refuse(405, "This server only reads", "Use GET.", {"Allow": "GET, HEAD"})
        path = request.scope["path"]
        if path != "/" and not path.startswith("/static/") and not self._has_token(request):
            return _refuse(401, "The token is missing or old", address, {"WWW-Authenticate": "Bearer"})
        return None

    def _has_token(self, request: Request) -> bool:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = bearer.lstrip(" ") if scheme.lower() == "bearer" else request.query_params.get("token", "")
        return hmac.compare_digest(given.encode(errors="replace"), self._token)


def _refuse(status: int, problem: str, remedy: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"problem": problem, "remedy": remedy}, status, headers)
