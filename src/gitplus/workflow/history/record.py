"""The trusted job: fetch, sign the run's mirrors, sync, check and report, with the commands that a person would use."""

import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent
from typing import Any

from gitplus.capture.ingest import ingest
from gitplus.errors import GitPlusError
from gitplus.git.files import create_private
from gitplus.ledger import keys
from gitplus.ledger.history import read_membership
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.words import some
from gitplus.workflow.history.comment import comment
from gitplus.workflow.loose import json_object, word
from gitplus.workflow.names import KEY
from gitplus.workflow.runtime import context, mirror
from gitplus.workflow.runtime.runner import Runner

CAPABILITY = "hub.trace"
FAILURE = "gitplus.record.failure"

_MAKE_KEY = f"Run `git+ hub ci-key | gh secret set {KEY}`, then `git+ sync`."
_MAX_SUMMARY = 60_000
_is_commit = re.compile(r"(?!0+$)[0-9a-f]{40,64}").fullmatch


@dataclass(frozen=True)
class Wanted:
    verify: bool = False
    policy: bool = False
    comment: bool = False


def record(runner: Runner, repo: Path | None, mirrors: Path, wanted: Wanted) -> bool:
    """Whether the checks passed. A run that could not be recorded is a warning, and fails nothing."""
    event, store = context.event_of(runner), Store.open(repo)
    pull, run = json_object(event.get("pull_request")), _Commands(runner, repo)
    commits, forked, summary = _commits(event), _is_fork(runner, event), ["## Git+"]
    fetched = run("sync", "--fetch-only").returncode == 0
    if forked:
        notice = "This pull request comes from a fork, so its run is not signed and no comment is made."
        runner.command("notice", notice)
        summary.append(notice)
    else:
        summary.append("The run was not recorded. The log says why.")
        with runner.carrying_on(FAILURE, "The run was not recorded"):
            if not fetched:
                raise GitPlusError("the records could not be fetched from origin")
            summary[-1] = _sign(runner, run, store, mirrors)
    checks = [["verify"]] * wanted.verify + [["policy", "check", commits or "HEAD^!"]] * wanted.policy
    passed = fetched or not checks
    for check in checks if read_membership(store.records) else ():
        done = run(*check)
        passed &= done.returncode == 0
        summary.append(f"**{check[0]}** {'failed' if done.returncode else 'passed'}.")
    if pull and commits and (why := run("why", commits, "--markdown")).returncode == 0:
        summary.append(why.stdout[:_MAX_SUMMARY])
        if wanted.comment and not forked:
            with runner.carrying_on(FAILURE, "No comment was made"):
                comment(runner, word(pull, "number"), summary[-1], _log)
    if path := runner.get("GITHUB_STEP_SUMMARY"):
        with runner.carrying_on(FAILURE, "The summary was not written"), open(path, "a") as file:
            file.write("\n\n".join(runner.redactor.text(part, _MAX_SUMMARY) for part in summary) + "\n")
    return passed


@dataclass
class _Commands:
    """Runs `git+` without the key's variable. What it prints goes to the log, indented."""

    runner: Runner
    repo: Path | None

    def __call__(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        env = {name: value for name, value in self.runner.environ.items() if name != KEY}
        argv = [sys.executable, "-P", "-m", "gitplus", *arguments]
        done = subprocess.run(argv, cwd=self.repo, env=env, capture_output=True, text=True, errors="replace")
        _log(done.stdout + done.stderr)
        return done


def _sign(runner: Runner, run: _Commands, store: Store, mirrors: Path) -> str:
    """Returns the summary. Nothing in a mirror chooses the session, or says how complete it is."""
    files = sorted(str(path) for path in mirrors.rglob(mirror.NAME) if path.is_file() and not path.is_symlink())
    if not files:
        raise GitPlusError("no job uploaded a mirror")
    if not runner.get(KEY):
        raise GitPlusError(f"the secret {KEY} is empty. {_MAKE_KEY}")
    session = f"ci-{runner.get('GITHUB_RUN_ID') or 'run'}-{runner.attempt}"
    with tempfile.TemporaryDirectory() as folder:
        create_private(key := Path(folder, KEY), runner.get(KEY).replace("\r\n", "\n").encode() + b"\n")
        membership = read_membership(store.records)
        if not (membership and membership.may(keys.load(key).fingerprint, CAPABILITY)):
            raise GitPlusError(f"origin does not admit the key in {KEY}. {_MAKE_KEY}")
        result = ingest(Writer.open(store, _log, key, lasting=True), files, _log, session=session, reported=True)
        if run("sync", "--key", str(key)).returncode:
            raise GitPlusError("it could not be pushed. The job needs `contents: write`")
    if result.faults:
        runner.report(FAILURE, f"{some(result.faults, 'part')} of the mirrors could not be read")
    shown = run("session", "show", session)
    if shown.returncode:
        return "The run made no model or tool call, so there is nothing to sign."
    runner.hand_on("GITHUB_OUTPUT", {"session": session})
    return f"Signed as `{session}`, on the word of the agent's job.\n\n{indent(shown.stdout, '    ')}"


def _log(text: str) -> None:
    """The bar keeps a line from being a workflow command."""
    if text.strip():
        print(indent(text.rstrip().replace("##[", "## ["), "| "), file=sys.stderr, flush=True)


def _is_fork(runner: Runner, event: dict[str, Any]) -> bool:
    """A fork that has been deleted has no name."""
    if pull := json_object(event.get("pull_request")):
        source = json_object(json_object(pull.get("head")).get("repo"))
        return word(source, "full_name").lower() != runner.get("GITHUB_REPOSITORY").lower()
    return False


def _commits(event: dict[str, Any]) -> str:
    """The range of a pull request or a push, if the event has one."""
    pull = json_object(event.get("pull_request"))
    ends = [word(json_object(pull.get(side)), "sha") for side in ("base", "head")] if pull else []
    ends = ends or [word(event, "before"), word(event, "after")]
    return "..".join(ends) if all(map(_is_commit, ends)) else ""
