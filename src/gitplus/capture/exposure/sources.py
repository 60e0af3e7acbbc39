"""Where a run's model requests come from. This much is set up before the child starts, so it imports little."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from gitplus.capture.exposure.logs.folder import LogFolder
from gitplus.capture.harness.tapping import Routes
from gitplus.git.repository import Repository
from gitplus.otlp.listen import listen

if TYPE_CHECKING:
    from gitplus.capture.exposure.exposures import Exposures
    from gitplus.capture.recorder import Recorder
    from gitplus.capture.tap.server import Tap

SETTING = "gitplus.requestlogs"


class Sources:
    """The folder for request logs, and the tap if it was asked for. `agent` is the coding agent that is started."""

    def __init__(self, checkout: Repository, cleanup: ExitStack, *, tap: bool) -> None:
        self.began = time.time_ns()
        self.agent: str | None = None
        self.logs: str | None = None
        self.routes: Routes | None = None
        self.tap: Tap | None = None
        if checkout.work_tree and (checkout.setting(SETTING) or "").lower() not in ("false", "no", "off", "0"):
            with suppress(OSError):  # The same fault stops the snapshots, which say so.
                self.logs = str(cleanup.enter_context(LogFolder(checkout)).path)
        if tap:
            from gitplus.capture.tap import server

            listener, url = listen()
            self.routes = Routes(url)
            self.tap = server.Tap(cleanup.enter_context(listener), self.routes.upstreams)
            cleanup.callback(self.tap.stop)

    def start(self, recorder: "Recorder", session: str, on_request: Callable[[], None]) -> "Exposures":
        """Begin to record what comes. `on_request` hears of each tapped request."""
        from gitplus.capture.exposure.exposures import Exposures

        return Exposures(self, recorder, session, on_request)

    def silence(self) -> str | None:
        """One line, if something was pointed at the tap and no model call came."""
        if not (self.tap and self.routes and self.routes.upstreams) or self.tap.calls:
            return None
        return (
            "The tap saw no model call. A program that sets its own base URL goes around it: "
            "have it read ANTHROPIC_BASE_URL, OPENAI_BASE_URL or GOOGLE_GEMINI_BASE_URL."
        )
