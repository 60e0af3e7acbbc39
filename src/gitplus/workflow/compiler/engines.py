"""The steps that install and run each engine. An agent keeps its own permission defaults: we switch none off."""

import re
import shlex
from dataclasses import dataclass
from typing import Any

from gitplus.capture.harness.agents import AGENTS
from gitplus.workflow.compiler import steps
from gitplus.workflow.compiler.mcp import Routes
from gitplus.workflow.compiler.steps import Step
from gitplus.workflow.compiler.support import check_table, refusal
from gitplus.workflow.contract import expressions
from gitplus.workflow.contract.table import Table, as_text


@dataclass(frozen=True)
class Engine:
    """`arguments` make it read its prompt from standard input, and exit when it is done."""

    version: str
    arguments: tuple[str, ...]
    key_variable: str
    key: str


ENGINES = {
    "claude": Engine("2.1.358", ("--print",), "ANTHROPIC_API_KEY", "secrets.ANTHROPIC_API_KEY"),
    "codex": Engine("0.177.4", ("exec",), "CODEX_API_KEY", "secrets.CODEX_API_KEY || secrets.OPENAI_API_KEY"),
    "copilot": Engine("1.0.102", (), "COPILOT_GITHUB_TOKEN", "secrets.COPILOT_GITHUB_TOKEN"),
    "gemini": Engine("0.72.0", ("--skip-trust",), "GEMINI_API_KEY", "secrets.GEMINI_API_KEY"),
}

_INSTALL = """\
npm install --global --prefix "$RUNNER_TEMP/gitplus-engine" --no-audit --no-fund "$PACKAGE"
echo "$RUNNER_TEMP/gitplus-engine/bin" >> "$GITHUB_PATH"
"""
_RUN = """\
if [ -n "$GITPLUS" ]; then set -- "$GITPLUS" workflow job agent -- "$@"; fi
printf '%s' "$GITPLUS_PROMPT" > "$RUNNER_TEMP/gitplus-prompt.md"
unset GITPLUS_PROMPT
exec "$@" < "$RUNNER_TEMP/gitplus-prompt.md"
"""


def engine_steps(
    name: str, engine: Table, model: str, prompt: str, minutes: Any, permissions: Any, servers: Routes
) -> list[Step]:
    """Install the engine, unless `command` names it or the runner has it, and run it."""
    if name not in ENGINES:
        raise refusal(engine.where("id"), f"the engine `{name}` is not one of {', '.join(ENGINES)}, so it")
    check_table(engine, ("id", "version", "model", "command", "args", "env"), "engine.")
    known, version = ENGINES[name], engine.text("version")
    if not re.fullmatch(r"[\w.-]*", version):
        raise engine.fault("version", "`version` is not a version", "Write one such as 1.2.3, or latest.")
    words = [engine.text("command") or name, *known.arguments, *map(as_text, engine.sequence("args"))]
    words += [*(["--model", model] if model else []), *servers.arguments(name)]
    # An expression's value is never script text.
    passed = {f"GITPLUS_WORD_{n}": word for n, word in enumerate(words) if expressions.has_expression(word)}
    line = (f'"$GITPLUS_WORD_{n}"' if f"GITPLUS_WORD_{n}" in passed else shlex.quote(w) for n, w in enumerate(words))
    by_permission = name == "copilot" and isinstance(permissions, dict) and "copilot-requests" in permissions
    env = {
        "GITPLUS": steps.PROGRAM,
        "GH_AW_TIMEOUT_MINUTES": minutes,
        known.key_variable: f"${{{{ {'github.token' if by_permission else known.key} }}}}",
        **engine.table("env"),
        **passed,
        **servers.env,
        "GITPLUS_PROMPT": prompt,
    }
    title, package = AGENTS[name].title, AGENTS[name].package
    run = f"set -- {' '.join(line)}\n{_RUN}"
    install = _INSTALL if version else f"if command -v {name} > /dev/null; then exit 0; fi\n{_INSTALL}"
    wanted = {"PACKAGE": f"{package}@{version or known.version}"}
    return [
        *([] if engine.get("command") else [steps.script(f"Install {title}", install, wanted)]),
        steps.script(f"Run {title}", run, env, id="agentic_execution", timeout_minutes=minutes),
    ]
