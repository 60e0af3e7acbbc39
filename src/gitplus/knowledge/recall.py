"""What the repository knows that bears on a task: Concepts, their evidence, and entries of its memory."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import chain

from gitplus.context.briefing import Aside
from gitplus.context.selector.selection import Offer
from gitplus.context.selector.words import all_terms, task_terms
from gitplus.context.trees import FOLDER, Absent, Mismatch, Trees
from gitplus.context.views import OpenView
from gitplus.knowledge import bundle
from gitplus.knowledge.checking import Checked, check_files
from gitplus.knowledge.memory import Entry, distill
from gitplus.ledger.store import Store

ROLE = "knowledge"
_MOST_CONCEPTS = 3
_MOST_EVIDENCE = 2
_MOST_ENTRIES = 5
_KEYS = re.compile(rb"(?m)^[ -]*\w+:|\bsha\d+:\w+")
_PATH = re.compile(r"[\w./-]+")


class Recall:
    """The `Adviser` of a briefing. Concepts are those of the view, so they must be tracked to be offered."""

    def __init__(self, store: Store, opened: OpenView, task: str) -> None:
        self._store, self._opened, self._terms = store, opened, task_terms(task)
        folder = bundle.folder_of(store.checkout, None)
        self._files = {file.path: file for file in bundle.in_tree(opened.repository, opened.view.tree, folder)}
        self._checked: dict[str, Checked] = {}

    def offers(self, most: int) -> list[Offer]:
        """The best Concepts, then the files that they rest on, since a claim is no substitute for its source."""
        texts = {path: file.id.encode() + b" " + _KEYS.sub(b"", file.data) for path, file in self._files.items()}
        ranked = self._check(_best(self._terms, texts)[: 4 * _MOST_CONCEPTS])
        concepts = [c for c in ranked if c.status != "deprecated" and not c.errors][:_MOST_CONCEPTS]
        sources = (item.path for c in concepts for item in c.evidence[:_MOST_EVIDENCE] if item.state != "missing")
        found = [Offer(concept.path, ROLE, "concept") for concept in concepts]
        return [*found, *(Offer(path, "evidence", "concept-evidence") for path in dict.fromkeys(sources))][:most]

    def stale(self, paths: Collection[str]) -> set[str]:
        """Those of the paths that are Concepts not to be relied on, however they came to be selected."""
        checked = self._check([path for path in paths if path in self._files])
        return {c.path for c in checked if c.stale or c.errors or c.status == "deprecated"}

    def asides(self) -> Iterator[Aside]:
        """The entries of the memory that share words with the task, best first."""
        entries = {f"{entry.kind}: {entry.text}": entry for entry in distill(self._store, None).entries}
        with Trees(self._opened.repository) as trees:
            for text in _best(self._terms, {text: text.encode() for text in entries})[:_MOST_ENTRIES]:
                entry = entries[text]
                yield Aside(text, [source.record for source in entry.sources[:3]], self._outdated(trees, entry))

    def _check(self, paths: list[str]) -> list[Checked]:
        if new := [self._files[path] for path in paths if path not in self._checked]:
            self._checked |= {concept.path: concept for concept in check_files(self._store, new, self._opened)}
        return [self._checked[path] for path in paths]

    def _outdated(self, trees: Trees, entry: Entry) -> bool:
        """Whether a file that the note names has changed since the commit that its latest session had reached."""
        with suppress(Absent, Mismatch):
            if commit := entry.sources[0].commit:
                then = trees.of_commit(commit)
                for path in named_paths(entry.text):
                    before = trees.locate(then, path)
                    if before and before.mode != FOLDER and before != trees.locate(self._opened.view.tree, path):
                        return True
        return False


def named_paths(text: str) -> list[bytes]:
    """The words of a note that could be paths."""
    words = (word.rstrip("./-").lstrip("/").removeprefix("./") for word in _PATH.findall(text))
    return [word.encode() for word in words if "." in word or "/" in word]


def _best(terms: list[str], texts: Mapping[str, bytes]) -> list[str]:
    """The texts that have two of the terms, or one of at most three. Rare terms weigh most; ties keep their order."""
    wanted = set(terms)
    shared = {name: wanted.intersection(all_terms(text)) for name, text in texts.items()}
    spread = Counter(chain.from_iterable(shared.values()))
    fitting = [name for name, found in shared.items() if len(found) >= (2 if len(terms) > 3 else 1)]
    return sorted(fitting, key=lambda name: -sum(1 / spread[term] for term in sorted(shared[name])))
