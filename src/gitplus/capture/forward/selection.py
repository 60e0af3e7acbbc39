"""Which part of a request the user's backend would have received. No I/O."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gitplus.capture.harness.agents import AGENTS
from gitplus.capture.harness.backend import Route
from gitplus.otlp.recode import to_message, with_message
from gitplus.otlp.request import Request, Signal

Routes = Mapping[str | None, Route | None]
"""By the name of a coding agent; `None` stands for every other producer."""

_ITEMS: dict[Signal, str] = {"traces": "spans", "logs": "logs", "metrics": "metrics"}


def select(batch: Sequence[Request], routes: Routes) -> Iterator[tuple[Route, Request]]:
    """Split requests of one kind by route. A lone request that loses nothing keeps its exact bytes."""
    first = batch[0]
    items = _ITEMS[first.signal]
    messages = [to_message(request) for request in batch]
    groups: dict[str | None, Any] = defaultdict(type(messages[0]))
    for message in messages:
        for resource in getattr(message, f"resource_{items}"):
            producer = _producer(resource.resource, getattr(resource, f"scope_{items}"))
            getattr(groups[producer], f"resource_{items}").append(resource)
    for producer, message in groups.items():
        route = routes[producer]
        if route is None or first.signal not in route.destinations:
            continue
        if first.signal == "traces":
            _thin(message, route)
        if messages == [message]:
            yield route, first
        elif message.ByteSize():
            yield route, with_message(first, message)


def _producer(resource: Any, scopes: Any) -> str | None:
    """Scopes count as well as the service's name, since `OTEL_SERVICE_NAME` replaces that."""
    names = [pair.value.string_value for pair in resource.attributes if pair.key == "service.name"]
    names += [scope.scope.name for scope in scopes]
    return next((agent.name for agent in AGENTS.values() for name in names if name.startswith(agent.signatures)), None)


def _thin(message: Any, route: Route) -> None:
    """Remove the spans that exist only because of us, and whatever is then left empty."""
    for resource in message.resource_spans:
        for scope in resource.scope_spans:
            _keep(scope.spans, [route.keeps(span.name, span.trace_id.hex()) for span in scope.spans])
        _keep(resource.scope_spans, [bool(scope.spans) for scope in resource.scope_spans])
    _keep(message.resource_spans, [bool(resource.scope_spans) for resource in message.resource_spans])


def _keep(repeated: Any, kept: list[bool]) -> None:
    for index in reversed(range(len(kept))):
        if not kept[index]:
            del repeated[index]
