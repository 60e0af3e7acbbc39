"""`git+ export` for a program: the rows themselves, or a file of them."""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, Unpack

import msgspec

from gitplus.api.arguments import Place, When, moment, open_store
from gitplus.errors import BadInput
from gitplus.export import formats
from gitplus.export import rows as tables
from gitplus.export.formats import Format
from gitplus.export.rows import Table
from gitplus.export.selection import Exported, Selection, parts


class Filters(TypedDict, total=False):
    """As the options of `git+ export`."""

    sessions: str | Sequence[str] | None
    since: When
    until: When
    agent: str | None
    branch: str | None
    uncounted: bool


def rows(table: Table = "invocations", *, repo: Place = None, **filters: Unpack[Filters]) -> Iterator[dict[str, Any]]:
    """A table's rows, read as they are asked for. `pandas.DataFrame` takes them. Raises GitPlusError."""
    kind, tally = tables.row_type(table), Exported()
    return map(msgspec.structs.asdict, tables.rows(parts(open_store(repo), _selection(**filters), tally), kind, tally))


def write_export(
    path: str | PathLike[str],
    format: Format | None = None,
    table: Table = "invocations",
    *,
    repo: Place = None,
    **filters: Unpack[Filters],
) -> Exported:
    """Write a file whole or not at all, in the format that its name asks for by default. Raises GitPlusError."""
    if not (form := format or formats.format_of(Path(path))):
        raise BadInput(f"The name {path} asks for no format", "Give `format`.")
    return formats.write(open_store(repo), _selection(**filters), form, table, Path(path))


def _selection(
    sessions: str | Sequence[str] | None = None,
    since: When = None,
    until: When = None,
    agent: str | None = None,
    branch: str | None = None,
    uncounted: bool = False,
) -> Selection:
    names = [sessions] if isinstance(sessions, str) else sessions
    return Selection(names, moment(since), moment(until, end=True), agent, branch, None, uncounted)
