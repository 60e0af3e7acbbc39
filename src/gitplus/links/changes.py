"""What a commit, or a step of the work tree, does to each file."""

from gitplus.links.strokes import ADDED, REMOVED
from gitplus.links.text import Text, pair, score

RAW = ("-r", "-z", "--raw", "--no-renames", "--no-abbrev", "--ignore-submodules")
"""The options that make a diff read as `parse` expects."""

Entry = tuple[bytes, str, str]
"""A path, with the hex ids of its blob before and after. One that does not exist is empty."""


class Change:
    """One file before and after. `fresh` has, by sign, the places of the lines that came and of those that went."""

    def __init__(self, path: bytes, old: Text, new: Text) -> None:
        self.path = path
        self.texts = {ADDED: new, REMOVED: old}
        self.pairs = pair(old, new)
        self.fresh = {
            ADDED: set(range(len(new.lines))).difference(self.pairs),
            REMOVED: set(range(len(old.lines))).difference(self.pairs.values()),
        }


def parse(raw: bytes) -> dict[str, list[Entry]]:
    """The entries of a raw diff, under their commit's id, or under the empty string if it names none."""
    found: dict[str, list[Entry]] = {}
    words, commit = iter(raw.split(b"\0")[:-1]), ""
    for word in words:
        if word.startswith(b":"):
            old, new = (oid if oid.strip("0") else "" for oid in word.decode().split()[2:4])
            path = next(words)
            if old != new:
                found.setdefault(commit, []).append((path, old, new))
        else:
            commit = word.decode()
    return found


def discount_moves(changes: list[Change]) -> None:
    """A line that came from another file of the same commit was not written in it."""
    gone: dict[bytes, list[tuple[Text, int]]] = {}
    for change in changes if len(changes) > 1 else ():
        old = change.texts[REMOVED]
        for place in sorted(change.fresh[REMOVED], reverse=True):
            gone.setdefault(old.lines[place], []).append((old, place))
    for change in changes if gone else ():
        new = change.texts[ADDED]
        for place in sorted(change.fresh[ADDED]):
            twins = gone.get(new.lines[place], [])
            for twin in twins[:-17:-1]:
                if score(mark := new.mark(place), twin[0].mark(twin[1])) >= max(1, mark[5]):
                    twins.remove(twin)
                    change.fresh[ADDED].remove(place)
                    break
