"""Syncs again and again, as beside a receiver."""

import random
import signal
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from gitplus.errors import GitPlusError, reason


def repeat(once: Callable[[], bool], pause: float, say: Callable[[str], None]) -> bool:
    """Go on through failures until SIGINT or SIGTERM, then do it one last time and return how that went.

    Pauses vary around `pause` seconds, so that machines that start together do not keep meeting.
    """
    stopping: SimpleQueue[int] = SimpleQueue()  # Unlike an Event, it is safe in a signal handler.

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        stopping.put(number)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    while True:
        try:
            once()
        except (GitPlusError, OSError) as error:
            say(reason(error))
        with suppress(Empty):
            stopping.get(timeout=pause * random.uniform(0.5, 1.5))
            return once()
