"""Send OTLP requests to one destination, over HTTP or gRPC.

Retries follow the OTLP specification and are bounded. A redirect is a failure, since following it would hand the
destination's credentials to another host. No message holds a header, a URL's path or the body of a reply.
"""

import gzip
import http.client
import json
import random
import ssl
import time
import urllib.error
import urllib.request
from base64 import b64encode
from collections.abc import Callable, Mapping
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, unquote, urlsplit

from gitplus import __version__
from gitplus.errors import GitPlusError
from gitplus.otlp.destination import GRPC, HTTP_JSON, Destination, is_this_machine
from gitplus.otlp.request import CONTENT_TYPES, Request

if TYPE_CHECKING:
    import grpc

PAUSE_SECONDS = (0.1, 0.3, 0.9)
RETRYABLE_HTTP = frozenset({429, 502, 503, 504})
RETRYABLE_GRPC = frozenset({"CANCELLED", "DEADLINE_EXCEEDED", "ABORTED", "OUT_OF_RANGE", "UNAVAILABLE", "DATA_LOSS"})
_MAX_REPLY_BYTES = 2**16


class ExportError(GitPlusError):
    """A request was not delivered. `pause` is how long the server asked us to wait, or `None` if no retry can help."""

    def __init__(self, problem: str, pause: float | None = None) -> None:
        super().__init__(problem)
        self.pause = pause


class NoRedirects(urllib.request.HTTPRedirectHandler):
    """Makes a redirect an error, so that no credential follows it."""

    def redirect_request(self, *arguments: object, **named: object) -> None:
        return None


