"""`git+ usage`."""

import csv
import sys
from pathlib import Path

import click
import msgspec

from gitplus.audit import usage
from gitplus.audit.finding import unfetched
from gitplus.audit.index import Index
from gitplus.audit.moments import parse_moment
from gitplus.audit.outcomes import Returns
from gitplus.audit.reader import Reader
from gitplus.audit.totals import Totals
from gitplus.cli import options, phrases, terminal
from gitplus.errors import BadInput
from gitplus.ledger.store import Store
from gitplus.records.document import known


@click.command("usage")
@click.option(
    "--by", type=click.Choice(list(usage.GROUPINGS), case_sensitive=False), default="day", help="What a row is."
)
@click.option("--since", metavar="WHEN", help="Only calls from then on: 2027-01-31, today, 7d, 12h.")
@options.as_json
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@options.repo
def command(by: str, since: str | None, as_json: bool, as_csv: bool, repo: Path | None) -> None:
    """Sum tokens and cost over all sessions.

    Tokens are reported by providers. Cost is derived from list prices, and is not a bill.

    \b
    Example:
      git+ usage --by model --since 7d
    """
    if as_json and as_csv:
        raise BadInput("Both --json and --csv were given", "Give one of them.")
    start = parse_moment(since) if since is not None else None
    with Reader(Store.open(repo)) as reader:
        report = usage.report(Index(reader), by, start)
    if notice := unfetched(reader.store, reader.membership):
        terminal.say(str(notice))
    if as_json:
        rows = [({by: key} if key else {}) | msgspec.to_builtins(totals) for key, totals in report.rows.items()]
        for key, row in zip(report.rows, rows, strict=True):
            row |= known(outcomes=report.row_outcomes.get(key))
        document = {"by": by, "rows": rows, "total": report.total, "incompleteSessions": report.incomplete}
        terminal.show_json(document | known(outcomes=report.outcomes))
    elif as_csv:
        _write_csv(by, report)
    elif report.rows:
        _show(by, report)
    elif not notice:
        terminal.say(f"no model call was captured{' in that time' * bool(start)}, so usage and cost are unknown")


def _show(by: str, report: usage.Report) -> None:
    named = [(phrases.short_session(key) if key else "(unknown)", totals) for key, totals in report.rows.items()]
    rows = [
        [
            name,
            *map(
                phrases.number, (sums.invocations, sums.input_tokens, sums.cache_read_input_tokens, sums.output_tokens)
            ),
            phrases.cost(sums),
        ]
        for name, sums in [*named, ("total", report.total)]
    ]
    header = [by.upper(), "CALLS", "INPUT", "CACHE-READ", "OUTPUT", "COST"]
    if report.row_outcomes:
        header.append("PER ACCEPTED")
        for row, returns in zip(rows, [*map(report.row_outcomes.get, report.rows), report.outcomes], strict=True):
            row.append(_per_accepted(returns) or "-")
    lines = terminal.table(header, rows, range(1, 7))
    sources = " and ".join(report.total.price_sources)
    notes = [f"cost is derived from {sources}"] if sources else []
    notes += phrases.cost_caveats(report.total)
    if report.incomplete:
        notes.append(f"coverage is not complete in {phrases.some(report.incomplete, 'session')}")
    notes += _outcome_notes(report.outcomes) if report.outcomes else []
    terminal.show([*lines, *[""] * bool(notes), *(terminal.plain(f"{note[0].upper()}{note[1:]}.") for note in notes)])


def _per_accepted(returns: Returns | None) -> str | None:
    if returns is None or returns.cost_per_accepted_usd is None:
        return None
    return phrases.dollars(returns.cost_per_accepted_usd) + "+" * returns.cost_incomplete


def _outcome_notes(returns: Returns) -> list[str]:
    notes = [f"outcomes of {phrases.some(returns.sessions, 'session')}: {', '.join(phrases.results(returns.results))}"]
    if each := _per_accepted(returns):
        notes.append(f"cost per accepted change: {each}")
    if left := returns.accepted_without_cost:
        notes.append(f"the cost of {phrases.some(left, 'accepted change')} is unknown")
    return notes


def _write_csv(by: str, report: usage.Report) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([by, *Totals.__struct_encode_fields__])
    for key, totals in report.rows.items():
        writer.writerow(map(_cell, (key, *msgspec.structs.astuple(totals))))


def _cell(value: object) -> object:
    from gitplus.export.text import cell

    return cell("; ".join(value) if isinstance(value, list) else value)
