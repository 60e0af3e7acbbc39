"""How far long work is. The library reports it, and the interface that is running decides whether to show it."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

_T = TypeVar("_T")


class Step(NamedTuple):
    """`total` is 0 for a step whose size is not known."""

    name: str
    done: int = 0
    total: int = 0


Watcher = Callable[[Step | None], None]
"""Is told None when a step is over. It may raise, to end the work."""
_watcher: ContextVar[Watcher] = ContextVar("watcher", default=lambda step: None)


@contextmanager
def watched(watcher: Watcher) -> Iterator[None]:
    """Tell `watcher` of the work that this thread or task does inside."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def step(name: str, total: int = 0) -> Iterator[Callable[[int], None]]:
    """A step. Yields the function that says how much of it is done."""
    watcher = _watcher.get()
    try:
        watcher(Step(name, 0, total))
        yield lambda done: watcher(Step(name, done, total))
    finally:
        watcher(None)


def track(name: str, items: Collection[_T]) -> Iterator[_T]:
    """The items, as one step."""
    with step(name, len(items)) as reached:
        for done, item in enumerate(items, 1):
            yield item
            reached(done)
