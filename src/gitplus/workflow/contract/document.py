"""Reads YAML as GitHub Actions does (version 1.2, so `on` is a word), and remembers where each entry stands."""

import copy
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from gitplus.errors import BadInput, TooLarge
from gitplus.workflow.contract.table import Items, Number, Spot, Table, places

MAX_FILE_BYTES = 2 * 2**20
MAX_DEPTH = 64
MAX_VALUES = 200_000

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}").fullmatch
_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|0x[0-9a-fA-F]+|0o[0-7]+").fullmatch
_SLIPS = {
    r"^ *\t": "Indent with spaces, not tabs.",
    "\xa0": "Replace the no-break space on this line or the one above with a plain one.",
    "^```": "Remove the lines of backticks around it.",
}


def read_text(path: Path) -> str:
    """A file's text, with its line ends as they are."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise TooLarge(f"{path} is larger than 2 MiB", "Split the workflow.")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}", "Check its name and permissions.") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text", "Save it as UTF-8.") from None


def parse(text: str, file: str) -> Table:
    """The mapping that `text` holds."""
    try:
        events = (event for event in yaml.parse(text, _LOADER) if isinstance(event, _CONTENT))
        first = next(events, None)
        builder = _Builder(events, file)
        value = builder.value(first, 0) if first else None
        if next(events, None):
            raise BadInput(f"{file} holds more than one YAML document", "Remove the `---` between them.")
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        reason = getattr(error, "problem", None) or getattr(error, "reason", "")
        place = f"{file}:{mark.line + 1 if mark else 1}"
        raise BadInput(f"{place}: not valid YAML ({reason})", _remedy(text, mark.line if mark else 0)) from None
    if not isinstance(value, Table | None):
        raise BadInput(f"{file}:1: the YAML is not a mapping", "Write `name: value` lines.")
    return (_unshared(value) if builder.anchors else value) or Table(file)


def _remedy(text: str, line: int) -> str:
    """The parser may notice a slip only on the next line."""
    near = "\n".join(text.splitlines()[max(line - 1, 0) : line + 1])
    slips = (remedy for slip, remedy in _SLIPS.items() if re.search(slip, near, re.MULTILINE))
    return next(slips, "Check its indentation and quotes.")


def _unshared(value: Any) -> Any:
    """A copy in which each alias has values of its own. It is made last, once they are known to be few enough."""
    if isinstance(value, Table | Items):
        value = copy.copy(value)
        for key in places(value):
            value[key] = _unshared(value[key])
    return value


_CONTENT = (yaml.NodeEvent, yaml.CollectionEndEvent)


class _Builder:
    def __init__(self, events: Iterator[Any], file: str) -> None:
        self._events, self._file = events, file
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # Each one's value, its size, and the levels under it.
        self._values = self._deepest = 0
        self._end = 0

    def value(self, event: Any, depth: int) -> Any:
        before, deepest = self._values, self._deepest
        aliased, size, levels = self._alias(event) if isinstance(event, yaml.AliasEvent) else (None, 1, 0)
        self._values, self._deepest = before + size, depth + levels
        if self._deepest > MAX_DEPTH or self._values > MAX_VALUES:
            problem = f"the YAML has more than {MAX_DEPTH} levels or {MAX_VALUES:,} values"
            raise TooLarge(f"{self._where(event)}: {problem}", "Simplify it.")
        if isinstance(event, yaml.CollectionStartEvent):
            value: Any = self._collection(event, depth)
        else:
            self._passed(event)
            value = _scalar(event) if isinstance(event, yaml.ScalarEvent) else copy.copy(aliased)
        if isinstance(event, yaml.AliasEvent):
            if isinstance(value, Table | Items):
                value.block = False
        elif event.anchor:
            self.anchors[event.anchor] = value, self._values - before, self._deepest - depth
        self._deepest = max(self._deepest, deepest)
        return value

    def _collection(self, start: Any, depth: int) -> Table | Items:
        line = start.start_mark.line
        found = Table(self._file, line) if isinstance(start, yaml.MappingStartEvent) else Items()
        found.block = not start.flow_style
        spots = []
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            if isinstance(found, Items):
                found.append(self.value(event, depth + 1))
            elif not isinstance(event, yaml.ScalarEvent) or event.value in found:
                raise BadInput(f"{self._where(event)}: a key is repeated, or is not a name", "Keep one of each.")
            else:
                found[event.value] = self.value(next(self._events), depth + 1)
            spots.append(Spot(event.start_mark.line, self._end, event.start_mark.column))
        if start.flow_style:
            self._passed(event)
        if isinstance(found, Items):
            found.spots = spots
        else:
            found.spots = dict(zip(found, spots, strict=True))
        return found

    def _alias(self, event: Any) -> tuple[Any, int, int]:
        if event.anchor not in self.anchors:
            raise BadInput(f"{self._where(event)}: `*{event.anchor}` names no anchor", "Quote text that starts with *.")
        return self.anchors[event.anchor]

    def _passed(self, event: Any) -> None:
        self._end = event.end_mark.line + bool(event.end_mark.column)

    def _where(self, event: Any) -> str:
        return f"{self._file}:{event.start_mark.line + 1}"


def _scalar(event: Any) -> object:
    text: str = event.value
    return plain_value(text) if event.implicit[0] else text


def plain_value(text: str) -> object:
    """What `text` means when it is written without quotes."""
    if text.lower() in _WORDS and text in (text.lower(), text.upper(), text.title()):
        return _WORDS[text.lower()]
    return int(text) if _INTEGER(text) else Number(text) if _NUMBER(text) else text
