"""How a trusted step's signals leave at Level 3: directly, or through a Collector (section 6.3)."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from gitplus.errors import GitPlusError
from gitplus.otlp.destination import Destination
from gitplus.otlp.request import Signal
from gitplus.workflow.extended import collector
from gitplus.workflow.names import MODE
from gitplus.workflow.runtime import delivery
from gitplus.workflow.runtime.delivery import Batches, Delivery
from gitplus.workflow.runtime.runner import Runner

SECONDS: dict[Signal, float] = {"traces": delivery.LAST_FLUSH_SECONDS, "metrics": 5, "logs": 5}

Send = Callable[[Signal, Batches, Batches], dict[int, Delivery]]
"""Takes the requests for every endpoint, and those for the endpoints that lack the setup span."""


def sender(
    runner: Runner, usable: Mapping[int, Destination], delivered: Sequence[int], folder: Path, cleanup: ExitStack
) -> Send:
    """`delivered` are the endpoints that have the setup span. Under `collector`, nothing is ever sent directly."""
    mode = runner.get(MODE) or "direct"

    def directly(signal: Signal, batches: Batches, opening: Batches) -> dict[int, Delivery]:
        work = {place: (to, batches if place in delivered else opening + batches) for place, to in usable.items()}
        return delivery.dispatch(runner, signal, work, SECONDS[signal])

    program = collector.program(runner)
    if mode == "direct" or (mode == "auto" and not program):
        return directly
    loss = "The Collector is not used" if mode == "auto" else "Nothing was exported through the Collector"
    with runner.carrying_on("gh_aw.export.failure", loss):
        if not program:
            raise GitPlusError("there is none. Put otelcol-contrib on PATH, or set the variable GITPLUS_COLLECTOR")
        running = cleanup.enter_context(collector.running(runner, program, usable, folder))
        return lambda signal, batches, opening: running.send(signal, opening + batches, SECONDS[signal])
    return directly if mode == "auto" else lambda *_: {place: Delivery(1) for place in usable}
