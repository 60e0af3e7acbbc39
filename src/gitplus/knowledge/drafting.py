"""Starts a Concept. It will be committed, so a record is only cited in it: its text must stay erasable."""

import os
import re
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from gitplus.context.trees import Trees
from gitplus.context.views import open_view
from gitplus.errors import BadInput
from gitplus.knowledge import bundle, citations
from gitplus.knowledge.concepts import Citation, Concept, is_concept, parse, render
from gitplus.ledger.history import find_record
from gitplus.ledger.parcel import scanner_for
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.context_pack import Item

_ID = re.compile(r"\w[\w.-]{0,99}(/\w[\w.-]{0,99}){0,7}").fullmatch
_LINES = re.compile(r"(.+):([0-9]{1,9})(?:-([0-9]{1,9}))?").fullmatch


def draft(
    store: Store,
    name: str,
    concept: Concept,
    body: str,
    *,
    evidence: Sequence[str] = (),
    cites: Sequence[str] = (),
    folder: str | None = None,
) -> Path:
    """Write a new Concept, with the present ids of its `evidence`: paths, each with an optional `:LINE-LINE`."""
    checkout, name = store.checkout, name.removesuffix(".md")
    if checkout.work_tree is None:
        raise BadInput("A bare repository has no files", "Run this in a work tree.")
    if not _ID(name) or not is_concept(f"{name}.md"):
        raise BadInput(f"{name[:100]!r} cannot name a Concept", "Give a name such as gotchas/auth-fixture.")
    path = checkout.work_tree / bundle.folder_of(checkout, folder) / f"{name}.md"
    if os.path.realpath(path) != str(path):
        raise BadInput(f"{path} leads through a symbolic link", "Keep the bundle in an ordinary folder.")
    if evidence:
        with open_view(checkout) as opened, Trees(opened.repository) as trees:
            concept.gitplus.evidence = [_item(trees, opened.view.tree, checkout.work_tree, given) for given in evidence]
    concept.gitplus.cites = [_citation(store, given) for given in cites]
    data = render(concept, body)
    parse(data)
    if scanner_for(checkout).finds(data.decode()):
        raise BadInput("The text seems to hold a credential, and a commit would keep it for good", "Take it out.")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(data)
    except FileExistsError:
        raise BadInput(f"{name} exists already", f"Edit {path}, or choose another name.") from None
    return path


def _item(trees: Trees, tree: str, work_tree: Path, given: str) -> Item:
    here = Path.cwd() if Path.cwd().is_relative_to(work_tree) else work_tree
    lines = None if os.path.lexists(here / given) else _LINES(given)
    named = lines[1] if lines else given
    path = os.fsencode(os.path.relpath(here / named, work_tree))
    if (item := trees.item(tree, path)) is None:
        raise BadInput(f"{named} is no tracked file", "Name a file, and `git add` it if it is new.")
    if lines and item.blob:
        starts = [0, *accumulate(map(len, trees.read(item.blob, b"blob").splitlines(keepends=True)))]
        first, last = int(lines[2]), int(lines[3] or lines[2])
        if not 0 < first <= last < len(starts):
            raise BadInput(f"{given} is no range of that file", f"It has {len(starts) - 1:,} lines.")
        item.range = starts[first - 1], starts[last]
    return item


def _citation(store: Store, given: str) -> Citation:
    found = find_record(store.records, given)
    name = ids.qualify(found.oid) if found else given
    state = citations.verify(store, [name])[name].state if found else citations.NOT_HERE
    if state != "verified":
        raise BadInput(
            f"{given} cannot be cited: it is {state.replace('-', ' ')}",
            "`git+ session show --records` lists a session's records.",
        )
    return Citation(name)
