"""What a shim runs: wire the real program for the enclosing run, then become it."""

import os
import signal
import sys
from pathlib import Path

from gitplus.capture.harness import trail
from gitplus.capture.harness.backend import leave_route
from gitplus.capture.harness.base import Endpoint
from gitplus.capture.harness.launch import wire


def main() -> None:
    """The arguments are the folder of the launch that wrote the shim, then the command."""
    folder, command = Path(sys.argv[1]), sys.argv[2:]
    # A script may have cleared the environment and kept only PATH.
    environ = {**os.environ, trail.VARIABLE: str(folder / trail.FILE)}
    outer = trail.Trail.find(environ)
    if outer is None:
        sys.exit(f"git+: the run that would have recorded {command[0]} has ended. Start it again.")
    launch = wire(command, environ, Endpoint(outer.url, outer.token, outer.logs), folder.parent)
    if launch.harness and launch.backend:
        leave_route(launch.backend.late, launch.harness, launch.backend.agents[launch.harness])
    for notice in launch.notices:
        print(f"git+: {notice}", file=sys.stderr, flush=True)
    # Python ignores these two, and an ignored signal stays ignored in the program that replaces it.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(launch.argv[0], launch.argv, launch.env)
