"""Why a run may have captured nothing, and what to do about it."""

import os
import re
import shlex
import subprocess
from pathlib import PurePath

from gitplus.capture.harness.agents import AGENTS
from gitplus.capture.harness.base import find_program
from gitplus.capture.harness.launch import Launch
from gitplus.capture.harness.trail import taken_over

_PYTHON = re.compile(r"(python|pypy)[\d.]*")
_WRAPPER = "opentelemetry-instrument"
_BASE = {
    "opentelemetry.distro": "opentelemetry-distro",
    "opentelemetry.exporter.otlp.proto.http": "opentelemetry-exporter-otlp-proto-http",
}
_INSTRUMENTATIONS = {
    "openai": ("opentelemetry.instrumentation.genai.openai", "opentelemetry-instrumentation-genai-openai"),
    "anthropic": ("opentelemetry.instrumentation.genai.anthropic", "opentelemetry-instrumentation-genai-anthropic"),
    "google.genai": ("opentelemetry.instrumentation.google_genai", "opentelemetry-instrumentation-google-genai"),
}
"""For each model SDK, the module and the distribution of its official instrumentation."""

_PROBE = """
import importlib.util, sys
for name in sys.argv[1:]:
    try:
        if importlib.util.find_spec(name):
            print(name)
    except ImportError:
        pass
"""


def hint_when_silent(launch: Launch) -> str | None:
    """One line for a run in which no model call was seen."""
    if taken_over(launch.env):
        return "An inner `git+ run` recorded into a session of its own; see `git+ session list`."
    if launch.harness:
        agent = AGENTS[launch.harness]
        return f"{agent.title} reported no model call. If it made one: {agent.when_silent}."
    if python := _interpreter(launch):
        return _python_hint(launch, python)
    if any(PurePath(word).suffix == ".py" for word in launch.argv):
        return _install("pip", [*_BASE.values(), _INSTRUMENTATIONS["openai"][1]], launch)
    return (
        "The program must export OpenTelemetry to $OTEL_EXPORTER_OTLP_ENDPOINT, or be run with --tap. "
        "A wrapper script should start a coding agent by its name, not by its full path."
    )


def _interpreter(launch: Launch) -> str | None:
    """The Python that the command names, or that its script's first line does."""
    words = launch.argv[:2] if PurePath(launch.argv[0]).name == _WRAPPER else launch.argv[:1]
    program = find_program(words[-1], launch.env)
    if program and os.access(program, os.R_OK):
        with open(program, "rb") as script:
            line = script.readline(256)
        words += line[2:].decode(errors="replace").split() if line.startswith(b"#!") else []
    return next((word for word in words if _PYTHON.fullmatch(PurePath(word).name)), None)


def _python_hint(launch: Launch, python: str) -> str:
    """Ask that interpreter which model SDKs it has, and name only what is missing for them."""
    modules = [*_BASE, *_INSTRUMENTATIONS, *(module for module, _ in _INSTRUMENTATIONS.values())]
    try:
        probe = [python, "-c", _PROBE, *modules]
        present = subprocess.run(probe, env=launch.env, capture_output=True, text=True, timeout=5).stdout.split()
    except (OSError, subprocess.TimeoutExpired):
        present = []
    sdks = [sdk for sdk in _INSTRUMENTATIONS if sdk in present] or ["openai"]
    needed = _BASE | dict(_INSTRUMENTATIONS[sdk] for sdk in sdks)
    missing = [distribution for module, distribution in needed.items() if module not in present]
    return _install(f"{shlex.quote(python)} -m pip", missing, launch)


def _install(pip: str, missing: list[str], launch: Launch) -> str:
    steps = [f"run `{pip} install {' '.join(missing)}`"] if missing else []
    if _WRAPPER not in (PurePath(word).name for word in launch.argv):
        steps.append(f"put `{_WRAPPER}` before the Python command")
    if not steps:
        return "The program is instrumented, so it either called no model or ended before it could export."
    return f"To instrument this Python program, {', then '.join(steps)}. Or pass --tap, which needs none of that."
