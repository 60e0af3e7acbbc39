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

_RUNNERS_WITH_VERBS = ("pnpm", "yarn", "bun", "node")
_VERBS = ("dlx", "exec", "x")
_OPTIONS_WITH_VALUES = ("-p", "--package", "--prefix", "--registry", "--cache", "-w", "--workspace")


def recognize(command: Sequence[str]) -> tuple[Harness | None, int]:
    """The agent that a command starts, if it shows, and the position of the agent's own first argument."""
    if PurePath(command[0]).name not in (*RUNNERS, *_RUNNERS_WITH_VERBS):
        return _named(command[0]), 1
    for index, word in enumerate(command[1:], start=1):
        if not (word.startswith("-") or word in _VERBS or command[index - 1] in _OPTIONS_WITH_VALUES):
            package = re.sub(r"(?<=.)@[^/]*$", "", word)
            for agent in AGENTS.values():
                if package in (agent.package, agent.name) or f"node_modules/{agent.package}/" in word:
                    return agent, index + 1
            break
    return None, 1


def _named(program: str) -> Harness | None:
    return AGENTS.get(PurePath(program).name.removesuffix(".exe"))
