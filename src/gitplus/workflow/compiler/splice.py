"""Changes a YAML file in place, so that its comments and layout stay, and so that the change can be taken back.

Added lines stand between two marker comments. A line that has to go is kept, as a comment. Each pass first restores
the author's text, which is why a second pass changes nothing and new settings replace old ones.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from gitplus.errors import BadInput
from gitplus.workflow.compiler import emit
from gitplus.workflow.contract.document import parse
from gitplus.workflow.contract.table import Items, Spot, Table

BEGIN, END, WAS = "# git+ begin: generated, do not edit", "# git+ end", "# git+ was:"
_is_bare_key = re.compile(r"[^#]*:\s*(?:#|$)").match
_SHARED_KEYS = ("outputs", "env")
"""When we add one of these, its own line is not marked, so that the author can add entries beside ours."""


def restore(text: str, file: str) -> tuple[str, str]:
    """The author's text; and the same with a blank for each added line, whose line numbers are the file's."""
    own, aligned, opened = [], [], 0
    for number, line in enumerate(text.splitlines(keepends=True), 1):
        if line.strip() == BEGIN and not opened:
            opened = number
        if not opened:
            own.append(re.sub(rf"^ *{re.escape(WAS)}", "", line))
        aligned.append("\n" if opened else own[-1])
        if line.strip() == END:
            opened = 0
    if opened:
        raise BadInput(f"{file}:{opened}: this generated block has lost its `{END}` line", "Put it back.")
    return "".join(own), "".join(aligned)


def fenced(lines: Iterable[str], indent: int = 0) -> list[str]:
    return [" " * indent + BEGIN, *lines, " " * indent + END]


def splice(text: str, old: Table, new: dict[str, Any], footer: list[str]) -> str:
    """`text`, which holds `old` and ends its last line, changed to hold `new`."""
    lines = text.splitlines(keepends=True)
    edits = _Edits(lines)
    newline = "\r\n" if lines[0].endswith("\r\n") else "\n"
    added: defaultdict[int, list[str]] = defaultdict(list)
    edits.table(old, new)
    for place, block in [*edits.added, (len(lines), footer)]:
        added[place] += [line + newline for line in block]
    for spot in edits.retired:
        lines[spot.line : spot.end] = [" " * spot.column + WAS + line for line in lines[spot.line : spot.end]]
    result = "".join("".join([*added[place], line]) for place, line in enumerate([*lines, ""]))
    try:
        if parse(result, old.file) == new:
            return result
    except BadInput:
        pass
    remedy = "Write its top level in block style, and use no anchor inside `on`, `env` or `outputs`."
    raise BadInput(f"{old.file}:1: this file cannot be changed in place", remedy)


@dataclass
class _Edits:
    """Each method returns whether it could make its change line by line. If not, the caller replaces the entry."""

    lines: list[str]
    added: list[tuple[int, list[str]]] = field(default_factory=list)
    retired: list[Spot] = field(default_factory=list)

    def table(self, old: Table, new: dict[str, Any]) -> bool:
        if not (old.block and old and new):
            return False
        first_key, first = next(iter(old.spots.items()))
        after_dash = bool(self.lines[first.line][: first.column].strip())
        if after_dash and next(iter(new)) != first_key:
            return False
        self.retired += [spot for key, spot in old.spots.items() if key not in new]
        place, fresh = first.line, {}
        for key, value in new.items():
            if key not in old:
                fresh[key] = value
                continue
            self._insert(place, fresh, first.column)
            spot, fresh = old.spots[key], {}
            if old[key] != value and not self._inside(old[key], value, spot):
                if after_dash and key == first_key:
                    return False
                self.retired.append(spot)
                self.added.append((spot.end, fenced(emit.mapping({key: value}, spot.column), spot.column)))
            place = spot.end
        self._insert(place, fresh, first.column)
        return True

    def _insert(self, place: int, entries: dict[str, Any], column: int) -> None:
        for key, value in entries.items():
            if key in _SHARED_KEYS and (key == "outputs" or not column):
                block = [f"{' ' * column}{key}:", *fenced(emit.mapping(value, column + 2), column + 2)]
            else:
                block = fenced(emit.mapping({key: value}, column), column)
            self._add(place, block)

    def _add(self, place: int, block: list[str]) -> None:
        """Neighbouring blocks at one depth share their markers."""
        last = self.added[-1] if self.added else None
        if last and last[0] == place and last[1][-1].replace(END, BEGIN) == block[0]:
            self.added[-1] = place, [*last[1][:-1], *block[1:]]
        else:
            self.added.append((place, block))

    def _inside(self, old: object, new: object, spot: Spot) -> bool:
        added, retired, done = list(self.added), list(self.retired), False
        if isinstance(old, Table) and isinstance(new, dict):
            done = self.table(old, new)
        elif isinstance(old, Items) and isinstance(new, list):
            done = old.block and self._items(old, new, spot)
        elif old is None and isinstance(new, dict) and _is_bare_key(self.lines[spot.line]):
            self._add(spot.end, fenced(emit.mapping(new, spot.column + 2), spot.column + 2))
            done = True
        if not done:
            self.added, self.retired = added, retired
        return done

    def _items(self, old: Items, new: list[Any], spot: Spot) -> bool:
        """Items are only ever added or changed. The author's are tables still, and ours are plain dictionaries."""
        dashes = (line for line in self.lines[spot.line + 1 : spot.end] if line.lstrip().startswith("-"))
        if not (dash := next(dashes, "")):
            return False
        column, place = dash.index("-"), spot.line + 1
        theirs = zip(old, old.spots, strict=True)
        for item in new:
            if type(item) is dict:
                self._add(place, fenced(emit.sequence([item], column), column))
                continue
            before, own = next(theirs)
            if before != item and not self._inside(before, item, own):
                return False
            place = own.end
        return True
