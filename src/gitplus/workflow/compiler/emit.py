"""Writes YAML in block style, the same way every time. Whatever a string holds, it reads back as that string."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gitplus.workflow.contract.document import plain_value
from gitplus.workflow.contract.table import Number, as_text

_is_plain = re.compile(r"(?!.*(?:: | #))[A-Za-z_$/.][ -~]*(?<![ :])").fullmatch
_OLD_WORDS = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null", ".inf", ".nan"})
"""What a YAML 1.1 reader would not take for text."""


def mapping(entries: Mapping[str, Any], indent: int = 0) -> Iterator[str]:
    """The lines of a mapping, without their ends."""
    for key, value in entries.items():
        yield from _value(f"{' ' * indent}{key if key == 'on' else _scalar(key)}:", value, indent + 2)


def sequence(items: Sequence[Any], indent: int) -> Iterator[str]:
    """The lines of a sequence whose dashes stand at column `indent`."""
    for item in items:
        if item and isinstance(item, dict):
            first, *rest = mapping(item, indent + 2)
            yield from (f"{' ' * indent}- {first.lstrip()}", *rest)
        else:
            yield from _value(f"{' ' * indent}-", item, indent + 2)


def _value(head: str, value: Any, indent: int) -> Iterator[str]:
    if value and isinstance(value, dict | list):
        yield head
        yield from mapping(value, indent) if isinstance(value, dict) else sequence(value, indent)
    elif isinstance(value, str) and _fits_a_block(value):
        yield f"{head} |" if value.endswith("\n") else f"{head} |-"
        yield from (" " * indent + line if line else "" for line in value.splitlines())
    else:
        yield head if value is None else f"{head} {_scalar(value)}"


def _fits_a_block(text: str) -> bool:
    tidy = not text[:1].isspace() and not text.removesuffix("\n")[-1:].isspace()
    return "\n" in text and tidy and re.sub("[\n\t]", "", text).isprintable()


def _scalar(value: object) -> str:
    if isinstance(value, Number) or not isinstance(value, str):
        return "{}" if isinstance(value, dict) else "[]" if isinstance(value, list) else as_text(value)
    if _is_plain(value) and type(plain_value(value)) is str and value.lower() not in _OLD_WORDS:
        return value
    if value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    escaped = (c if c.isprintable() and c not in '"\\' else "\\n" if c == "\n" else f"\\U{ord(c):08x}" for c in value)
    return f'"{"".join(escaped)}"'
