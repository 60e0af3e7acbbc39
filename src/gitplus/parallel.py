"""Spreads long reading over the machine's cores.

It starts its own processes: `multiprocessing` would fork a caller's threads, or run a caller's main script again.
"""

import gc
import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from subprocess import DEVNULL, PIPE, Popen
from typing import IO, TypeVar

_C = TypeVar("_C")
_I = TypeVar("_I")
_R = TypeVar("_R")
_MAX_PROCESSES = 6  # More would only wait for the one that takes their results.


def spread(
    work: Callable[[_C, Sequence[_I]], Iterable[_R]], context: _C, items: Sequence[_I], each: int
) -> Iterator[_R]:
    """What `work(context, items)` yields, which must be one result an item, in order. All of it must pickle.

    A process is started for `each` items. If one fails, the rest is done here, where its error can be raised.
    """
    done = 0
    if (count := min(len(items) // each, os.cpu_count() or 1, _MAX_PROCESSES)) > 1:
        with ExitStack() as stack, suppress(OSError, EOFError, pickle.UnpicklingError):
            outputs = [_start(stack, (work, context, items[first::count])) for first in range(count)]
            for done in range(len(items)):
                yield pickle.load(outputs[done % count])
            return
    yield from work(context, items[done:])


def _start(stack: ExitStack, job: object) -> IO[bytes]:
    command = [sys.executable, "-P", "-m", __name__]
    process = stack.enter_context(Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, pipesize=2**20))
    stack.callback(process.kill)
    assert process.stdin
    assert process.stdout
    with process.stdin:
        pickle.dump(job, process.stdin)
    return process.stdout


if __name__ == "__main__":
    gc.set_threshold(50_000)
    function, *arguments = pickle.load(sys.stdin.buffer)
    for result in function(*arguments):
        pickle.dump(result, sys.stdout.buffer)
