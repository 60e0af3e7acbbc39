"""Puts the arguments that hooks send back together, and finds the tool call that they belong to. In memory only."""

import json
from binascii import a2b_base64
from collections import OrderedDict, deque
from collections.abc import Callable, Sequence
from threading import Lock
from typing import Any, NamedTuple

from gitplus.audit.sightings import interval
from gitplus.capture.attribution import hook_key, may_write
from gitplus.capture.shapes import strings
from gitplus.privacy.labels import identifier
from gitplus.records.trace import ToolOperation

_REMEMBERED = 32
_LEEWAY = 20 * 10**6  # A hook fires inside its call's span, but the agent has a clock of its own.


class _Heard(NamedTuple):
    tool: str
    time: int
    texts: list[str]


class _Told(NamedTuple):
    tool: str
    start: int
    end: int
    call: str


class Quotes:
    """`quote` hears a call's key and its texts. `alone` says that no telemetry is coming. `told` takes any thread."""

    def __init__(self, quote: Callable[[str, Sequence[str]], None], *, alone: bool) -> None:
        self._quote = quote
        self._alone = alone
        self._coming: OrderedDict[int, tuple[dict[str, Any], list[str]]] = OrderedDict()
        self._heard: deque[_Heard] = deque(maxlen=_REMEMBERED)
        self._told: deque[_Told] = deque(maxlen=_REMEMBERED)
        self._lock = Lock()

    def expect(self, event: dict[str, Any], tool: ToolOperation) -> None:
        """The event of a call that has ended. Its arguments may follow."""
        if may_write(tool):
            self._coming[event["time"]] = event, []
            if len(self._coming) > _REMEMBERED:
                self._coming.popitem(last=False)

    def hear(self, piece: dict[str, Any]) -> None:
        """Arguments count only when whole: what an editor's leave out is taken to be someone else's."""
        if (time := piece["time"]) not in self._coming:
            return
        event, pieces = self._coming[time]
        pieces.append(piece["text"])
        if piece["more"]:
            return
        del self._coming[time]
        texts = list(strings(json.loads(a2b_base64("".join(pieces)))))
        if (call := identifier(event.get("call"))) or self._alone:
            self._quote(call or hook_key(time), texts)
        elif event["agent"] == "copilot":  # The others' request logs give the arguments, with the id.
            with self._lock:
                self._heard.append(_Heard(event["tool"], time, texts))
                self._pair()

    def told(self, tool: ToolOperation) -> None:
        """A call as telemetry has it, with the id that its hook may lack."""
        if tool.tool.call_id and may_write(tool) and (ran := interval(tool)):
            with self._lock:
                self._told.append(_Told(tool.tool.name, *ran, tool.tool.call_id))
                self._pair()

    def _pair(self) -> None:
        """Either may come first. Of several calls of one tool, a hook is that of the one which ended nearest to it."""
        pairs = [
            (abs(told.end - heard.time), told, heard)
            for told in self._told
            for heard in self._heard
            if told.tool == heard.tool and told.start <= heard.time <= told.end + _LEEWAY
        ]
        if pairs:
            _, told, heard = min(pairs)
            self._told.remove(told)
            self._heard.remove(heard)
            self._quote(told.call, heard.texts)
