"""Sends made-up signals down the real paths, into a throw-away repository. Each returns what it proved, or raises."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gitplus.audit.projection import Projection
from gitplus.audit.reader import Reader
from gitplus.capture.enable import scripts
from gitplus.capture.harness import trail
from gitplus.capture.hooks.entry import CHANNELS, ENABLED
from gitplus.errors import GitPlusError, StorageError
from gitplus.git.repository import Repository
from gitplus.ledger import keys
from gitplus.ledger.store import Store

_PATIENCE = 30
_AGENT = """
import json, os, urllib.request
told = {"gen_ai.operation.name": {"stringValue": "chat"}, "gen_ai.usage.input_tokens": {"intValue": 1}}
span = {"traceId": "1" * 32, "spanId": "2" * 16, "attributes": [{"key": k, "value": v} for k, v in told.items()]}
body = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).encode()
name, _, value = os.environ["OTEL_EXPORTER_OTLP_HEADERS"].partition("=")
url = os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] + "/v1/traces"
urllib.request.urlopen(urllib.request.Request(url, body, {name: value, "Content-Type": "application/json"}))
"""


def signing(store: Store) -> str:
    """The key loads, and there is room to write. Neither a key nor a genesis is made."""
    for folder in (store.records.objects_dir / "pack", store.records.git_dir / "refs"):
        if folder.exists() and not os.access(folder, os.W_OK):
            raise StorageError(f"Cannot write to {folder}", "Fix its permissions.")
    if not store.checkout.setting("gitplus.key") and not (keys.config_folder() / "key").exists():
        return "The first recording will make a key."
    keys.find_signer(store.checkout)
    return "The key loads, and the repository is writable."


def telemetry() -> str:
    """A program under `git+ run` exports one call."""
    with _throw_away() as (repo, env):
        command = [sys.executable, "-P", "-m", "gitplus", "run", "--", sys.executable, "-I", "-c", _AGENT]
        said = _run(command, repo, env)
        if not any(projection.invocations for projection in _sessions(repo)):
            raise GitPlusError(f"A test call was not recorded ({said})", "Allow connections to 127.0.0.1.")
    return "A test call reached the receiver, was signed, and reads back."


def hooks() -> str:
    """The installed script gets one tool call, as from an agent that an editor started."""
    script, repair = scripts.hook_script(), "Run `git+ enable`."
    if not os.access(script, os.X_OK):
        raise GitPlusError(f"{script} is missing", repair)
    with _throw_away() as (repo, env):
        (repo / ".git" / ENABLED).write_text("{}")
        payload = json.dumps({"session_id": "doctor", "tool_name": "test"})
        said = [_run([str(script), "gemini", hook], repo, env, payload) for hook in ("AfterTool", "SessionEnd")]
        deadline = time.monotonic() + _PATIENCE
        while any((repo / ".git" / CHANNELS).glob("gemini-*")) and time.monotonic() < deadline:
            time.sleep(0.02)
        if not any(projection.operations for projection in _sessions(repo)):
            raise GitPlusError(f"A test hook was not recorded ({said[0]})", repair)
    return "A test hook was signed, and reads back."


@contextmanager
def _throw_away() -> Iterator[tuple[Path, dict[str, str]]]:
    """With a key of its own, no Git settings, and no backend to which a made-up call would be forwarded."""
    with tempfile.TemporaryDirectory(prefix="gitplus-", ignore_cleanup_errors=True) as home:
        env = {name: value for name, value in os.environ.items() if not name.startswith(("OTEL_", "GIT_"))}
        env |= {"XDG_CONFIG_HOME": home, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        env.pop(trail.VARIABLE, None)
        _run(["git", "init", "--quiet", "--template=", "repo"], Path(home), env)
        yield Path(home, "repo"), env


def _run(command: list[str], folder: Path, env: dict[str, str], stdin: str = "") -> str:
    """Returns the last thing that it said."""
    try:
        done = subprocess.run(
            command, cwd=folder, env=env, input=stdin, capture_output=True, text=True, timeout=_PATIENCE
        )
    except subprocess.TimeoutExpired:
        return f"no answer in {_PATIENCE} s"
    return done.stderr.strip().rpartition("\n")[2] or "no reason was given"


def _sessions(repo: Path) -> list[Projection]:
    repository = Repository.discover(repo)
    names = repository.git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/hub/trace/").decode().split()
    with Reader(Store(repository, repository)) as reader:
        return [reader.session(name).projection for name in names]
