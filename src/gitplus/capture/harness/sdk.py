"""The standard `OTEL_*` variables: what they asked for, and what they must say for everything to reach us."""

import re
from collections.abc import Callable, Mapping

from gitplus.capture.harness.backend import Route, Sampling
from gitplus.capture.harness.base import Endpoint
from gitplus.otlp.destination import HTTP_PROTOBUF, Destination
from gitplus.otlp.request import SIGNALS, Signal

RECORDED: tuple[Signal, ...] = ("traces", "logs")
BATCH_DELAY_MS = "20"
"""Any program can crash, so a batch must not wait long."""
HURRIED = {"OTEL_BSP_SCHEDULE_DELAY": "5", "OTEL_BLRP_SCHEDULE_DELAY": "5"}
"""For an agent that exits without flushing, some 10 to 20 ms after its last signal."""

_BACKEND_SETTING = re.compile(
    r"OTEL_EXPORTER_OTLP_((TRACES|LOGS|METRICS)_)?"
    r"(ENDPOINT|HEADERS|COMPRESSION|INSECURE|CERTIFICATE|CLIENT_CERTIFICATE|CLIENT_KEY)"
)
_TRACEPARENT = re.compile(r"([0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-)([0-9a-f]{2})")


def redirect(environ: Mapping[str, str], endpoint: Endpoint) -> dict[str, str | None]:
    """The variables to change, with `None` for those to remove.

    A protocol that the user chose stays, since the receiver speaks them all and the program may have only that
    exporter. With a backend and no protocol, the SDK's own default stays, since the backend expects it.
    """
    changes: dict[str, str | None] = {name: None for name in environ if _BACKEND_SETTING.fullmatch(name)}
    if not any(Destination.from_environ(environ, signal).url for signal in SIGNALS):
        changes["OTEL_EXPORTER_OTLP_PROTOCOL"] = environ.get("OTEL_EXPORTER_OTLP_PROTOCOL") or HTTP_PROTOBUF
    for signal in RECORDED:
        if signal == "traces" or exporters(environ, signal):
            changes[exporter_variable(signal)] = with_otlp(environ, signal)
    changes |= {
        "OTEL_EXPORTER_OTLP_ENDPOINT": endpoint.url,
        "OTEL_EXPORTER_OTLP_HEADERS": endpoint.headers,
        "OTEL_SDK_DISABLED": None,
        "OTEL_TRACES_SAMPLER": "always_on",
        "OTEL_TRACES_SAMPLER_ARG": None,
        **dict.fromkeys(HURRIED, BATCH_DELAY_MS),
    }
    if parent := _TRACEPARENT.fullmatch(environ.get("TRACEPARENT", "")):
        changes["TRACEPARENT"] = f"{parent[1]}{int(parent[3], 16) | 1:02x}"
    return changes | bypass_proxy(environ)


def bypass_proxy(environ: Mapping[str, str]) -> dict[str, str]:
    """Keep loopback traffic away from an HTTP proxy, in both spellings, as programs differ on which they read."""
    if not any(value for name, value in environ.items() if name.lower().endswith("_proxy")):
        return {}
    changes = {}
    for name in ("NO_PROXY", "no_proxy"):
        hosts = environ.get(name) or environ.get(name.swapcase(), "")
        listed = hosts == "*" or "127.0.0.1" in hosts.split(",")
        changes[name] = hosts if listed else f"{hosts},127.0.0.1".lstrip(",")
    return changes


def exporter_variable(signal: Signal) -> str:
    return f"OTEL_{signal.upper()}_EXPORTER"


def exporters(environ: Mapping[str, str], signal: Signal) -> list[str]:
    return [name.strip() for name in environ.get(exporter_variable(signal), "").split(",") if name.strip()]


def names_otlp(environ: Mapping[str, str], signal: Signal) -> bool:
    return any(name.startswith("otlp") for name in exporters(environ, signal))


def with_otlp(environ: Mapping[str, str], signal: Signal) -> str:
    """The user's exporters for a signal, with OTLP among them."""
    kept = [name for name in exporters(environ, signal) if name != "none"]
    return ",".join(kept if names_otlp(environ, signal) else [*kept, "otlp"])


def route(environ: Mapping[str, str]) -> Route | None:
    """Where an ordinary SDK would have sent each signal."""

    def destination(signal: Signal) -> Destination | None:
        found = Destination.from_environ(environ, signal)
        return found if names_otlp(environ, signal) or (found.url and not exporters(environ, signal)) else None

    return None if disabled(environ) else route_to(destination, environ)


def disabled(environ: Mapping[str, str]) -> bool:
    return environ.get("OTEL_SDK_DISABLED", "").lower() == "true"


def route_to(destination: Callable[[Signal], Destination | None], environ: Mapping[str, str]) -> Route | None:
    """The route of a producer that samples as `environ` says, or `None` if no signal has a destination."""
    destinations = {signal: found for signal in SIGNALS if (found := destination(signal))}
    return Route(destinations, _sampling(environ)) if destinations else None


def _sampling(environ: Mapping[str, str]) -> Sampling:
    sampler = environ.get("OTEL_TRACES_SAMPLER", "").strip().lower() or "parentbased_always_on"
    ratio = 0.0 if sampler.endswith("always_off") else 1.0
    if sampler.endswith("traceidratio"):
        try:
            ratio = float(environ.get("OTEL_TRACES_SAMPLER_ARG", ""))
        except ValueError:
            ratio = 1.0
    parent = _TRACEPARENT.fullmatch(environ.get("TRACEPARENT", ""))
    if parent and sampler.startswith("parentbased_"):
        return Sampling(ratio, parent[2], bool(int(parent[3], 16) & 1))
    return Sampling(ratio)
