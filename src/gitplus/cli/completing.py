"""What Tab offers as the value of an option or argument. It goes by the parameter's name, and reads only refs."""

import re
from collections.abc import Callable
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from gitplus.errors import GitPlusError
from gitplus.git import refs
from gitplus.git.repository import Repository
from gitplus.ledger.store import Store
from gitplus.records import ids

_OFFERED_AT_MOST = 200
_TAKE_FILES = {
    "file",
    "files",
    "path",
    "evidence",
    "folder",
    "target",
    "subject",
    "others",
    "old",
    "new",
    "add",
    "remove",
}
_TAKE_RANGES = {"target", "revisions"}
_MEANING: dict[tuple[str | None, str | None], str] = {
    ("for", "task"): "words",
    ("audit", "target"): "session",
    ("why", "pack"): "session",
}
"""Where a command's parameter is not what its name is elsewhere."""
_RANGE_START = re.compile(r".*\w\.{2,3}").match
_IS_INERT = re.compile(r"[\w./@+-]+").fullmatch
"""Click's scripts put an offer on the command line unquoted, and others choose the names of branches and sessions."""


def offers(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    """The values that start with `typed`. Outside a repository there are none."""
    name = _MEANING.get((context.command.name, parameter.name), parameter.name or "")
    start = found[0] if name in _TAKE_RANGES and (found := _RANGE_START(typed)) else ""
    if name in _TAKE_FILES and not start:
        return [CompletionItem(typed, type="file")]
    source = _branches if start else _SOURCES.get(name)
    try:
        values = [start + value for value in source(context.params.get("repo"))] if source else []
    except (GitPlusError, OSError):
        return []
    fitting = [value for value in values if value.startswith(typed) and _IS_INERT(value)]
    return list(map(CompletionItem, fitting[:_OFFERED_AT_MOST]))


def program(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    """For a command line to run: the coding agents as its first word, and otherwise files."""
    agents = [] if context.params.get(parameter.name or "") else [a for a in _agents(None) if a.startswith(typed)]
    return list(map(CompletionItem, agents)) or [CompletionItem(typed, type="file")]


def _named(repo: Path | None, *prefixes: str) -> list[str]:
    """Ids start with their time, so this is the newest first."""
    return sorted({ids.name_of(ref) for ref in refs.under(Store.open(repo).records, *prefixes)}, reverse=True)


def _sessions(repo: Path | None) -> list[str]:
    return _named(repo, ids.SESSION_REFS, ids.TRACE_REFS)


def _tasks(repo: Path | None) -> list[str]:
    return _named(repo, ids.TASK_REFS)


def _branches(repo: Path | None) -> list[str]:
    found = refs.under(Repository.discover(repo), "refs/heads/", "refs/remotes/", "refs/tags/")
    return ["HEAD", *sorted(ref.split("/", 2)[2] for ref in found)]


def _remotes(repo: Path | None) -> list[str]:
    return (Repository.discover(repo).ask("remote") or "").split()


def _agents(_repo: Path | None) -> list[str]:
    from gitplus.capture.harness.agents import AGENTS

    return list(AGENTS)


_SOURCES: dict[str, Callable[[Path | None], list[str]]] = {
    **dict.fromkeys(["session", "sessions"], _sessions),
    **dict.fromkeys(["task", "parent"], _tasks),
    **dict.fromkeys(["branch", "rev", "revision", "revisions", "refs", "commits"], _branches),
    "remote": _remotes,
    "agent": _agents,
}
