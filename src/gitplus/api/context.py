"""`git+ context` for a harness: choose or declare what a model is shown, and bind that to the call.

briefing = context.for_task("Fix the token refresh", session=exporter.session)
with context.bind(briefing):
    client.chat.completions.create(...)
"""

import logging
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gitplus.api.arguments import Place, open_store
from gitplus.audit import exposure_checks, pack_reasons
from gitplus.audit.exposure_checks import Report
from gitplus.audit.finding import find_session
from gitplus.audit.pack_reasons import Why
from gitplus.audit.reader import Reader
from gitplus.context.briefing import Briefing, Exposer, brief, declare
from gitplus.context.selector.selection import Budget
from gitplus.errors import StorageError, reason
from gitplus.knowledge.recall import Recall
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.links.trailer import SESSION_VARIABLE
from gitplus.records import ids
from gitplus.records.context_pack import spell_path
from gitplus.records.context_render import PLAIN_TEXT, Segment
from gitplus.records.trace import Capture

__all__ = ["PLAIN_TEXT", "Briefing", "Segment", "Shown", "audit", "bind", "expose", "for_task", "why"]

_log = logging.getLogger("gitplus")
_warn = partial(_log.warning, "git+: %s")


class Shown(NamedTuple):
    """A file or submodule, by its path from the repository's root, and perhaps a half-open range of its bytes."""

    path: str | os.PathLike[str]
    range: tuple[int, int] | None = None


def for_task(
    task: str,
    *,
    session: str | None = None,
    repo: Place = None,
    rev: str | None = None,
    max_items: int = Budget.items,
    max_bytes: int = Budget.bytes,
    retain_render: bool = False,
    share: bool = False,
    key: Place = None,
) -> Briefing:
    """Select context as `git+ context for` does. Send the model `segments`, and nothing in their place.

    An exposure is recorded in `session`, or else in that of the `git+ run` around the program, if there is one.
    """
    store = open_store(repo)
    make = partial(brief, store, task, Budget(max_items, max_bytes), _log.info, rev, advice=Recall)
    return _recorded(make, store, session, key, retain_render, share)


def expose(
    files: Iterable[Shown | str | os.PathLike[str]],
    segments: Sequence[Segment],
    *,
    session: str | None = None,
    repo: Place = None,
    rev: str | None = None,
    retain_render: bool = False,
    share: bool = False,
    key: Place = None,
) -> Briefing:
    """Record what your own selector chose: the `files` that went into `segments`. They may be untracked.

    Raises GitPlusError for a file that is absent or ignored, and for a range that is not inside its file.
    """
    store = open_store(repo)
    shown = [file if isinstance(file, Shown) else Shown(file) for file in files]
    parts = [(_spelled(file.path), file.range) for file in shown]
    return _recorded(partial(declare, store, parts, segments, rev), store, session, key, retain_render, share)


def bind(briefing: Briefing, provider: object = None) -> AbstractContextManager[None]:
    """Within the block, the next model call's span names the exposure. `provider` defaults to the global one."""
    from gitplus.api.binding import bound

    return bound(briefing.exposure, provider)


def why(pack: Briefing | str, path: str | os.PathLike[str] | None = None, *, repo: Place = None) -> list[Why]:
    """The items and omissions at or under `path`, each with its reason. `pack` may be any id that the command takes."""
    store = open_store(repo)
    found = pack.pack if isinstance(pack, Briefing) else pack_reasons.find_pack(store, pack)
    return pack_reasons.explain(store, found, None if path is None else _spelled(path))


def audit(name: str | None = None, *, repo: Place = None) -> Report:
    """Check the exposures of a session, the latest by default, or the one that a record's id means."""
    with Reader(store := open_store(repo)) as reader:
        return exposure_checks.check(reader, *find_session(store, name))


def _spelled(path: str | os.PathLike[str]) -> str:
    return spell_path(os.fsencode(os.path.normpath(path)))


def _recorded(
    make: Callable[[Exposer | None], Briefing],
    store: Store,
    session: str | None,
    key: Place,
    retain_render: bool,
    share: bool,
) -> Briefing:
    """A failure to record costs the exposure, and not the call."""
    if name := session or os.environ.get(SESSION_VARIABLE):
        ids.checked_session(name)
        try:
            with Writer.open(store, _log.info, Path(key) if key else None) as writer:
                return make(Exposer(writer, name, _warn, retain_render, share, Capture("api", "embedded")))
        except (OSError, StorageError) as error:
            _warn(f"the exposure was not recorded: {reason(error)}")
    return make(None)
