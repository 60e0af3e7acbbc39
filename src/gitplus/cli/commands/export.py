"""`git+ export`."""

import sys
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from gitplus.audit.moments import parse_moment
from gitplus.cli import options, session_filters, terminal
from gitplus.errors import BadInput
from gitplus.ledger.store import Store
from gitplus.words import some

if TYPE_CHECKING:
    from gitplus.export.selection import Exported

_FORMATS = ("parquet", "csv", "jsonl", "otlp", "html")
_FILTERS = ("branch", "agent", "since", "until", "revisions")
_TABLE = {*_FILTERS, "table", "uncounted"}
_OPTIONS_OF = {
    **dict.fromkeys(("parquet", "csv", "jsonl"), _TABLE | {"output"}),
    "otlp": {*_FILTERS, "output"},
    "endpoint": {*_FILTERS, "endpoint", "protocol", "header"},
    "html": {"content", "output"},
}
_LEFT_OUT = {
    "copy": "counted in another session",
    "signer-not-admitted": "of a signer who is not admitted",
    "no-call": "whose call never reported",
}


@click.command("export")
@click.argument("sessions", nargs=-1, metavar="[SESSION]...")
@click.option("--parquet", is_flag=True, help="A table, for DuckDB or a warehouse.")
@click.option("--csv", is_flag=True, help="A table, for a spreadsheet.")
@click.option("--jsonl", is_flag=True, help="A table, as JSON Lines.")
@click.option("--otlp", is_flag=True, help="OpenTelemetry spans, as JSON Lines.")
@click.option("--html", is_flag=True, help="One web page that needs no server, to attach to a review.")
@click.option("-o", "--output", type=options.PATH, help="The file to write. The default is stdout.")
@session_filters.options
@click.option(
    "--table", type=click.Choice(["invocations", "operations"], False), help="Model calls (the default), or the rest."
)
@click.option("--uncounted", is_flag=True, help="Add the rows that `usage` does not count.")
@click.option("--endpoint", metavar="URL", help="Send the spans to this OTLP endpoint.")
@click.option(
    "--protocol", type=click.Choice(["http/protobuf", "http/json", "grpc"], False), help="The default is the first."
)
@click.option("--header", multiple=True, metavar="NAME=VALUE", help="A header for the endpoint. May be repeated.")
@click.option("--content", is_flag=True, help="With --html, add prompts, notes, decisions, file names and diffs.")
@options.repo
def command(sessions: tuple[str, ...], repo: Path | None, **given: Any) -> None:
    """Write sessions as a table, as OTLP spans or as a web page.

    SESSION is an id or the start of one. The default is all sessions, or for --html the latest. The name of the file
    can stand for the format. Tables and spans hold the calls that `git+ usage` sums, and never prompts or files.

    \b
    Example:
      git+ export -o calls.parquet
      git+ export --csv --table operations --since 7d
      git+ export --endpoint http://localhost:4318
      git+ export --html -o review.html
    """
    from gitplus.export import formats
    from gitplus.export.selection import Selection

    form, store = _format(given), Store.open(repo)
    if form == "html":
        return _write_page(store, sessions, given["content"], given["output"])
    since, until = given["since"], given["until"]
    times = since and parse_moment(since), until and parse_moment(until, end=True)
    wanted = Selection(
        sessions or None, *times, *(given[name] for name in ("agent", "branch", "revisions", "uncounted"))
    )
    if form == "endpoint":
        from gitplus.export.sending import send

        done = send(store, wanted, given["endpoint"], given["protocol"], dict(map(_header, given["header"])))
        return _say(done, f"sent {some(done.rows, 'span')} of {some(done.sessions, 'session')}", hint=False)
    table = given["table"] or "invocations"
    output = _output(given["output"], f"{table}.parquet" if form == "parquet" else None)
    done = formats.write(store, wanted, form, table, output)
    held = some(done.rows, "span" if form == "otlp" else table.removesuffix("s"))
    _say(done, f"wrote {held} to {output}" if isinstance(output, Path) else "", hint=form != "otlp")
    return None


def _format(given: dict[str, Any]) -> str:
    """One of `_OPTIONS_OF`. An option that it would ignore is refused."""
    from gitplus.export.formats import format_of

    asked = [name for name in _FORMATS if given[name]]
    if len(asked) > 1:
        raise BadInput(f"Both --{asked[0]} and --{asked[1]} were given", "Give one of them.")
    if given["endpoint"] and asked in ([], ["otlp"]):
        asked = ["endpoint"]
    if not (form := asked[0] if asked else given["output"] and format_of(given["output"])):
        raise BadInput("No format was given", "Give --parquet, --csv, --jsonl, --otlp or --html.")
    for option in command.params:
        if given.get(name := option.name or "") and name not in (*_FORMATS, *_OPTIONS_OF[form]):
            raise BadInput(f"{option.opts[-1]} does not go with --{form}", "See `git+ export --help`.")
    return form


def _output(named: Path | None, at_a_terminal: str | None) -> Path | IO[bytes]:
    """What is not text does not go to a terminal unasked, but to the file `at_a_terminal`."""
    if named is None and at_a_terminal and sys.stdout.isatty():
        return Path(at_a_terminal)
    return sys.stdout.buffer if named is None or named == Path("-") else named


def _header(pair: str) -> tuple[str, str]:
    name, equals, value = pair.partition("=")
    if not (equals and name.strip()) or ":" in name:
        raise BadInput("A --header is not NAME=VALUE", "Write it like x-mlflow-experiment-id=0.")
    return name.strip(), value.strip()


def _write_page(store: Store, sessions: tuple[str, ...], content: bool, named: Path | None) -> None:
    from gitplus.audit.finding import find_session
    from gitplus.audit.reader import Reader
    from gitplus.export.files import replacing
    from gitplus.web.export import html

    if len(sessions) > 1:
        raise BadInput("A page holds one session", "Name only one.")
    with Reader(store) as reader:
        found = reader.session(find_session(store, next(iter(sessions), None))[0])
    page, output = html(found, content=content).encode(), _output(named, f"{found.id}.html")
    if not isinstance(output, Path):
        output.write(page)
        return
    with replacing(output) as file:
        file.write(page)
    terminal.say(f"wrote {output}, {'with' if content else 'without'} prompts and files")


def _say(done: "Exported", outcome: str, *, hint: bool) -> None:
    if outcome or not done.rows:
        terminal.say(outcome or "nothing was recorded that matches")
    for reason, count in done.left_out.items():
        terminal.say(f"left out {some(count, 'invocation')} {_LEFT_OUT[reason]}" + " (see --uncounted)" * hint)
    if done.damaged:
        damaged = some(len(done.damaged), "session")
        terminal.say(f"only verified records were read of {damaged}; see `git+ verify {done.damaged[0]}`")
