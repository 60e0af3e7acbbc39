"""What a launch changed in the environment, so that a shim or a nested `git+ run` can see the user's own again."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from gitplus.capture.harness import settings

FILE = "trail.json"
VARIABLE = "GITPLUS_RUN"
"""Set in every process under `git+ run`. It names the trail's file."""

_TAKEN_OVER = "taken-over"
_DEFAULTS = ("OTEL_TRACES_EXPORTER", "OTEL_EXPORTER_OTLP_PROTOCOL")
"""We set these to OpenTelemetry's defaults. A script that names its own backend may have set the same values."""


@dataclass(frozen=True, slots=True)
class Trail:
    """`changes` holds each variable's value before and after. `wired` names the programs launched on the way here.

    `logs` is the folder for request logs, and `tapped` names the variables that lead to the tap.
    """

    url: str
    token: str
    shims: str
    changes: dict[str, tuple[str | None, str | None]]
    wired: list[str]
    logs: str | None
    tapped: list[str]

    @classmethod
    def find(cls, environ: Mapping[str, str]) -> "Trail | None":
        """The trail of the enclosing run, while that run lasts."""
        saved = settings.read(Path(environ[VARIABLE])) if environ.get(VARIABLE) else None
        return cls(**saved) if saved else None

    @classmethod
    def on_path(cls, environ: Mapping[str, str]) -> "Trail | None":
        """The same, by the shims' folder. Many MCP clients give a server `PATH` and little else."""
        for entry in filter(os.path.isabs, os.get_exec_path(environ)):
            saved = settings.read(Path(entry).parent / FILE)
            if saved and saved.get("shims") == entry:
                return cls(**saved)
        return None

    def save(self, folder: Path) -> Path:
        path = folder / FILE
        path.write_text(json.dumps(asdict(self)))
        return path

    def note_takeover(self) -> None:
        """Tell the run that left this trail that an inner one records in its place."""
        (Path(self.shims).parents[1] / _TAKEN_OVER).touch()

    def undo(self, environ: Mapping[str, str]) -> dict[str, str]:
        """Take our changes back. What a wrapper script has set since then is the user's, and stays."""
        restored: dict[str, str | None] = {**environ, VARIABLE: None}
        for name, value in environ.items():
            if name.startswith("OTEL_") and (self.token in value or f"{value}/".startswith(f"{self.url}/")):
                restored[name] = None
        own_backend = any(value for name, value in restored.items() if re.fullmatch("OTEL_.*_ENDPOINT", name))
        for name, (before, after) in self.changes.items():
            if environ.get(name) == after and not (own_backend and before is None and name in _DEFAULTS):
                restored[name] = before
        restored["PATH"] = os.pathsep.join(entry for entry in os.get_exec_path(environ) if entry != self.shims)
        return {name: value for name, value in restored.items() if value is not None}


def taken_over(environ: Mapping[str, str]) -> bool:
    """Whether another `git+ run` was started under the one that made this environment."""
    return (Path(environ[VARIABLE]).parents[1] / _TAKEN_OVER).exists()
