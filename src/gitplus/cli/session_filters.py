"""The options that choose sessions, which `session list` and `search` share."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from gitplus.audit.moments import parse_moment
from gitplus.ledger.store import Store

if TYPE_CHECKING:
    from gitplus.audit.listing import Page

_OPTIONS = (
    click.option("--branch", help="Only sessions of this branch, named in short or in full."),
    click.option("--agent", help="Only sessions of this agent, such as claude."),
    click.option("--since", metavar="WHEN", help="Only from then on: 2027-01-31, today, 7d, 12h."),
    click.option("--until", metavar="WHEN", help="Only up to then. A day is included."),
    click.option("--range", "revisions", metavar="A..B", help="Only sessions that are linked to these commits."),
)


def options(function: Callable[..., None]) -> Callable[..., None]:
    """Adds `branch`, `agent`, `since`, `until` and `revisions`."""
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


def listed(
    store: Store,
    branch: str | None,
    agent: str | None,
    revisions: str | None,
    since: str | None = None,
    until: str | None = None,
    limit: int | None = None,
) -> "Page":
    """The sessions that the options choose."""
    from gitplus.audit.listing import Filter, list_sessions

    start, end = parse_moment(since) if since else None, parse_moment(until, end=True) if until else None
    among = None
    if revisions:
        from gitplus.links.why import sessions_in

        among = sessions_in(store, revisions)
    return list_sessions(store, Filter(branch, agent, start, end, among), limit)
