"""What a running process holds. Linux only."""

import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


def mebibytes(pid, measure="VmRSS"):
    """Resident memory now, or with VmHWM at its peak."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status[measure].split()[0]) / 1024


def open_files(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


def cpu_seconds(pid):
    """Its own, and that of the children that it has waited for."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


class Spent(NamedTuple):
    """`cpu_seconds` include those of Git and other children; `peak_mebibytes` do not."""

    seconds: float
    cpu_seconds: float
    peak_mebibytes: float


def spent(sandbox, *arguments):
    """What one `git+` command takes, however long. Its `ru_maxrss` would start at this process's own."""
    start, cpu, peak = time.perf_counter(), sum(os.times()[2:4]), 0
    with sandbox.start("git+", *arguments, stdout=subprocess.DEVNULL) as command:
        while command.poll() is None:
            with suppress(OSError, KeyError):  # It has just ended.
                peak = mebibytes(command.pid, "VmHWM")
            time.sleep(0.02)
        assert command.returncode == 0, command.stderr.read()
    return Spent(time.perf_counter() - start, sum(os.times()[2:4]) - cpu, peak)
