"""What the tests of exposures do again and again."""

import json
import tempfile
from pathlib import Path

from tests.support.sandbox import Sandbox

PRIVATE_WORD = "wombatcorp"
TASK = f"Fix refreshing tokens for {PRIVATE_WORD}"
DIRTY = "refresh_token = 'work in progress'"


def expose(sandbox, *options, session="s"):
    return sandbox.json("context", "for", "--task", TASK, "--session", session, *options)


def states(sandbox, *arguments, status=0):
    report = json.loads(sandbox.gitplus("context", "audit", *arguments, "--json", status=status).stdout)
    return [tuple(e[part]["state"] for part in ("signature", "pack", "view", "render")) for e in report["exposures"]]


def mirror(sandbox, *refspecs):
    """Another user's bare repository, after a push of these refs or of all."""
    copy = Sandbox.create(Path(tempfile.mkdtemp(dir=sandbox.home.parent)), "--bare")
    sandbox.git("push", "-q", copy.repo, *refspecs or ["--mirror"])
    return copy
