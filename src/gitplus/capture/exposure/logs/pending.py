"""Requests that a log has told of, until it tells how they were answered."""

from collections.abc import Callable

from gitplus.capture.exposure.exposer import Exposer, Sent
from gitplus.capture.exposure.formats import Prompt
from gitplus.records import trace

_MAX_UNANSWERED = 64


class Pending:
    """A request that is sent again, byte for byte, before it has been answered is a retry, and shares its exposure."""

    def __init__(self, exposer: Exposer, agent: str) -> None:
        self.capture = trace.Capture(trace.REQUEST_LOG, producer=agent)
        self._exposer = exposer
        self._by_name: dict[str, int] = {}
        self._waiting: dict[int, Sent] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    def asked(self, name: str, body: bytes, sent: Sent, read: Callable[[], Prompt]) -> None:
        self._by_name[name] = key = hash((sent.conversation, body))
        if key not in self._waiting:
            self._waiting[key] = sent
            self._exposer.examine(sent, len(body), read)
        if len(self._waiting) > _MAX_UNANSWERED:
            self._exposer.write(self._waiting.pop(next(iter(self._waiting))))

    def answered(self, name: str, answer: trace.Answered) -> None:
        if name in self._by_name and (sent := self._waiting.pop(self._by_name.pop(name), None)):
            self._exposer.write(sent, answer)

    def close(self) -> None:
        """Write the exposures of the requests that failed, or were cut off."""
        for sent in self._waiting.values():
            self._exposer.write(sent)
        self._waiting.clear()
