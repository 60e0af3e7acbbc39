"""Starts the gateway in each of its three shapes."""

import signal
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from gitplus.errors import BadInput
from gitplus.workflow.gateway import environment, stdio
from gitplus.workflow.gateway.export import tracing
from gitplus.workflow.gateway.spans import PATH, Route
from gitplus.workflow.headers import exposes_headers, host_name, secret_values


def serve_command(command: Sequence[str], name: str | None, environ: Mapping[str, str]) -> int:
    """The server's status."""
    run = environment.enclosing_run(environ)
    with tracing(environ, run, Route(name), ()) as tracer:
        return stdio.relay(command, environment.for_server(environ, run), tracer)


def serve_url(
    url: str,
    headers: list[str],
    port: int | None,
    name: str | None,
    environ: Mapping[str, str],
    say: Callable[[str], None],
) -> None:
    """Serve the client on stdio until it closes that, or with a `port`, by HTTP until a signal comes."""
    import asyncio

    from gitplus.otlp.listen import listen
    from gitplus.workflow.gateway.backend import Backend
    from gitplus.workflow.gateway.bridge import Bridge
    from gitplus.workflow.gateway.listener import Listener

    own = environment.server_headers(headers, environ)
    if not (host := host_name(url)):
        raise BadInput("--url is not an http:// or https:// URL", "Give the server's MCP endpoint.")
    if (own or urlsplit(url).username) and exposes_headers(url):
        raise BadInput("The server's credentials would cross the network unencrypted", "Use an https:// URL.")
    route = Route(name, host, urlsplit(url).port or (443 if url.lower().startswith("https") else 80), port is not None)
    secrets = [secret for header, value in own.items() for secret in secret_values(f"{header}={value}")]
    with tracing(environ, environment.enclosing_run(environ), route, secrets) as tracer:
        backend = Backend(url, own, tracer)
        if port is None:
            return asyncio.run(_until_signal(Bridge(backend, tracer, say).serve()))
        listener, address = listen(port=port)
        return asyncio.run(_until_signal(Listener(backend, tracer).serve(listener), f"{address}{PATH}"))


async def _until_signal(work: Coroutine[Any, Any, None], address: str = "") -> None:
    import asyncio

    task = asyncio.create_task(work)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    if address:
        print(address, flush=True)
    with suppress(asyncio.CancelledError):
        await task
