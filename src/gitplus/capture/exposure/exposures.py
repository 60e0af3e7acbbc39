"""Feeds the request logs, Gemini's telemetry and the tap to one exposer, for as long as a run lasts."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gitplus.capture.exposure.exposer import Exposer
from gitplus.capture.exposure.logs import gemini
from gitplus.capture.exposure.logs.reader import LogReader
from gitplus.capture.recorder import Recorder

if TYPE_CHECKING:
    from gitplus.capture.exposure.sources import Sources

_PATIENCE = 10  # Seconds for what is left when the agent has ended. An agent that waits for a model leaves nothing.


class Exposures:
    def __init__(self, sources: "Sources", recorder: Recorder, session: str, on_request: Callable[[], None]) -> None:
        self._exposer = Exposer(recorder, session, sources.began)
        self._endings: list[Callable[[], None]] = []
        if sources.logs:
            self._endings.append(LogReader(Path(sources.logs), self._exposer).stop)
            if not (sources.agent == "gemini" and sources.routes and sources.routes.upstreams):
                recorder.listeners.append(partial(gemini.read_export, self._exposer))
        if sources.tap:
            from gitplus.capture.tap.calls import TappedCalls

            calls = TappedCalls(self._exposer, on_request, compactions=sources.agent is None)
            sources.tap.send_to(calls.hear)
            self._endings.append(sources.tap.stop)

    def finish(self) -> dict[str, str]:
        """Record what is left. Returns a health reason and a sentence for each kind of loss."""
        for ending in self._endings:
            ending()
        return self._exposer.finish(_PATIENCE)
