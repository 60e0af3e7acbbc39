"""Values out of JSON that others wrote, which is not trusted to hold the right types. A wrong one reads as absent."""

import json
from collections.abc import Mapping
from typing import Any


def json_object(given: object) -> dict[str, Any]:
    """An object, or JSON text of one. Anything else is empty."""
    if isinstance(given, str | bytes):
        try:
            given = json.loads(given)
        except (ValueError, RecursionError):
            return {}
    return given if isinstance(given, dict) else {}


def json_list(given: object) -> list[Any]:
    return given if isinstance(given, list) else []


def word(source: Mapping[str, Any], *keys: str) -> str:
    """The first of `keys` that holds text or a whole number."""
    return next((str(source[key]) for key in keys if type(source.get(key)) in (str, int) and source[key] != ""), "")


def count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 2**53 else None


def known(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Those that have a value, fit to be encoded."""
    given = ((key, value) for key, value in attributes.items() if value is not None and value != "")
    return {encodable(key): encodable(value) if isinstance(value, str) else value for key, value in given}


def encodable(text: str) -> str:
    """JSON and the environment can both hold half a character, which UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()
