"""Lays out labelled rows to fit the terminal, behind a gutter that draws lanes."""

import textwrap
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import click

from gitplus.cli import terminal

SEPARATOR = " · "
BOLD: dict[str, Any] = {"bold": True}
DIM: dict[str, Any] = {"dim": True}
BAD: dict[str, Any] = {"fg": "red"}
DOUBT: dict[str, Any] = {"fg": "yellow"}
GOOD: dict[str, Any] = {"fg": "green"}
_LABEL = 11


class Row(NamedTuple):
    """`parts` are joined by a dot, and a long row breaks between them. A row with no label is a heading."""

    label: str | None
    parts: list[str]
    style: dict[str, Any] | None = None
    indent: int = 0


BLANK = Row(None, [""])


class Sheet:
    """Collects lines."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._width = terminal.width()
        self._colours = terminal.colours()

    def add(self, row: Row, gutter: str = "", later_gutter: str | None = None) -> None:
        """Add a row. `later_gutter` stands before the lines that it wraps onto."""
        label, parts, style, indent = row
        lead, text = _lead(label, indent), SEPARATOR.join(parts)
        room = self._width - len(gutter) - len(lead)
        for piece in (text,) if len(text) <= room and text.isprintable() else _broken(parts, max(20, room)):
            if self._colours:
                self.lines.append(_margin(gutter, lead) + (click.style(piece, **style) if style else piece))
            else:
                self.lines.append(f"{gutter}{lead}{piece}".rstrip())
            gutter, lead = gutter if later_gutter is None else later_gutter, " " * len(lead)

    def add_section(self, title: str, rows: Iterable[Row], gutter: str) -> None:
        """Add an indented title, and rows that are indented further."""
        self.lines.append((_margin(gutter, "  ") if self._colours else f"{gutter}  ") + title)
        gutter += "    "
        for row in rows:
            self.add(row, gutter)


def show_rows(rows: Iterable[Row]) -> None:
    """Print the rows that have something to say."""
    sheet = Sheet()
    for row in rows:
        if row.parts:
            sheet.add(row)
    terminal.show(sheet.lines)


@lru_cache(maxsize=256)
def _lead(label: str | None, indent: int) -> str:
    return " " * indent + ("" if label is None else terminal.plain(label).ljust(_LABEL - 1) + " ")


@lru_cache(maxsize=256)
def _margin(gutter: str, lead: str) -> str:
    return click.style(gutter, fg="blue") + click.style(lead, dim=True)


def _broken(parts: list[str], room: int) -> list[str]:
    lines: list[str] = []
    for part in map(terminal.plain, parts):
        if lines and len(lines[-1]) + len(SEPARATOR) + len(part) <= room:
            lines[-1] += SEPARATOR + part
        else:
            lines += [part] if len(part) <= room else textwrap.wrap(part, room, break_on_hyphens=False)
    return lines or [""]
