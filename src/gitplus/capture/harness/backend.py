"""What the user's own backend would have received, by producer. A signal with no destination here is sent nowhere."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from gitplus.otlp.destination import Destination
from gitplus.otlp.request import Signal


@dataclass(frozen=True, slots=True)
class Sampling:
    """The sampler that we replaced: the share of traces kept, and a decision inherited through `TRACEPARENT`."""

    ratio: float = 1.0
    parent_trace: str | None = None
    parent_sampled: bool = True

    def keeps(self, trace_id: str) -> bool:
        """Decide by the hexadecimal id alone, so that a trace stays whole however it is batched."""
        if trace_id.lower() == self.parent_trace:
            return self.parent_sampled
        return int(trace_id[-16:] or "0", 16) < self.ratio * 2**64


@dataclass(frozen=True, slots=True)
class Route:
    """Where one producer's signals go.

    `withheld` holds the name prefixes of spans and log events that exist only because we switched them on.
    `headers_helper` is a shell command that prints more headers as JSON.
    """

    destinations: dict[Signal, Destination]
    sampling: Sampling = Sampling()
    withheld: tuple[str, ...] = ()
    headers_helper: str | None = field(default=None, compare=False)

    def keeps(self, name: str, trace_id: str) -> bool:
        """Whether the backend would have got this span."""
        return not name.startswith(self.withheld) and self.sampling.keeps(trace_id)


@dataclass(frozen=True, slots=True)
class Backend:
    """The route of each coding agent by name, and the `default` for every other producer.

    A wrapper script may set up telemetry after we have started it. The shim that sees the result leaves that agent's
    route in the folder `late`.
    """

    default: Route | None
    agents: dict[str, Route | None]
    late: Path


def leave_route(late: Path, agent: str, route: Route | None) -> None:
    """Tell the forwarder of an agent's route. The file appears whole or not at all."""
    late.mkdir(exist_ok=True)
    draft = late / f"{agent}.draft"
    draft.write_text(json.dumps(route and asdict(route)))
    draft.replace(late / f"{agent}.json")
