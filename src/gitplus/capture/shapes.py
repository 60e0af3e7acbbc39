"""Reads JSON that an agent wrote, whose shape nothing promises. What is not of the wanted shape reads as empty."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from gitplus.errors import BadInput

Json = dict[str, Any]
_MAX_DEPTH = 64


def parsed(data: bytes | str) -> object:
    """Raises BadInput, which quotes nothing of the text."""
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        raise BadInput("It is not JSON, or is nested too deeply") from None


def table(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[Json]:
    """The objects in a list, or a lone one."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def strings(value: object, depth: int = _MAX_DEPTH) -> Iterator[str]:
    """The texts in a value. A text that is JSON may be a file or may wrap one, so it counts both ways."""
    if isinstance(value, dict | list) and depth:
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item, depth - 1)
    elif isinstance(value, str) and value:
        if value[0] in '{["' and "\n" not in value.rstrip():
            with suppress(ValueError, RecursionError):
                yield from strings(msgspec.json.decode(value), depth)
        yield value
