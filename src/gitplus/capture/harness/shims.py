"""Stand-ins at the front of `PATH`, which wire an agent at the moment that a script or another agent starts it."""

import shlex
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

import gitplus
from gitplus.capture.harness.agents import AGENTS, RUNNERS
from gitplus.capture.harness.base import find_program

_PACKAGE_ROOT = str(Path(gitplus.__file__).parents[1])
_PROGRAM = f"import sys; sys.path.append({_PACKAGE_ROOT!r}); from gitplus.capture.harness.relay import main; main()"


def install(folder: Path, environ: Mapping[str, str], wired: Collection[str]) -> list[str]:
    """Write a shim for each program that is installed, so that `command -v` stays true, and return their names.

    A program in `wired` gets none. It may itself be a wrapper that looks up its own name, which would never end.
    """
    names = [name for name in (*AGENTS, *RUNNERS) if name not in wired and find_program(name, environ)]
    folder.mkdir()
    for name in names:
        shim = folder / name
        relay = shlex.join([sys.executable, "-I", "-S", "-c", _PROGRAM, str(folder.parent), name])
        shim.write_text(f'#!/bin/sh\nexec {relay} "$@"\n')
        shim.chmod(0o700)
    return names
