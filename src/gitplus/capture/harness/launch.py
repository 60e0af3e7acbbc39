"""Turn a command into a launch whose telemetry reaches us."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from gitplus.capture.harness import sdk, shims, trail
from gitplus.capture.harness.agents import AGENTS, recognize
from gitplus.capture.harness.backend import Backend
from gitplus.capture.harness.base import Endpoint, Start


@dataclass(frozen=True, slots=True)
class Launch:
    """What to start. `harness` names the coding agent if the command shows one; `notices` are for the user."""

    argv: list[str]
    env: dict[str, str] = field(repr=False)
    harness: str | None
    notices: list[str]
    backend: Backend | None


def wire(command: Sequence[str], environ: Mapping[str, str], endpoint: Endpoint, scratch: Path) -> Launch:
    """Wire `command` to `endpoint`. `scratch` is private, and must last as long as the child.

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

    changes = sdk.redirect(own, endpoint)
    for name, known in AGENTS.items():
        changes |= known.environment(starts[name], endpoint)
    changes |= shown.own_environment(starts[shown.name], endpoint) if shown else {}
    env = {name: value for name, value in {**own, **changes}.items() if value is not None}

    wired = [*earlier, PurePath(command[0]).name]
    wired += [shown.name] if shown else []
    bin_folder = folder / "bin"
    shimmed = shims.install(bin_folder, own, wired)
    if shimmed:
        env["PATH"] = os.pathsep.join([str(bin_folder), *os.get_exec_path(own)])
    undoable = {name: (own.get(name), value) for name, value in changes.items()}
    env[trail.VARIABLE] = str(trail.Trail(endpoint.url, endpoint.token, str(bin_folder), undoable, wired).save(folder))

    backend = Backend(sdk.route(own), {name: AGENTS[name].route(starts[name]) for name in AGENTS}, scratch / "routes")
    forwards = backend if agent or shimmed or backend.default or any(backend.agents.values()) else None
    if agent is None:
        return Launch(list(command), env, None, [], forwards)
    start = starts[agent.name]
    argv = [*command[:first], *agent.arguments(start, endpoint, folder)]
    return Launch(argv, env, agent.name, agent.notices(start), forwards)
