"""Stand-ins at the front of `PATH`, which wire an agent at the moment that a script or another agent starts it."""

import shlex
from collections.abc import Collection, Mapping
from pathlib import Path

from gitplus.capture.harness.agents import AGENTS, RUNNERS
from gitplus.capture.harness.base import find_program, light_command


def install(folder: Path, environ: Mapping[str, str], wired: Collection[str]) -> list[str]:
    """Write a shim for each program that is installed, so that `command -v` stays true, and return their names.

    A program in `wired` gets none. It may itself be a wrapper that looks up its own name, which would never end.
    """
    names = [name for name in (*AGENTS, *RUNNERS) if name not in wired and find_program(name, environ)]
    relay = f"{light_command('gitplus.capture.harness.relay')} {shlex.quote(str(folder.parent))}"
    folder.mkdir()
    for name in names:
        shim = folder / name
        shim.write_text(f'#!/bin/sh\nexec {relay} {name} "$@"\n')
        shim.chmod(0o700)
    return names
