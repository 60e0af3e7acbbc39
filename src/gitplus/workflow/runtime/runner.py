"""A step's view of its runner: variables in, and masks, diagnostics, variables and outputs back."""

import json
import re
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from gitplus.errors import reason
from gitplus.workflow.loose import json_object
from gitplus.workflow.names import AUTHORIZED, CAPTURE, FOLDER, JOB_FOLDER, PATTERNS, SIGNALS
from gitplus.workflow.runtime import mirror
from gitplus.workflow.runtime.redaction import Redactor

DEFAULT_FOLDER = "/tmp/gh-aw"
DIAGNOSTICS = "diagnostics.jsonl"
"""In the job's folder: what any step has reported, where logs are exported."""


class Runner:
    """`diagnostics` are this step's. Each has an `event` name, a `severity`, a `message` and bounded fields."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self.environ = environ
        self.folder = Path(self.get(FOLDER) or DEFAULT_FOLDER)
        self.mirror = self.folder / mirror.NAME
        self.temp = Path(self.get("RUNNER_TEMP", "TMPDIR") or "/tmp")
        self.in_actions = self.get("GITHUB_ACTIONS") == "true"
        self.job, self.attempt = self.get("GITHUB_JOB") or "job", self.get("GITHUB_RUN_ATTEMPT") or "1"
        self.signals = self.get(SIGNALS).replace(",", " ").split()
        """What to export at Level 3. At Level 2 it is empty."""
        given = environ.get(PATTERNS, "").splitlines()
        self._patterns = list(map(_usable, given))
        self.wants_content = self.get(CAPTURE) == "full"
        allowed = (
            self.wants_content and bool(given) and given == self._patterns and self.get(AUTHORIZED).lower() == "true"
        )
        self.capture = "full" if allowed else "metadata" if self.get(CAPTURE) in ("full", "metadata") else "none"
        self.redactor = Redactor((), self._patterns, content=allowed)
        self.diagnostics: list[dict[str, Any]] = []
        self._secrets: set[str] = set()
        if given != self._patterns:
            self.report("gh_aw.config.invalid", f"A line of {PATTERNS} is no regular expression, so it counts as text")

    def get(self, *names: str) -> str:
        """The first of these variables that is not empty."""
        return next((value for name in names if (value := self.environ.get(name, "").strip())), "")

    def mask(self, secrets: Iterable[str]) -> None:
        """Keep `secrets` out of the job's log, and out of all that this step writes or sends."""
        for secret in secrets:
            if secret not in self._secrets and self.in_actions:
                self.command("add-mask", secret)
            self._secrets.add(secret)
        self.redactor = Redactor(self._secrets, self._patterns, content=self.capture == "full")

    def command(self, name: str, value: str = "") -> None:
        """Give the runner a workflow command. Its value cannot start another."""
        with suppress(OSError):
            print(f"::{name}::{value.replace('%', '%25').replace(chr(13), '%0D').replace(chr(10), '%0A')}", flush=True)

    def report(self, event: str, message: str, severity: str = "warning", **fields: int | str) -> None:
        message = self.redactor.text(message)
        told = {"event": event, "severity": severity, "message": message, **fields}
        self.diagnostics.append(told | {"timeUnixNano": str(time.time_ns())})
        if "logs" in self.signals and self.get(JOB_FOLDER):
            with suppress(OSError):
                mirror.append(Path(self.get(JOB_FOLDER), DIAGNOSTICS), json.dumps(self.diagnostics[-1]).encode())
        with suppress(OSError):
            annotated = self.in_actions and severity != "info"
            line = f"::{severity} title={event}::{message}" if annotated else f"git+: {json.dumps(told)}"
            print(" ".join(line.split()), file=sys.stderr, flush=True)

    @contextmanager
    def carrying_on(self, event: str, loss: str) -> Iterator[None]:
        """Telemetry never fails a job."""
        try:
            yield
        except Exception as error:
            self.report(event, f"{loss}: {reason(error)}")

    def hand_on(self, file_variable: str, values: Mapping[str, str]) -> None:
        """Add one-line values to `GITHUB_ENV` or `GITHUB_OUTPUT`."""
        if path := self.get(file_variable):
            loss = f"${file_variable} was not written"
            with self.carrying_on("gh_aw.context.write_failure", loss), open(path, "a") as file:
                file.writelines(f"{name}={value}\n" for name, value in values.items() if value.isprintable())

    def fresh(self, name: str, since: int) -> Path | None:
        """A file of gh-aw's folder, unless an earlier job on this machine left it. `since` is in nanoseconds."""
        try:
            return self.folder / name if (self.folder / name).lstat().st_mtime_ns >= since else None
        except OSError:
            return None

    def document(self, name: str, since: int) -> dict[str, Any]:
        path = self.fresh(name, since)
        return json_object(mirror.read(path)) if path else {}

    def documents(self, name: str, since: int) -> list[dict[str, Any]]:
        path = self.fresh(name, since)
        return [found for line in mirror.lines(path) if (found := json_object(line))] if path else []


def _usable(pattern: str) -> str:
    try:
        return re.compile(pattern).pattern
    except (re.error, RecursionError, OverflowError):
        return re.escape(pattern)
