"""Which part of a request the user's backend would have received. No I/O."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import attrgetter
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
        if first.signal != "metrics":
            _thin(message, first.signal, route)
        if messages == [message]:
            yield route, first
        elif message.ByteSize():
            yield route, with_message(first, message)


def _producer(resource: Any, scopes: Any) -> str | None:
    """Scopes count as well as the service's name, since `OTEL_SERVICE_NAME` replaces that."""
    names = [pair.value.string_value for pair in resource.attributes if pair.key == "service.name"]
    names += [scope.scope.name for scope in scopes]
    return next((agent.name for agent in AGENTS.values() for name in names if name.startswith(agent.signatures)), None)


def _thin(message: Any, signal: Signal, route: Route) -> None:
    """Remove the spans and log events that exist only because of us, and whatever is then left empty."""

    def wanted(item: Any) -> bool:
        if signal == "traces":
            return route.keeps(item.name, item.trace_id.hex())
        names = (pair.value.string_value for pair in item.attributes if pair.key == "event.name")
        return not (route.withheld and next(names, "").startswith(route.withheld))

    scopes, items = f"scope_{_ITEMS[signal]}", "spans" if signal == "traces" else "log_records"
    resources = getattr(message, f"resource_{_ITEMS[signal]}")
    for resource in resources:
        for scope in getattr(resource, scopes):
            _keep(getattr(scope, items), wanted)
        _keep(getattr(resource, scopes), attrgetter(items))
    _keep(resources, attrgetter(scopes))


def _keep(repeated: Any, wanted: Callable[[Any], object]) -> None:
    for index in reversed(range(len(repeated))):
        if not wanted(repeated[index]):
            del repeated[index]
