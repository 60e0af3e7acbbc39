"""Ranks a view's files for a task: BM25 over their text, plus their paths, the names they define, and their tests."""

import heapq
import math
import posixpath
import re
from collections import defaultdict
from typing import NamedTuple

from gitplus.context.selector import word_index
from gitplus.context.selector.files import Files, role, subject
from gitplus.context.selector.words import DEFINED, all_terms, task_terms
from gitplus.context.trees import GITLINK
from gitplus.git.repository import Repository

_SATURATION, _LENGTH = 1.2, 0.3
_IN_NAME, _IN_FOLDER, _IN_DEFINITION = 1.0, 0.75, 0.25
_BY_ROLE = {"generated": 0.4, "documentation": 0.8, "test": 0.9}
_UNCOMMITTED = 1.25
_COUNTERPART, _LEADERS = 0.6, 3
_MAX_NAMESAKES = 4
_SHORTLIST = 2048


class Ranking(NamedTuple):
    """The best paths first, each with its reason; how many matched in all; and how much each term tells."""

    reasons: dict[bytes, str]
    matched: int
    weights: dict[str, float]


def rank(repository: Repository, checkout: Repository, files: Files, task: str) -> Ranking:
    """`repository` reads the view, and `checkout` keeps the index."""
    terms = task_terms(task)
    blobs = {path: oid for path, oid in files.oids.items() if path not in files.special}
    uncommitted = {blobs.pop(path) for path in files.changed if path in blobs}
    with word_index.open_cache(checkout) as cache:
        asked = [*terms, *(DEFINED + term for term in terms)]
        found = word_index.occurrences(repository, cache, asked, dict.fromkeys(blobs.values()), uncommitted)
    weights = {term: _rarity(sum(map(len, found.holders[term].values())), len(found.lengths)) for term in terms}
    by_text, by_definition = _by_content(found, weights)
    by_path = _by_path(files, terms)
    numbers = {path: number for path, oid in files.oids.items() if (number := found.numbers.get(oid)) in by_text}
    scores = {path: by_text[number] + by_definition.get(number, 0) for path, number in numbers.items()}
    for path, score in by_path.items():
        scores[path] = scores.get(path, 0) + score
    matched = set(scores)

    reasons = {}
    scores = dict(heapq.nsmallest(_SHORTLIST, scores.items(), key=_best_first))
    for path, score in scores.items():
        scores[path] = score * _BY_ROLE.get(role(path), 1) * (_UNCOMMITTED if path in files.changed else 1)
        text, definition = (by_text[numbers[path]], by_definition[numbers[path]]) if path in numbers else (0, 0)
        parts = {"text": text / 2, "path": by_path.get(path, 0), "definition": definition}
        reasons[path] = f"{max(parts, key=parts.__getitem__)}-match"
    top = max(scores.values(), default=1)
    for path in _named(files, task):
        scores[path], reasons[path] = scores.get(path, 0) + top, "named"
    for leader, score in heapq.nsmallest(_LEADERS, scores.items(), key=_best_first):
        for path in _counterparts(files, leader):
            if scores.get(path, 0) < score * _COUNTERPART:
                scores[path], reasons[path] = score * _COUNTERPART, "counterpart"
    ordered = {path: reasons[path] for path, _ in sorted(scores.items(), key=_best_first)}
    return Ranking(ordered, len(matched.union(ordered)), weights)


def _by_content(found: word_index.Occurrences, weights: dict[str, float]) -> tuple[dict[int, float], dict[int, float]]:
    by_text: dict[int, float] = defaultdict(float)
    by_definition: dict[int, float] = defaultdict(float)
    lengths = found.lengths
    floor, slope = _SATURATION * (1 - _LENGTH), _SATURATION * _LENGTH * len(lengths) / max(1, sum(lengths.values()))
    for term, weight in weights.items():
        for count, numbers in found.holders[term].items():
            gain, damping = weight * (_SATURATION + 1) * count, count + floor
            for number in numbers:
                by_text[number] += gain / (damping + slope * lengths[number])
        for number in found.holders[DEFINED + term][1]:
            by_definition[number] += _IN_DEFINITION * weight
    return by_text, by_definition


def _by_path(files: Files, terms: list[str]) -> dict[bytes, float]:
    holders: dict[bytes, tuple[list[bytes], list[bytes]]] = defaultdict(lambda: ([], []))
    might_match = re.compile(b"|".join([rb"[\x80-\xff]", *(re.escape(term.encode()) for term in terms)])).search
    for low, path in files.lowered:
        if might_match(low):
            folder, _, name = path.rpartition(b"/")
            holders[name][0].append(path)
            holders[folder][1].append(path)
    shares: dict[str, dict[bytes, float]] = {term: {} for term in terms}
    for text, (in_name, in_folder) in holders.items():
        for term in shares.keys() & all_terms(text):
            for path in in_folder:
                shares[term].setdefault(path, _IN_FOLDER)
            shares[term].update(dict.fromkeys(in_name, _IN_NAME))
    scores: dict[bytes, float] = defaultdict(float)
    for paths in shares.values():
        weight = _rarity(len(paths), len(files.oids))
        for path, share in paths.items():
            scores[path] += share * weight
    return scores


def _named(files: Files, task: str) -> list[bytes]:
    """The files whose path, or the end of it, the task spells out."""
    text = task.encode(errors="surrogateescape").lower()
    words = {word.rstrip(b".").removeprefix(b"./") for word in re.split(rb"[\s`'\"(),:;<>\[\]@#?!]+", text)}
    names = {posixpath.basename(word) for word in words}
    found: dict[bytes, list[bytes]] = defaultdict(list)
    for low, path in files.lowered:
        if low.rpartition(b"/")[2] in names:
            parts = low.split(b"/")
            for ending in words.intersection(b"/".join(parts[start:]) for start in range(len(parts))):
                if ending == low or b"." in ending or b"/" in ending or files.special.get(path) == GITLINK:
                    found[ending].append(path)
    meant = ([path for path in paths if path.lower() == ending] or paths for ending, paths in found.items())
    return sorted({path for paths in meant if len(paths) <= _MAX_NAMESAKES for path in paths})


def _counterparts(files: Files, path: bytes) -> list[bytes]:
    """A file's tests, or a test's file. Of several, those whose folders are most like its own."""
    wanted, name = {"test": "implementation", "implementation": "test"}.get(role(path)), subject(path)
    if not wanted or not name:
        return []
    found = [other for low, other in files.lowered if name in low and subject(other) == name and role(other) == wanted]
    folders = set(path.split(b"/")[:-1])
    likeness = {other: len(folders.intersection(other.split(b"/")[:-1])) for other in found}
    best = max(likeness.values(), default=0)
    return [other for other in found if likeness[other] == best][:2]


def _rarity(holders: int, total: int) -> float:
    """Rounded, so that the last digit of a platform's logarithm decides nothing."""
    return round(math.log(1 + (total - holders + 0.5) / (holders + 0.5)), 6)


def _best_first(scored: tuple[bytes, float]) -> tuple[float, bytes]:
    return -scored[1], scored[0]
