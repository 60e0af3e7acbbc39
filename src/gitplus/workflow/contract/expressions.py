"""Text that mixes literals with the `${{ ... }}` expressions of GitHub Actions."""

import re
from collections.abc import Callable

EXPRESSION = re.compile(r"(\$\{\{(?:'[^']*+'|(?!\$\{\{|\}\})[^'])*+\}\})")
"""As in Actions, braces inside quotes neither open nor close one."""
QUOTED = re.compile(r"'[^']*'")
_REFERENCE = re.compile(r"(?<![\w.-])[a-zA-Z_][\w-]*+(?:\.[\w*-]+)*+(?!\s*\()")
_INDEX = re.compile(r"\[\s*'([\w-]+)'\s*\]")


def has_expression(text: str) -> bool:
    return "${{" in text


def references(text: str) -> list[str]:
    """The context paths that the expressions in `text` read, in lower case, such as `secrets.token`."""
    code = (QUOTED.sub("", _INDEX.sub(r".\1", found[3:-2])) for found in EXPRESSION.findall(text))
    paths = (path.lower() for part in code for path in _REFERENCE.findall(part))
    return [path for path in paths if path not in ("true", "false", "null")]


def secrets_in(text: str) -> list[str]:
    """The names of the secrets that `text` reads, in upper case."""
    return [path.partition(".")[2].upper() for path in references(text) if path.startswith("secrets.")]


def map_literals(text: str, change: Callable[[str], str]) -> str:
    """`text` with `change` applied to everything outside its expressions."""
    return "".join(part if index % 2 else change(part) for index, part in enumerate(EXPRESSION.split(text)))


def split_outside(text: str, separator: str) -> list[str]:
    """Split `text` at each `separator` that is not inside an expression."""
    return map_literals(text, lambda literal: literal.replace(separator, "\0")).split("\0")
