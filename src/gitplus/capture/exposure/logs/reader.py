"""Empties a run's log folder as the agents fill it."""

from pathlib import Path
from threading import Event, Thread

from gitplus.capture.exposure.exposer import Exposer
from gitplus.capture.exposure.logs.claude import ClaudeLog
from gitplus.capture.exposure.logs.codex import CodexLog
from gitplus.capture.exposure.logs.taken import take_all

_POLL_SECONDS = 0.04


class LogReader:
    """Each agent writes to the subfolder of its name. A log that cannot be read is deleted all the same."""

    def __init__(self, folder: Path, exposer: Exposer) -> None:
        self._folder, self._exposer = folder, exposer
        self._logs: dict[str, ClaudeLog | CodexLog] = {"claude": ClaudeLog(exposer), "codex": CodexLog(exposer)}
        self._stopping = Event()
        self._thread = Thread(target=self._watch, name="request-logs", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Read what is left."""
        self._stopping.set()
        self._thread.join()

    def _watch(self) -> None:
        last = False
        while not last:
            last = self._stopping.wait(_POLL_SECONDS)
            for agent, log in self._logs.items():
                try:
                    for file in take_all(self._folder / agent):
                        log.take(file)
                    log.read()
                    if last:
                        log.close()
                except Exception as error:
                    self._exposer.lose(error)
