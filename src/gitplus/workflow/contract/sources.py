"""A Markdown workflow and all that it imports, in order of precedence."""

import os
import re
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gitplus.errors import BadInput
from gitplus.workflow.contract.document import parse, read_text
from gitplus.workflow.contract.inputs import Inputs, Room
from gitplus.workflow.contract.table import Table, as_text

MAX_IMPORTS = 200

_FRONTMATTER = re.compile(r"(\s*)---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE).match
_REMOTE = re.compile(r"([\w.-]+/[\w.-]+)/(.+)@([\w./-]+)").fullmatch


@dataclass(frozen=True)
class Source:
    """One file. `body_line` is the line, counted from 0, where its Markdown starts."""

    path: Path
    front: Table
    body: str
    body_line: int


def read_source(path: Path) -> Source:
    """A Markdown file with frontmatter, or a YAML file that is all frontmatter."""
    text = re.sub(r"\r\n?", "\n", read_text(path))
    if path.suffix.lower() in (".yml", ".yaml"):
        return Source(path, parse(text, str(path)), "", 0)
    if found := _FRONTMATTER(text):
        front = parse("\n" * (found[1].count("\n") + 1) + found[2], str(path))
        return Source(path, front, text[found.end() :], found[0].count("\n"))
    if text.lstrip().startswith("---"):
        raise BadInput(f"{path}:1: the frontmatter is never closed", "End it with a line of three dashes.")
    return Source(path, Table(str(path)), text, 0)


def repository_root(path: Path) -> Path:
    """The top of the repository that holds `path`, or else its own folder."""
    folders = path.resolve().parents
    return next((top for top in folders if (top / ".git").exists() or (top / ".github").is_dir()), folders[0])


def load(path: Path) -> list[Source]:
    """The file, then its direct imports, then theirs. A file that is imported twice counts once."""
    main, root = read_source(path), repository_root(path)
    sources, waiting, room = [main], deque([main]), Room()
    given: dict[tuple[Path, str], dict[str, Any]] = {}
    edges: dict[Path, set[Path]] = {}
    while waiting:
        importer = waiting.popleft()
        front, own = importer.front, importer.path.resolve()
        for entry in front.sequence("imports"):
            name, inputs = _entry(front, entry)
            name, _, section = name.partition("#")
            found = _locate(front, name, [importer.path.parent, path.parent], root)
            if found is None:
                continue
            edges.setdefault(own, set()).add(target := found.resolve())
            if _reaches(edges, target, own):
                raise front.fault("imports", f"importing `{name}` makes a cycle", "Remove one import of the cycle.")
            if (target, section) not in given:
                given[target, section] = inputs
                sources.append(_filled(read_source(found), inputs, section, front, room))
                waiting.append(sources[-1])
            elif given[target, section] != inputs:
                raise front.fault("imports", f"`{name}` is imported with different inputs", "Give it one `with`.")
            if len(sources) > MAX_IMPORTS:
                raise front.fault("imports", f"there are more than {MAX_IMPORTS} imports", "Merge some of them.")
    return sources


def _entry(front: Table, entry: object) -> tuple[str, dict[str, Any]]:
    if isinstance(entry, Table):
        entry.allow("uses", "path", "with", "inputs")
        if name := entry.text("uses") or entry.text("path"):
            return name, {**entry.table("inputs"), **entry.table("with")}
    elif entry and isinstance(entry, str):
        return entry, {}
    raise front.fault("imports", "an import names no file", "Write a path, or `uses: PATH`.")


def _locate(front: Table, name: str, folders: list[Path], root: Path) -> Path | None:
    """A `./` path starts beside the importer. Any other tries the workflow's folder first, as real files expect."""
    optional, name = name.endswith("?"), name.removesuffix("?")
    remedy = "Check the path, or end it with ? to make it optional."
    if remote := _REMOTE(name):
        cache = root / ".github" / "aw" / "imports" / remote[1]
        file = remote[2].replace("/", "_")
        choices = [cache / remote[3] / file, cache / remote[3] / remote[2]]
        remedy = "Git+ downloads nothing: pin the import to a commit, and run `gh aw compile` once to cache it."
    elif name.startswith(("/", ".github/")):
        choices = [Path(os.path.relpath(root)) / name.lstrip("/")]
    else:
        choices = [folder / name for folder in (folders if name.startswith("./") else reversed(folders))]
    found = next((choice for choice in choices if os.path.isfile(choice)), None)
    if found is None and not optional:
        raise front.fault("imports", f"the import `{name}` was not found", remedy)
    if found and not found.resolve().is_relative_to(root):
        raise front.fault("imports", f"the import `{name}` is outside the repository", "Copy it in.")
    return found


def _reaches(edges: dict[Path, set[Path]], start: Path, goal: Path) -> bool:
    seen, frontier = {start}, {start}
    while frontier := {after for node in frontier for after in edges.get(node, ())} - seen:
        seen |= frontier
    return goal in seen


def _filled(source: Source, given: dict[str, Any], section: str, importer: Table, room: Room) -> Source:
    inputs = Inputs(source.front, given, importer, room)
    body = _section(source, section, importer) if section else source.body
    return Source(source.path, inputs.fill(source.front), as_text(inputs.fill(body)), source.body_line)


def _section(source: Source, name: str, importer: Table) -> str:
    start = re.search(rf"^(#+)[ \t]+{re.escape(name)}[ \t]*$", source.body, re.MULTILINE)
    if start is None:
        raise importer.fault("imports", f"{source.path} has no section `{name}`", "Name one of its headings.")
    end = re.compile(rf"^#{{1,{len(start[1])}}}[ \t]", re.MULTILINE).search(source.body, start.end())
    return source.body[start.start() : end.start() if end else None]
