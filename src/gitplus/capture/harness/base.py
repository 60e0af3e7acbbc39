"""What the wiring of one coding agent is given, and what it must answer."""

import os
import shlex
import shutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import gitplus
from gitplus.capture.harness.backend import Route
from gitplus.capture.harness.tapping import Redirect, Routes


@dataclass(frozen=True, slots=True)
class Endpoint:
    """Our loopback receiver. One port speaks OTLP over HTTP and gRPC.

    `logs` is the folder for the agents' request logs. `redirect` points the agent that is being wired at the tap.
    """

    url: str
    token: str = field(repr=False)
    logs: str | None = None
    redirect: Redirect | None = None

    @property
    def headers(self) -> str:
        """The token in the form of `OTEL_EXPORTER_OTLP_HEADERS`. The space is literal, as opencode decodes nothing."""
        return f"authorization=Bearer {self.token}"


@dataclass(frozen=True, slots=True)
class Start:
    """An agent as the user would have started it without us. `args` is empty when it is started out of our sight."""

    args: Sequence[str]
    environ: Mapping[str, str]
    cwd: Path

    @property
    def home(self) -> Path:
        return Path(self.environ.get("HOME") or Path.home())


def find_program(program: str, environ: Mapping[str, str]) -> str | None:
    return shutil.which(program, path=os.pathsep.join(os.get_exec_path(environ)))


def light_command(module: str, arguments: str = "") -> str:
    """Shell that calls a module's `main` with this interpreter, at the least cost: with no site packages."""
    root = str(Path(gitplus.__file__).parents[1])
    program = f"import sys; sys.path.append({root!r}); from {module} import main; main({arguments})"
    return shlex.join([sys.executable, "-I", "-S", "-c", program])


class Harness(ABC):
    """How one coding agent is made to report to us."""

    name: str
    """Its command."""
    title: str
    package: str
    """Its npm package."""
    signatures: tuple[str, ...]
    """Prefixes of the service or scope names that mark its telemetry."""
    when_silent: str
    """What can still keep its telemetry from us."""
    request_log: tuple[str, str] | None = None
    """The variable that makes it log its model requests, and what goes before the folder in its value."""

    @abstractmethod
    def tapped(self, start: Start, routes: Routes) -> Redirect:
        """How to send its model calls through the tap. Raises Refusal where that would change more than their way."""

    @abstractmethod
    def route(self, start: Start) -> Route | None:
        """Where its telemetry would have gone without us."""

    def environment(self, start: Start, endpoint: Endpoint) -> dict[str, str]:
        """Variables that only this agent reads. Every child gets them, since any child may start it."""
        return {}

    def own_environment(self, start: Start, endpoint: Endpoint) -> dict[str, str]:
        """Variables that it gets only when the command shows it."""
        return {}

    def arguments(self, start: Start, endpoint: Endpoint, folder: Path) -> list[str]:
        """Its arguments with ours among them. Files that they name go in the private `folder`."""
        return list(start.args)

    def notices(self, start: Start) -> list[str]:
        """One line for each thing that the user set up and a recorded run cannot keep."""
        return []