class Exporter:
    """Sends to one destination, for one thread at a time. While the destination is down, a request gets one attempt."""

    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._opener: urllib.request.OpenerDirector | None = None
        self._channel: grpc.Channel | None = None
        self._down = False
        self.retries = 0

    def send(self, request: Request, headers: Mapping[str, str] | None = None, seconds: float = 10) -> int:
        """Deliver `request` within about `seconds`, or raise `ExportError`. `headers` beat the destination's own.

        Returns how many items the reply says were rejected. Such a partial success is final, and never retried.
        """
        protocol = self._destination.protocol
        over_grpc = protocol == GRPC if protocol else request.over_grpc
        if protocol:
            from gitplus.otlp.recode import recode

            request = recode(request, "json" if protocol == HTTP_JSON else "protobuf")
        attempt = self._call if over_grpc else self._post
        headers = {**self._destination.headers, **(headers or {})}
        deadline = time.monotonic() + seconds
        pauses = [] if self._down else list(PAUSE_SECONDS)
        while True:
            try:
                rejected = attempt(request, headers, max(deadline - time.monotonic(), 0.01))
            except ExportError as error:
                self._down = error.pause is not None
                if error.pause is None or not pauses:
                    raise
                pause = max(error.pause, pauses.pop(0) * random.uniform(0.8, 1.2))
                if time.monotonic() + pause >= deadline:
                    raise
                time.sleep(pause)
                self.retries += 1
            except (OSError, ValueError) as error:
                raise ExportError(f"unusable address, headers or certificates ({type(error).__name__})") from None
            else:
                self._down = False
                return rejected

    def close(self) -> None:
        if self._channel:
            self._channel.close()

    def _post(self, request: Request, headers: dict[str, str], seconds: float) -> int:
        destination = self._destination
        url = urlsplit(destination.url or "http://localhost:4318")
        if url.scheme not in ("http", "https"):
            raise ExportError("its address does not start with http:// or https://")
        if not destination.exact:
            url = url._replace(path=f"{url.path.rstrip('/')}/v1/{request.signal}")
        headers = {"user-agent": f"gitplus/{__version__}", **_login(url), **headers}
        headers["content-type"] = CONTENT_TYPES[request.encoding]
        body = request.body
        if destination.gzip:
            body, headers["content-encoding"] = gzip.compress(body, compresslevel=1), "gzip"
        self._opener = self._opener or self._build_opener(url)
        post = urllib.request.Request(url._replace(netloc=host_of(url)).geturl(), body, headers)
        try:
            with self._opener.open(post, timeout=seconds) as answer:
                return _rejected(request, lambda: answer.read(_MAX_REPLY_BYTES))
        except urllib.error.HTTPError as reply:
            with reply:
                pause = _asked_pause(reply.headers.get("Retry-After", "").strip())
                raise ExportError(f"HTTP {reply.code}", pause if reply.code in RETRYABLE_HTTP else None) from None
        except (OSError, http.client.HTTPException) as error:
            cause = error.reason if isinstance(error, urllib.error.URLError) else error
            problem = getattr(cause, "strerror", None) or type(cause).__name__
            raise ExportError(problem, None if isinstance(cause, ssl.SSLCertVerificationError) else 0) from None

    def _build_opener(self, url: SplitResult) -> urllib.request.OpenerDirector:
        destination = self._destination
        # Loading the system's certificates takes longer than a whole request, so plain HTTP goes without.
        context = ssl.create_default_context() if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if destination.certificate:
            context.load_verify_locations(destination.certificate)
        if destination.client_certificate:
            context.load_cert_chain(destination.client_certificate, destination.client_key, password=lambda: b"")
        proxies = urllib.request.ProxyHandler({} if is_this_machine(url.hostname) else None)
        return urllib.request.build_opener(NoRedirects, proxies, urllib.request.HTTPSHandler(context=context))

    def _call(self, request: Request, headers: dict[str, str], seconds: float) -> int:
        from gitplus.otlp.quiet_grpc import grpc
        from gitplus.otlp.recode import GRPC_METHODS

        self._channel = self._channel or self._open_channel()
        export: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self._channel.unary_unary(GRPC_METHODS[request.signal])
        try:
            reply = export(request.body, timeout=seconds, metadata=tuple(headers.items()))
        except grpc.RpcError as error:
            status = error.code().name
            raise ExportError(f"gRPC {status}", 0 if status in RETRYABLE_GRPC else None) from None
        return _rejected(request, lambda: reply)

    def _open_channel(self) -> "grpc.Channel":
        """A scheme decides on TLS. Without one, TLS is used unless the destination says `insecure`."""
        from gitplus.otlp.quiet_grpc import grpc

        destination = self._destination
        url = split_address(destination.url or "http://localhost:4317")
        compression = grpc.Compression.Gzip if destination.gzip else None
        options = [("grpc.enable_http_proxy", 0)] if is_this_machine(url.hostname) else []
        if url.scheme == "http" or (destination.insecure and not url.scheme):
            return grpc.insecure_channel(host_of(url), options, compression=compression)
        files = (destination.certificate, destination.client_key, destination.client_certificate)
        credentials = grpc.ssl_channel_credentials(*(Path(path).read_bytes() if path else None for path in files))
        return grpc.secure_channel(host_of(url), credentials, options, compression=compression)


def split_address(address: str) -> SplitResult:
    """Parse a URL, or the bare `host:port` that gRPC also takes."""
    return urlsplit(address if "://" in address else f"//{address}")


def host_of(url: SplitResult) -> str:
    """The host and port, without any user name and password."""
    return url.netloc.rpartition("@")[2]


def _asked_pause(retry_after: str) -> float:
    """`Retry-After` holds seconds or a date."""
    try:
        if retry_after.isdecimal():
            return float(retry_after)
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return 0


def _rejected(request: Request, read: Callable[[], bytes]) -> int:
    """The request has been accepted, so a reply that cannot be read is no reason to send it again."""
    try:
        reply = read()
        if reply and request.encoding == "protobuf":
            from gitplus.otlp.replies import rejected_in

            return rejected_in(reply)
        partial = json.loads(reply)["partialSuccess"]
        return sum(max(int(count), 0) for name, count in partial.items() if name.startswith("rejected"))
    except (OSError, http.client.HTTPException, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return 0


def _login(url: SplitResult) -> dict[str, str]:
    if url.username is None:
        return {}
    pair = f"{unquote(url.username)}:{unquote(url.password or '')}"
    return {"authorization": f"Basic {b64encode(pair.encode()).decode()}"}
