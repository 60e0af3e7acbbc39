"""Read an agent's settings and options. Damaged settings read as empty: reporting them is the agent's job."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

Table = dict[str, Any]

# What is never closed runs to the end, so that no text is searched twice.
_KEPT = r'("(?:\\.|[^"\\])*+"?|/\*(?!.*?\*/).*)'


def parse_json(text: str) -> Table | None:
    """A JSON object that may hold comments and trailing commas, or `None` if the text is not one."""
    for noise in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[}\]])"):
        text = re.sub(f"{_KEPT}|{noise}", lambda match: match[1] or " ", text, flags=re.DOTALL)
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def read(path: Path, parse: Callable[[str], Table | None] = parse_json) -> Table | None:
    try:
        return parse(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError):
        return None


def table(settings: Table | None, *keys: str) -> Table:
    """The nested table under `keys`; empty if anything else is there."""
    found: object = settings
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found if isinstance(found, dict) else {}


def merge(layers: Iterable[Table | None]) -> Table:
    """Lay tables over each other, key by key at every depth. The last one wins."""
    merged: Table = {}
    for layer in layers:
        for key, value in (layer or {}).items():
            merged[key] = merge([table(merged, key), value]) if isinstance(value, dict) else value
    return merged


def strings(values: Table) -> dict[str, str]:
    return {name: value if isinstance(value, str) else json.dumps(value, default=str) for name, value in values.items()}


def option(args: Sequence[str], *names: str) -> tuple[list[str], int]:
    """Each value of an option, and the position after the last, where one more would override them all."""
    values, end = [], 0
    for index, arg in enumerate(args):
        if arg == "--":
            break
        for name in names:
            joined = f"{name}=" if name.startswith("--") else name
            if arg == name and index + 1 < len(args):
                values.append(args[index + 1])
                end = index + 2
            elif arg.startswith(joined) and arg != name:
                values.append(arg.removeprefix(joined).removeprefix("="))
                end = index + 1
    return values, end
