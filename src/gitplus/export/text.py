"""Tables as CSV and as JSON Lines."""

import codecs
import csv
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import IO

import msgspec

from gitplus.batching import batched
from gitplus.export.rows import Row

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(rows: Iterable[Row], kind: type[Row], file: IO[bytes]) -> None:
    """UTF-8 with a header. An unknown value is empty."""
    writer = csv.writer(codecs.getwriter("utf-8")(file), lineterminator="\n")
    writer.writerow(kind.__struct_fields__)
    writer.writerows(map(cell, msgspec.structs.astuple(row)) for row in rows)


def cell(value: object) -> object:
    """Text stays text, in a spreadsheet and on a terminal: a formula gets an apostrophe, and controls are escaped."""
    if value is None or type(value) is int:
        return value
    if isinstance(value, str):
        return "'" * value.lstrip().startswith(_FORMULA_STARTS) + (value if value.isprintable() else repr(value)[1:-1])
    if isinstance(value, float):
        return f"{value:.12f}".rstrip("0").rstrip(".") if value < 1000 else value
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds").replace("+00:00", "Z")
    return str(value).lower()


def write_json_lines(rows: Iterable[Row], kind: type[Row], file: IO[bytes]) -> None:
    """Every row has every column, so that a reader which guesses the schema finds them all."""
    file.writelines(json_lines(rows, 256))


def json_lines(rows: Iterable[Row], at_once: int) -> Iterator[bytes]:
    """The rows' lines, in pieces."""
    return map(msgspec.json.Encoder().encode_lines, batched(rows, at_once))
