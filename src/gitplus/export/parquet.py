"""Tables as Parquet, through the Rust Arrow libraries, which take a fifth of pyarrow's disk."""

import io
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from typing import IO, get_args

import msgspec

from gitplus import __version__
from gitplus.errors import BadInput
from gitplus.export.rows import Row
from gitplus.export.text import json_lines

try:
    import arro3.io
    from arro3.core import DataType, Field, RecordBatch, RecordBatchReader, Schema
except ImportError:
    raise BadInput(
        "Parquet needs a library that is not installed",
        "Install Git+ again with the extra, as in `uv tool install '.[parquet]'`, or use --csv or --jsonl.",
    ) from None

_ROWS_A_BATCH, _ROWS_A_GROUP = 4096, 65_536
_MONEY = DataType.decimal128(38, 12)  # A sum of these is exact, and the same in any order.
_TYPES = {
    str: DataType.string(),
    int: DataType.int64(),
    float: DataType.float64(),
    bool: DataType.bool(),
    date: DataType.date32(),
    datetime: DataType.timestamp("us", tz="UTC"),
}


def write_parquet(rows: Iterable[Row], kind: type[Row], file: IO[bytes]) -> None:
    """An exception that passes through the library loses its type, and a failed write makes it panic.

    So it writes to memory, which is emptied between batches, and an exception is held until it has returned.
    """
    schema, written, held = Schema(list(map(_field, msgspec.structs.fields(kind)))), io.BytesIO(), list[BaseException]()

    def batches() -> Iterator[RecordBatch]:
        try:
            for lines in json_lines(rows, _ROWS_A_BATCH):
                yield from _parsed(lines, schema)
                file.write(written.getvalue())
                written.seek(0)
                written.truncate()
        except BaseException as error:
            held.append(error)

    arro3.io.write_parquet(
        RecordBatchReader.from_batches(schema, batches()),
        written,
        compression="zstd(1)",
        max_row_group_size=_ROWS_A_GROUP,
        key_value_metadata={"gitplus.version": __version__},
    )
    if held:
        raise held[0]
    file.write(written.getvalue())


def _field(column: msgspec.structs.FieldInfo) -> Field:
    kind, *optional = get_args(column.type) or [column.type]
    return Field(column.name, _MONEY if column.name.endswith("_usd") else _TYPES[kind], nullable=bool(optional))


def _parsed(lines: bytes, schema: Schema) -> list[RecordBatch]:
    try:
        return list(arro3.io.read_json(lines, schema, batch_size=_ROWS_A_BATCH))
    except Exception:  # It raises no narrower kind.
        raise BadInput("A cost or an exit code is too large for Parquet", "Use --csv or --jsonl.") from None
