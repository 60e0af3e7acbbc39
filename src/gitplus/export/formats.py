"""The formats of an export, and the one way to write any of them."""

from contextlib import nullcontext
from pathlib import Path
from typing import IO, Literal

from gitplus.errors import BadInput
from gitplus.export import text
from gitplus.export.files import replacing
from gitplus.export.rows import row_type, rows
from gitplus.export.selection import Exported, Selection, parts
from gitplus.ledger.store import Store

Format = Literal["parquet", "csv", "jsonl", "otlp"]

_SUFFIXES = {
    ".parquet": "parquet",
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".pb": "otlp",
    ".binpb": "otlp",
    ".html": "html",
}


def format_of(path: Path) -> str | None:
    """The format that a file's name asks for."""
    name = Path(path.name.lower().removesuffix(".gz"))
    return "otlp" if ".otlp" in name.suffixes[-2:] else _SUFFIXES.get(name.suffix)


def write(store: Store, wanted: Selection, form: str, table: str, output: Path | IO[bytes]) -> Exported:
    """Write one table, or for `otlp` the spans, to a file or a stream."""
    kind, tally = row_type(table), Exported()
    writers = {"csv": text.write_csv, "jsonl": text.write_json_lines}
    if form == "parquet":
        from gitplus.export.parquet import write_parquet

        writers[form] = write_parquet
    if form not in writers and form != "otlp":
        raise BadInput(f"{form!r} is not a format", "Choose parquet, csv, jsonl or otlp.")
    if form == "otlp" and wanted.uncounted:
        raise BadInput("Spans hold only the calls that are counted", "Export a table to see the others.")
    with replacing(output) if isinstance(output, Path) else nullcontext(output) as file:
        chosen = parts(store, wanted, tally)
        if form in writers:
            writers[form](rows(chosen, kind, tally), kind, file)
        else:
            from gitplus.export.spans import write_spans

            protobuf = isinstance(output, Path) and output.name.lower().removesuffix(".gz").endswith((".pb", ".binpb"))
            write_spans(chosen, tally, file, protobuf=protobuf)
    return tally
