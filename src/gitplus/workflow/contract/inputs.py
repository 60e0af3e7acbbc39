"""The inputs of an import. They fill parsed values, so an input can never add YAML of its own."""

import copy
import re
from dataclasses import dataclass
from typing import Any

from gitplus.errors import TooLarge
from gitplus.workflow.contract.document import MAX_DEPTH, MAX_FILE_BYTES, MAX_VALUES
from gitplus.workflow.contract.table import Table, as_text, places

_INPUT = re.compile(r"\$\{\{\s*github\.aw\.(?:import-)?inputs\.([\w.-]+)\s*\}\}")


@dataclass
class Room:
    """What inputs may still add to one workflow. Each import could otherwise double what the last gave it."""

    values: int = MAX_VALUES
    letters: int = MAX_FILE_BYTES


class Inputs:
    """Those of the file whose frontmatter is `front`. Faults are told at the `imports` of `importer`."""

    def __init__(self, front: Table, given: dict[str, Any], importer: Table, room: Room) -> None:
        self._file, self._importer, self._room = front.file, importer, room
        schema = front.table("import-schema")
        self._values = {name: copy.deepcopy(schema.table(name).get("default")) for name in schema} | given
        for name, value in self._values.items():
            if schema and name not in schema:
                raise importer.fault("imports", f"{front.file} has no input `{name}`", f"Use: {', '.join(schema)}.")
            if schema.table(name).get("required") and value is None:
                raise importer.fault("imports", f"{front.file} needs the input `{name}`", "Give it under `with`.")

    def fill(self, value: Any, depth: int = 0) -> Any:
        """`value` with each input in its place. A collection is changed, not copied."""
        if isinstance(value, str) and _INPUT.search(value):
            if whole := _INPUT.fullmatch(value):
                return self._named(whole, depth)
            return _INPUT.sub(lambda found: as_text(self._named(found, 0)), value)
        for key in places(value):
            value[key] = self.fill(value[key], depth + 1)
        return value

    def _named(self, found: re.Match[str], depth: int) -> Any:
        name, *keys = found[1].split(".")
        if name not in self._values:
            raise self._importer.fault("imports", f"{self._file} reads the input `{name}`", "Give it under `with`.")
        value = self._values[name]
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return self._copied(value, depth)

    def _copied(self, value: Any, depth: int) -> Any:
        room = self._room
        room.values -= 1
        room.letters -= len(value) if isinstance(value, str) else sum(map(len, value)) if isinstance(value, dict) else 0
        if room.values < 0 or room.letters < 0 or depth > MAX_DEPTH:
            problem = f"inputs add more than 2 MiB, {MAX_DEPTH} levels or {MAX_VALUES:,} values"
            raise TooLarge(f"{self._importer.where('imports')}: {problem}", "Pass less on under `with`.")
        value = copy.copy(value)
        for key in places(value):
            value[key] = self._copied(value[key], depth + 1)
        return value
