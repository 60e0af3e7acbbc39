"""Writing to the terminal. Recorded text stays text: it can neither move the cursor nor change colours."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from shutil import get_terminal_size

import click

_PIPED_WIDTH = 80
_NARROWEST = 40


def say(message: str) -> None:
    """A diagnostic: one line, which a terminal gets broken between words. A closed stderr is no reason to stop."""
    line = f"git+: {plain(message)}"
    with suppress(OSError):
        columns = os.get_terminal_size(sys.stderr.fileno()).columns if sys.stderr.isatty() else 0
        click.echo(_folded(line, columns) if len(line) > columns >= _NARROWEST else line, err=True)


def _folded(line: str, columns: int) -> str:
    """A command between backticks stays on one line, so that it can be copied."""
    first, *words = re.findall(r"(?:`[^`]*`|\S)+", line)
    lines = [first]
    for word in words:
        if len(lines[-1]) + 1 + len(word) > columns and lines != [first]:
            lines.append(" " * len(first))
        lines[-1] += f" {word}"
    return "\n".join(lines)


def plain(text: str) -> str:
    """`text` with everything that is not printable spelled out as an escape."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def width() -> int:
    """The columns to fit. Piped output is the same everywhere."""
    return max(_NARROWEST, get_terminal_size().columns) if sys.stdout.isatty() else _PIPED_WIDTH


def colours() -> bool:
    """Whether to style the output."""
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def show(lines: Sequence[str]) -> None:
    """Print lines, through the user's pager if they do not fit the terminal."""
    text = "\n".join(lines)
    if sys.stdout.isatty() and len(lines) >= get_terminal_size().lines:
        os.environ.setdefault("LESS", "FRX")
        if "GIT_PAGER" in os.environ:
            os.environ["PAGER"] = os.environ["GIT_PAGER"] or "cat"
        click.echo_via_pager(text, color=colours())
    elif lines:
        click.echo(text, color=True)


def show_json(document: object) -> None:
    """Print a document as indented JSON."""
    from gitplus.records.document import encode

    click.echo(encode(document), nl=False)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], numbers: Sequence[int]) -> list[str]:
    """Aligned columns. Those at the indexes `numbers` are aligned to the right."""
    cells = [list(header), *([plain(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = [
        "  ".join(
            cell.rjust(size) if place in numbers else cell.ljust(size)
            for place, (cell, size) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    ]
    return [click.style(lines[0], bold=True) if colours() else lines[0], *lines[1:]]


def fitted(lines: Iterable[str]) -> list[str]:
    """The lines of a table whose last column may be cut short."""
    room = width()
    return [line if len(bare := click.unstyle(line)) <= room else bare[: room - 1] + "…" for line in lines]
