"""What suites share: throw-away users, timing, and figures that know their target."""

import statistics
import sys
import time
from dataclasses import dataclass
from itertools import count

from bench import process
from tests.support.sandbox import Sandbox


@dataclass
class Figure:
    """`value` is what the target bounds: a ratio to something measured in the same run, wherever one exists."""

    name: str
    value: float
    unit: str
    detail: str = ""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def met(self):
        if self.at_most is not None:
            return self.value <= self.at_most
        return None if self.at_least is None else self.value >= self.at_least

    def __str__(self):
        bound = f"at most {self.at_most}" if self.at_most is not None else f"at least {self.at_least}"
        target = "" if self.met is None else f"[{bound}: {'met' if self.met else 'MISSED'}]"
        shown = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}"
        return f"{self.name:<52} {shown:>7} {self.unit:<12} {self.detail} {target}".rstrip()


class Lab:
    def __init__(self, folder, mlflow):
        self.folder = folder
        self.mlflow = mlflow
        self._users = count()

    def sandbox(self, *init_options):
        return Sandbox.create(self.folder / f"user-{next(self._users)}", *init_options)

    def seconds(self, *actions, runs=11):
        """The median time of each action. They take turns, so that a noisy machine slows them alike."""
        return self.seconds_after(*((lambda: None, lambda _, action=action: action()) for action in actions), runs=runs)

    def seconds_after(self, *pairs, runs):
        """The same for pairs of a preparation, which is not timed, and an action that takes its result."""
        times = [[] for _ in pairs]
        for turn in range(runs + 1):
            for (prepare, action), taken in list(zip(pairs, times, strict=True))[:: -1 if turn % 2 else 1]:
                prepared = prepare()
                start = time.perf_counter()
                action(prepared)
                taken.append(time.perf_counter() - start)
        return [statistics.median(taken[1:]) for taken in times]

    def once(self, name, sandbox, *arguments):
        """The time of one `git+` command, and its peak memory."""
        spent = process.spent(sandbox, *arguments)
        return Figure(name, spent.seconds, "s", f"{spent.cpu_seconds:.1f} s of CPU, {spent.peak_mebibytes:.0f} MiB")

    def against_python(self, name, sandbox, action, at_most=None, runs=11):
        """An action's time in bare interpreter starts."""
        taken, bare = self.seconds(action, lambda: sandbox.run(sys.executable, "-c", ""), runs=runs)
        return Figure(name, taken / bare, "x python", f"{taken * 1000:.0f} ms / {bare * 1000:.1f} ms", at_most)
