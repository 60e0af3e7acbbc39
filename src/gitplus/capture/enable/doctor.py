"""Looks at each link between an agent and a signed record, and names those that are broken."""

import os
import shlex
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

import gitplus
from gitplus.capture.enable import edits, git_hooks, hook_files, repository, scripts, user
from gitplus.capture.harness import settings
from gitplus.capture.harness.agents import AGENTS
from gitplus.capture.harness.base import Start
from gitplus.capture.hooks.entry import CHANNELS, LAST_FAULT
from gitplus.context.private import PrivateStore
from gitplus.context.snapshots import Snapshots
from gitplus.errors import GitPlusError, reason
from gitplus.ledger.store import Store
from gitplus.records.document import Document
from gitplus.team import relocating
from gitplus.words import some

_REPAIR = "Run `git+ enable`."
_TRUST = {
    "claude": "once you trust the folder",
    "codex": "once you trust the folder, and the hooks in `/hooks`",
    "gemini": "once you trust the folder, if it is started at the root",
    "copilot": "once you trust the folder",
}
_SWITCHES = {
    "claude": (("disableAllHooks",), True, [".claude/settings.json", ".claude/settings.local.json"]),
    "gemini": (("hooksConfig", "enabled"), False, [".gemini/settings.json"]),
}
"""The setting and value that switch an agent's hooks off, and the files that may hold it."""


class Finding(Document):
    check: str
    status: Literal["ok", "note", "wrong"]
    detail: str
    remedy: str | None = None


def examine(store: Store) -> list[Finding]:
    """Adds no record to the user's repository."""
    from gitplus.capture.enable import probes

    checkout = store.checkout
    findings = [_tried("signing", lambda: probes.signing(store)), _tried("telemetry", probes.telemetry)]
    findings.append(_store(store))
    if checkout.work_tree is None:
        return findings
    findings.append(_tried("work tree", lambda: _snapshot(store)))
    enabled = repository.is_enabled(checkout)
    if enabled:
        findings.append(_tried("hooks", probes.hooks))
        if absent := git_hooks.missing(checkout):
            findings.append(Finding("git hooks", "wrong", f"Our lines are not in {', '.join(absent)}.", _REPAIR))
        if fault := edits.read(checkout.git_dir / CHANNELS / LAST_FAULT):
            findings.append(Finding("last turn", "wrong", f"With hooks alone, {fault.rstrip('.')}."))
    else:
        findings.append(Finding("repository", "note", "Not enabled: only `git+ run` records here.", _REPAIR))
    installed = scripts.installed()
    if not installed:
        findings.append(Finding("agents", "note", f"None of {', '.join(AGENTS)} is on PATH."))
    on_path = any(map(_is_shim_folder, os.get_exec_path()))
    if enabled and installed and not on_path:
        remedy = f"Open a new terminal, or run: {user.path_line()}"
        findings.append(Finding("shims", "wrong", "Their folder is not on this shell's PATH.", remedy))
    for name, agent in AGENTS.items():
        if name in installed:
            findings += [Finding(name, "note", text) for text in agent.notices(Start((), os.environ, Path.cwd()))]
            findings += [_shim(name)] if enabled and on_path else []
        if enabled and name in hook_files.FILES:
            findings += _hooks(name, checkout.work_tree, installed=name in installed)
    return findings


def finds_shim(name: str) -> bool:
    """Whether typing the agent's name runs our shim."""
    found = shutil.which(name)
    return found is not None and _is_shim_folder(os.path.dirname(found))


def _is_shim_folder(folder: str) -> bool:
    return Path(folder).resolve() == scripts.shim_folder().resolve()


def _tried(check: str, attempt: Callable[[], str]) -> Finding:
    try:
        return Finding(check, "ok", attempt())
    except GitPlusError as error:
        return Finding(check, "wrong", f"{error.problem}.", error.remedy or None)
    except OSError as error:
        return Finding(check, "wrong", f"{error.filename or 'A file'}: {reason(error)}.")


def _store(store: Store) -> Finding:
    found = relocating.place(store)
    if found.advice:
        return Finding("records", "wrong" if found.left_behind else "note", found.advice)
    where = "a store of their own" if found.separate else "this repository"
    return Finding("records", "ok", f"{some(found.sessions, 'session')}, kept in {where}.")


def _snapshot(store: Store) -> str:
    with PrivateStore(store.checkout).draft() as draft, Snapshots(draft) as snapshots:
        omitted = snapshots.take().omitted
    return f"A snapshot works, but its caps leave out {some(omitted, 'file')}." if omitted else "A snapshot works."


def _shim(name: str) -> Finding:
    shim = scripts.shim_folder() / name
    if not os.access(shim, os.X_OK):
        return Finding(name, "wrong", "It has no shim.", _REPAIR)
    if shlex.quote(gitplus.__file__) not in edits.read(shim):
        return Finding(name, "wrong", "Its shim is from another installation of git+.", _REPAIR)
    if not finds_shim(name):
        remedy = f"Run this last in your shell's start-up: {user.path_line()}"
        return Finding(name, "wrong", f"PATH finds {shutil.which(name)}, not the shim.", remedy)
    return Finding(name, "ok", "Started from this shell, it is recorded.")


def _hooks(name: str, root: Path, *, installed: bool) -> Iterator[Finding]:
    check, file = f"{name} hooks", hook_files.FILES[name]
    if absent := hook_files.missing(edits.read(root / file), name, scripts.hook_script()):
        yield Finding(check, "wrong", f"{file} lacks ours for {', '.join(absent)}.", _REPAIR)
    elif off := _switched_off(name, root):
        yield Finding(check, "wrong", f"{off} switches hooks off, so an editor's session is not recorded.")
    elif installed:
        yield Finding(check, "ok", f"In {file}. They run {_TRUST[name]}.")


def _switched_off(name: str, root: Path) -> Path | None:
    """The file that has the last word on it."""
    if name not in _SWITCHES:
        return None
    (*tables, key), off, files = _SWITCHES[name]
    for path in reversed([Path.home() / files[0], *(root / file for file in files)]):
        if (value := settings.table(settings.read(path), *tables).get(key)) is not None:
            return path if value is off else None
    return None
