"""Turn a command into a launch whose telemetry reaches us."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

from gitplus.capture.harness import claude, sdk, shims, tapping, trail
from gitplus.capture.harness.agents import AGENTS, recognize
from gitplus.capture.harness.backend import Backend
from gitplus.capture.harness.base import Endpoint, Harness, Start
from gitplus.capture.harness.tapping import Redirect, Refusal, Routes


@dataclass(frozen=True, slots=True)
class Launch:
    """What to start. `harness` names the coding agent if the command shows one; `notices` are for the user."""

    argv: list[str]
    env: dict[str, str] = field(repr=False)
    harness: str | None
    notices: list[str]
    backend: Backend | None


def wire(
    command: Sequence[str], environ: Mapping[str, str], endpoint: Endpoint, scratch: Path, tap: Routes | None = None
) -> Launch:
    """Wire `command` to `endpoint`, and its model calls to `tap`. The private `scratch` must outlast the child.

    An agent is reached in three ways, from the surest down: its arguments when the command shows it, a shim when
    something finds it on `PATH`, and variables alone when something starts it by its full path. Under another
    `git+ run`, the inner one takes over: it records, and forwards to the backend that the user had set.
    """
    outer = trail.Trail.find(environ)
    own = outer.undo(environ) if outer else dict(environ)
    shown, first = recognize(command)
    earlier = outer.wired if outer and outer.token == endpoint.token else []
    if outer and not earlier:
        # The outer run's folder may be read-only here, inside an agent's sandbox.
        with suppress(OSError):
            outer.note_takeover()
    # An agent that was wired earlier is here because a wrapper of its name hands on the arguments that we gave it.
    agent = shown if shown and shown.name not in earlier else None
    folder = Path(tempfile.mkdtemp(dir=scratch))
    starts = {name: Start(command[first:] if known is agent else (), own, Path.cwd()) for name, known in AGENTS.items()}

    notices: list[str] = []
    logs = endpoint.logs
    redirect = _redirect(agent, starts[agent.name if agent else "claude"], tap, notices) if tap else None
    if agent and redirect:  # The tap sees all that the agent's own log would.
        endpoint = replace(endpoint, logs=None, redirect=redirect)
    tapped = redirect.env if redirect else {}
    if outer and earlier and not agent:  # A shim takes an agent off the tap, since its refusals were not weighed.
        tapped = {name: environ[name] for name in outer.tapped if name in environ}

    changes = sdk.redirect(own, endpoint)
    for name, known in AGENTS.items():
        changes |= known.environment(starts[name], endpoint)
    changes |= shown.own_environment(starts[shown.name], endpoint) if shown else {}
    changes |= _request_logs(agent, own, endpoint, notices) | tapped
    env = {name: value for name, value in {**own, **changes}.items() if value is not None}

    wired = [*earlier, PurePath(command[0]).name]
    wired += [shown.name] if shown else []
    bin_folder = folder / "bin"
    shimmed = shims.install(bin_folder, own, wired)
    env["PATH"] = os.pathsep.join([str(bin_folder), *os.get_exec_path(own)])  # Also for `Trail.on_path`.
    undoable = {name: (own.get(name), value) for name, value in changes.items()}
    left = trail.Trail(endpoint.url, endpoint.token, str(bin_folder), undoable, wired, logs, list(tapped))
    env[trail.VARIABLE] = str(left.save(folder))

    backend = Backend(sdk.route(own), {name: AGENTS[name].route(starts[name]) for name in AGENTS}, scratch / "routes")
    forwards = backend if agent or shimmed or backend.default or any(backend.agents.values()) else None
    if agent is None:
        return Launch(list(command), env, None, notices, forwards)
    start = starts[agent.name]
    argv = [*command[:first], *agent.arguments(start, endpoint, folder)]
    return Launch(argv, env, agent.name, [*agent.notices(start), *notices], forwards)


def _redirect(agent: Harness | None, start: Start, tap: Routes, notices: list[str]) -> Redirect | None:
    """A coding agent's own redirect, or else one for each SDK. What is refused runs untapped, and a notice says why."""
    if agent:
        try:
            return agent.tapped(start, tap)
        except Refusal as refusal:
            notices.append(f"{agent.title} is not tapped: {refusal}.")
            return None
    redirect = Redirect()
    for variable in tapping.DEFAULTS:
        try:
            if variable == tapping.ANTHROPIC:
                claude.guard_policy(start)
            redirect.env.update(tapping.standard(variable, dict(start.environ), start.cwd, tap))
        except Refusal as refusal:
            notices.append(f"{variable} is not tapped: {refusal}.")
    return redirect


def _request_logs(
    shown: Harness | None, own: Mapping[str, str], endpoint: Endpoint, notices: list[str]
) -> dict[str, str]:
    """A log that the user has sent elsewhere, or switched off, stays so."""
    changes = {}
    for agent in AGENTS.values():
        if agent.request_log and endpoint.logs:
            variable, lead = agent.request_log
            if not own.get(variable):
                changes[variable] = f"{lead}{endpoint.logs}/{agent.name}"
            elif agent is shown:
                notices.append(f"{variable} is yours, so what {agent.title} showed the model is not recorded.")
    return changes
