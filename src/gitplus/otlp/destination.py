"""Where one signal is sent, and how the standard `OTEL_EXPORTER_OTLP_*` variables name that place."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote

from gitplus.otlp.request import Signal

GRPC = "grpc"
HTTP_PROTOBUF = "http/protobuf"
HTTP_JSON = "http/json"


@dataclass(frozen=True, slots=True)
class Destination:
    """An OTLP endpoint. With no `protocol`, a request leaves in the protocol and encoding that it came in.

    Over HTTP, `url` is used as written if `exact`, and gains `/v1/<signal>` otherwise. An empty `url` is the
    protocol's default port on this machine. `certificate` and the client's pair are paths of PEM files.
    """

    url: str
    exact: bool = False
    protocol: str | None = None
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    gzip: bool = False
    insecure: bool = False
    certificate: str | None = None
    client_certificate: str | None = None
    client_key: str | None = None

    @classmethod
    def from_environ(cls, environ: Mapping[str, str], signal: Signal) -> "Destination":
        """Read the variables as an SDK does: a signal's own variable wins, and an empty one is unset."""
        own = f"OTEL_EXPORTER_OTLP_{signal.upper()}_"

        def setting(name: str) -> str:
            return (environ.get(own + name) or environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")).strip()

        return cls(
            url=setting("ENDPOINT"),
            exact=bool(environ.get(own + "ENDPOINT")),
            protocol=setting("PROTOCOL") or None,
            headers=parse_headers(setting("HEADERS")),
            gzip=setting("COMPRESSION") == "gzip",
            insecure=setting("INSECURE").lower() == "true",
            certificate=setting("CERTIFICATE") or None,
            client_certificate=setting("CLIENT_CERTIFICATE") or None,
            client_key=setting("CLIENT_KEY") or None,
        )


def parse_headers(text: str) -> dict[str, str]:
    """Read `name=value,name=value` with percent-encoded values. Names come back in lower case."""
    pairs = (pair.partition("=") for pair in text.split(","))
    return {name.strip().lower(): unquote(value.strip()) for name, equals, value in pairs if equals and name.strip()}


def is_this_machine(host: str | None) -> bool:
    """Whether a host's name or address is a loopback one. A proxy would take it for its own."""
    from ipaddress import ip_address

    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False
