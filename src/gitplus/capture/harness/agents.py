"""The coding agents that we know, and how to spot one in a command line."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from gitplus.capture.harness.base import Harness
from gitplus.capture.harness.claude import Claude
from gitplus.capture.harness.codex import Codex
from gitplus.capture.harness.copilot import Copilot
from gitplus.capture.harness.gemini import Gemini
from gitplus.capture.harness.opencode import OpenCode

AGENTS: dict[str, Harness] = {agent.name: agent for agent in (Claude(), Codex(), Gemini(), Copilot(), OpenCode())}
RUNNERS = ("npx", "bunx", "pnpx")
"""Programs whose only job is to run a package's command."""

_RUNNERS_WITH_VERBS = ("pnpm", "yarn", "bun")
_VERBS = ("dlx", "exec", "x")
_OPTIONS_WITH_VALUES = ("-p", "--package", "--prefix", "--registry", "--cache", "-w", "--workspace")


def recognize(command: Sequence[str]) -> tuple[Harness | None, int]:
    """The agent that a command starts, if it shows, and the position of the agent's own first argument."""
    program = PurePath(command[0]).name
    if program == "node":
        script = "".join(command[1:2])
        return next((agent for agent in AGENTS.values() if f"node_modules/{agent.package}/" in script), None), 2
    if program not in (*RUNNERS, *_RUNNERS_WITH_VERBS):
        return AGENTS.get(program.removesuffix(".exe")), 1
    for index, word in enumerate(command[1:], start=1):
        if not (word.startswith("-") or word in _VERBS or command[index - 1] in _OPTIONS_WITH_VALUES):
            package = re.sub(r"(?<=.)@[^/]*$", "", word)
            return next((agent for agent in AGENTS.values() if package in (agent.package, agent.name)), None), index + 1
    return None, 1
