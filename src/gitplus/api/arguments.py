"""The arguments that the API's functions share."""

from datetime import date, datetime
from os import PathLike
from pathlib import Path

from gitplus.audit.moments import parse_moment
from gitplus.ledger.store import Store

Place = str | PathLike[str] | None
"""Any path in a repository. None is the current one."""
When = date | str | None
"""A time, a day, or text as `--since` takes it."""


def open_store(repo: Place) -> Store:
    """The store of the repository at `repo`."""
    return Store.open(None if repo is None else Path(repo))


def moment(given: When, *, end: bool = False) -> datetime | None:
    """A day stands for its start, or with `end` for the start of the next."""
    return given if given is None or isinstance(given, datetime) else parse_moment(str(given), end=end)
