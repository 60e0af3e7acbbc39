"""One line on a terminal's stderr that says how far long work is. Quick work shows nothing."""

import sys
import time
from contextlib import suppress

from gitplus.progress import Step

_AFTER_SECONDS = 0.5
_EVERY_SECONDS = 0.1
_ESTIMATED_FROM_SECONDS = 2


class Line:
    """A `progress.Watcher`. The cursor stays at the start of the line, so that other output overwrites it."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _AFTER_SECONDS
        self._began = 0.0
        self._width = 0

    def __call__(self, step: Step | None) -> None:
        now = time.monotonic()
        if step is None:
            self._draw("")
            return
        if not step.done:
            self._began = now
        if now >= self._due or not step.total:  # A step of no size will not speak again.
            self._due = max(self._due, now + _EVERY_SECONDS)
            self._draw(_text(step, now - self._began))

    def _draw(self, text: str) -> None:
        if (text or self._width) and sys.stderr.isatty():
            with suppress(OSError):
                print(f"{text:<{self._width}}\r", end="", file=sys.stderr, flush=True)
            self._width = len(text)


def _text(step: Step, taken: float) -> str:
    if not step.total:
        return f"{step.name}..."
    text = f"{step.name}: {step.done:,} of {step.total:,}"
    if step.done and taken >= _ESTIMATED_FROM_SECONDS:
        minutes, seconds = divmod(round(taken * (step.total - step.done) / step.done), 60)
        text += f", {minutes}:{seconds:02} left"
    return text
