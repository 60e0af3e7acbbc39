"""The `pre-receive` hook that enforces the policy on a Git server."""

import os
import shlex
import sys
from pathlib import Path

from gitplus.errors import BadInput
from gitplus.git import hooks, refs
from gitplus.git.repository import Repository

_HOOK = """gitplus_updates=$(cat)
printf '%s\\n' "$gitplus_updates" | {python} -P -m gitplus policy pre-receive || exit
exec <<UPDATES
$gitplus_updates
UPDATES
"""


def install(repository: Repository) -> Path:
    """Add our lines to the hook, and return its path. What is there already still gets the same input."""
    return hooks.install(repository, "pre-receive", _HOOK.format(python=shlex.quote(sys.executable)))


def updates(given: bytes) -> dict[str, refs.Move]:
    """The moves of a push, from the lines that Git gives the hook."""
    moves = {}
    for line in filter(None, map(str.split, os.fsdecode(given).split("\n"))):
        if len(line) != 3:
            raise BadInput("The input is not what Git gives a pre-receive hook", "Give lines of OLD NEW REF.")
        moves[line[2]] = refs.Move(*(oid if oid.strip("0") else None for oid in line[:2]))
    return moves
