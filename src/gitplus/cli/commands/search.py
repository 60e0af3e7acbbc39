"""`git+ search`."""

from collections.abc import Iterator
from pathlib import Path

import click

from gitplus.audit.moments import parse_moment
from gitplus.cli import options, phrases, session_filters, terminal
from gitplus.cli.sheet import BOLD, DIM, Row, show_rows
from gitplus.errors import BadInput
from gitplus.ledger.store import Store
from gitplus.search.finder import KINDS, Hit, Query, Results, search


@click.command("search")
@click.argument("words", nargs=-1)
@click.option("--kind", "kinds", multiple=True, callback=options.listed, help=f"Only these: {', '.join(KINDS)}.")
@click.option("--session", help="Only this session or task.")
@click.option("--tool", help="Only sessions that used this tool.")
@click.option("--model", help="Only sessions that called this model.")
@click.option("--path", help="Only sessions that changed or were shown this path.")
@session_filters.options
@click.option("--limit", "-n", type=click.IntRange(1), default=20, show_default=True, help="The most results to print.")
@options.as_json
@options.repo
def command(
    words: tuple[str, ...],
    kinds: list[str],
    session: str | None,
    tool: str | None,
    model: str | None,
    path: str | None,
    branch: str | None,
    agent: str | None,
    since: str | None,
    until: str | None,
    revisions: str | None,
    limit: int,
    as_json: bool,
    repo: Path | None,
) -> None:
    """Search sessions, tasks and what they recorded.

    A result has all the WORDS, each as the start of a word, in any case. Put a phrase in double quotes. Only trusted
    records are searched, and nothing that was redacted or has expired.

    \b
    Examples:
      git+ search auth policy
      git+ search --kind error --since 7d
    """
    store, names = Store.open(repo), None
    if branch or agent or revisions:
        names = {summary.id for summary in session_filters.listed(store, branch, agent, revisions).sessions}
    if session:
        from gitplus.audit.finding import find_name

        name = find_name(store, session)
        names = {name} if names is None else names & {name}
    start, end = parse_moment(since) if since else None, parse_moment(until, end=True) if until else None
    query = Query(" ".join(words).strip(), tuple(kind.lower() for kind in kinds), names, start, end, tool, model, path)
    if query == Query():
        raise BadInput("There is nothing to search for", "Give some words, or a filter such as --kind error.")
    found = search(store, query, limit)
    if not found.total:
        from gitplus.audit.finding import unfetched
        from gitplus.work.reading import checked_membership

        terminal.say(str(unfetched(store, checked_membership(store)) or "nothing matches"))
    if as_json:
        terminal.show_json(found)
    elif found.total:
        show_rows(_rows(found))


def _rows(found: Results) -> Iterator[Row]:
    owners: dict[str, list[Hit]] = {}
    for hit in found.results:
        owners.setdefault(f"Session {hit.session}" if hit.session else f"Task {hit.task}", []).append(hit)
    for owner, hits in owners.items():
        yield Row(None, [owner, phrases.local_time(hits[0].at)], BOLD)
        yield from (Row(hit.field, [hit.excerpt], None, 2) for hit in hits)
    if found.total > len(found.results):
        yield Row(None, [f"The newest {len(found.results):,} of {found.total:,}; --limit shows more."], DIM)
