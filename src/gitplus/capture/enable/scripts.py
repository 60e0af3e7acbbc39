"""The scripts in the user's Git+ folder: a shim for each installed agent, and the one that hooks call."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

import gitplus
from gitplus.capture.enable import edits
from gitplus.capture.harness import trail
from gitplus.capture.harness.agents import AGENTS, RUNNERS
from gitplus.capture.harness.base import light_command
from gitplus.capture.hooks.entry import ENABLED
from gitplus.ledger.keys import config_folder

# First arguments with which no agent calls a model. Each would leave an empty session.
_CHORES = "-h|--help|help|-v|-V|--version|version|login|logout|auth|mcp|plugin|completion|doctor|install|update|upgrade"

_SHIM = """#!/bin/sh
# Written by `git+ enable`. It records agents in an enabled repository, and is plain {name} anywhere else.
rest=$PATH: PATH=
while [ -n "$rest" ]; do
    [ "${{rest%%:*}}" -ef {folder} ] || PATH=$PATH${{rest%%:*}}:
    rest=${{rest#*:}}
done
PATH=${{PATH%:}}
{plain_unless_agent}
if [ ! -f "${{{under_run}-}}" ] && {installed} &&
    [ -f "$(git rev-parse --git-common-dir 2>/dev/null)/{enabled}" ]; then
    exec {python} -E -P -c {run} run -- {name} "$@"
fi
exec {name} "$@"
"""
_RUN = """
import os, sys
try:
    import gitplus.cli.commands.run
except Exception:
    print("git+: not recording: git+ does not load. Install it again.", file=sys.stderr, flush=True)
    os.execvp(sys.argv[3], sys.argv[3:])
from gitplus.cli.main import main
main()
"""
_HOOK = """#!/bin/sh
# Written by `git+ enable`. Agents' hooks call it.
{installed} || exit 0
exec {command} hook "$@"
"""


def shim_folder() -> Path:
    return config_folder() / "bin"


def hook_script() -> Path:
    return config_folder() / "hook"


def installed(names: Iterable[str] = AGENTS) -> list[str]:
    """Only these get a shim, so that `command -v` stays true."""
    ours = shim_folder().resolve()
    path = os.pathsep.join(entry for entry in os.get_exec_path() if Path(entry).resolve() != ours)
    return [name for name in names if shutil.which(name, path=path)]


def installation() -> dict[str, str]:
    """Shell for this installation's interpreter, and for the test that it is still there."""
    python = shlex.quote(sys.executable)
    return {"python": python, "installed": f"[ -x {python} ] && [ -f {shlex.quote(gitplus.__file__)} ]"}


def _wanted() -> dict[Path, str]:
    """Each script as this installation writes it. Once Git+ is uninstalled, they all step aside."""
    shared = installation()
    fields = {"run": shlex.quote(_RUN), "folder": shlex.quote(str(shim_folder())), "under_run": trail.VARIABLE}
    shims = {
        shim_folder() / name: _SHIM.format(
            name=name, enabled=ENABLED, plain_unless_agent=_filter(name), **fields, **shared
        )
        for name in installed([*AGENTS, *RUNNERS])
    }
    return {hook_script(): _HOOK.format(command=light_command("gitplus.cli.main"), **shared), **shims}


def _filter(name: str) -> str:
    """The line that runs the plain program, unless the arguments start an agent's session."""
    if name in AGENTS:
        return f'case ${{1-}} in {_CHORES}) exec {name} "$@" ;; esac'
    packages = "|".join(f'*" {agent.package}"[@\\ ]*' for agent in AGENTS.values())
    return f'case " $* " in {packages}) ;; *) exec {name} "$@" ;; esac'


def install() -> None:
    """Write the scripts that are missing or stale."""
    for path, text in _wanted().items():
        if edits.read(path) != text:
            edits.write(path, text)
        path.chmod(0o755)
