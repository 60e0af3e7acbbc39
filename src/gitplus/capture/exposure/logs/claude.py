"""Claude Code's raw API bodies: a file for each request that it sends, and an index line for each answer."""

from contextlib import suppress
from functools import partial

from gitplus.capture.dialects.values import embedded_json
from gitplus.capture.exposure.exposer import Exposer, Sent
from gitplus.capture.exposure.formats import ANTHROPIC
from gitplus.capture.exposure.logs.pending import Pending
from gitplus.capture.exposure.logs.taken import Taken
from gitplus.capture.shapes import Json, parsed, table
from gitplus.errors import BadInput
from gitplus.privacy.labels import identifier, label
from gitplus.records.trace import Answered

_PATIENCE = 5  # Seconds that a file may stand still before its writer counts as done with it.
_MAX_EARLY = 64


class ClaudeLog:
    def __init__(self, exposer: Exposer) -> None:
        self._exposer = exposer
        self._pending = Pending(exposer, "claude")
        self._requests: list[Taken] = []
        self._indexes: list[Taken] = []
        self._answers: list[Json] = []

    def take(self, file: Taken) -> None:
        if file.path.name.endswith(".request.json"):
            self._requests.append(file)
        elif file.path.name == "index.jsonl":
            self._indexes.append(file)
        else:
            file.close()

    def read(self) -> None:
        """An answer's line can be there before its request's file is whole, and then waits for it."""
        for file in sorted(self._requests, key=lambda file: file.written_at):
            if (file.fill() and self._ask(file)) or self._gave_up(file):
                self._requests.remove(file)
                file.close()
        for file in list(self._indexes):
            self._answers += [embedded_json(line.decode(errors="replace")) for line in file.lines()]
            if file.idle_seconds > _PATIENCE:
                self._indexes.remove(file)
                file.close()
        early = []
        for told in self._answers:
            if (name := str(told.get("request_file"))) in self._pending:
                answer = Answered(identifier(told.get("message_id")), identifier(told.get("request_id")))
                self._pending.answered(name, answer)
            else:
                early.append(told)
        self._answers = early[-_MAX_EARLY:]

    def close(self) -> None:
        for _ in self._requests:
            self._exposer.lose(_unreadable())
        for file in (*self._requests, *self._indexes):
            file.close()
        self._pending.close()

    def _ask(self, file: Taken) -> bool:
        try:
            request = table(parsed(file.data))
        except BadInput:
            return False
        session = None
        with suppress(BadInput):
            session = table(parsed(str(table(request.get("metadata")).get("user_id")))).get("session_id")
        sent = Sent(self._pending.capture, file.written_at, label(session))
        self._pending.asked(file.path.name, file.data, sent, partial(ANTHROPIC.prompt, request))
        return True

    def _gave_up(self, file: Taken) -> bool:
        if stalled := file.idle_seconds > _PATIENCE:
            self._exposer.lose(_unreadable())
        return stalled


def _unreadable() -> BadInput:
    return BadInput("Claude Code's log of a request is cut off")
