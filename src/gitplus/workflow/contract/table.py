"""The values of a YAML document, which know where they stand, so that a fault can name its file and line."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from gitplus.errors import BadInput


class Spot(NamedTuple):
    """The lines of an entry, counted from 0 with `end` excluded, and the column where it starts."""

    line: int
    end: int
    column: int


class Number(str):
    """A number kept as it was written, so that `3.10` never becomes `3.1`."""


class Items(list[Any]):
    """A sequence. `block` says that it is written one item a line, in place and not through an alias."""

    block = False
    spots: list[Spot]


class Table(dict[str, Any]):
    """A mapping that can name the file and line of each key."""

    def __init__(self, file: str = "", line: int = 0) -> None:
        super().__init__()
        self.file, self.line, self.block = file, line, False
        self.spots: dict[str, Spot] = {}

    def where(self, key: str = "") -> str:
        return f"{self.file}:{self.line_of(key)}"

    def line_of(self, key: str = "") -> int:
        """Counted from 1."""
        return (self.spots[key].line if key in self.spots else self.line) + 1

    def made(self, entries: Mapping[str, Any], key: str = "") -> "Table":
        """A table of ours, whose faults are told at the place of `key`."""
        table = Table(self.file, self.line_of(key) - 1)
        table.update(entries)
        return table

    def fault(self, key: str, problem: str, remedy: str) -> BadInput:
        return BadInput(f"{self.where(key)}: {problem}", remedy)

    def table(self, key: str) -> "Table":
        """The mapping under `key`, which is empty if the key is absent or has no value."""
        value = self.get(key)
        if value is None:
            return self.made({}, key)
        if not isinstance(value, Table):
            raise self.fault(key, f"`{key}` is not a mapping", "Write `name: value` lines under it.")
        return value

    def text(self, key: str) -> str:
        """The scalar under `key` as text, which is empty if the key is absent or has no value."""
        value = self.get(key)
        if isinstance(value, list | dict):
            raise self.fault(key, f"`{key}` is not a single value", "Write text, in quotes if it starts with { or [.")
        return as_text(value)

    def sequence(self, key: str) -> list[Any]:
        value = self.get(key)
        if not isinstance(value, list | None):
            raise self.fault(key, f"`{key}` is not a list", "Write `- item` lines under it.")
        return value or []

    def allow(self, *keys: str) -> None:
        """Refuse any other key."""
        for key in self:
            if key not in keys:
                raise self.fault(key, f"`{key}` is not a known key here", f"Use only: {', '.join(keys)}.")


def as_text(value: object) -> str:
    """A scalar as Actions would put it in a variable."""
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def as_list(value: object) -> list[Any]:
    """Where one item may stand for a list of one."""
    return value if isinstance(value, list) else [value]


def places(value: object) -> Iterable[Any]:
    """The keys or positions of a collection. A scalar has none."""
    return value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
