"""Which remote records go to, and which of its refs are ours."""

import os
from collections.abc import Mapping

from gitplus.errors import BadInput
from gitplus.git import refs
from gitplus.git.repository import Repository
from gitplus.git.transit import Transit
from gitplus.progress import step
from gitplus.records import ids

_PREFIXES = ("refs/hub/", "refs/meta/")
_SINGLE = (ids.GENESIS_REF, ids.TRUST_LOG_REF, ids.CHECKPOINT_REF, ids.POLICY_REF)
_FOLDERS = {prefix.rstrip("/") for prefix in (*ids.RECORD_REFS, ids.CONTENT_REFS)}


def choose(checkout: Repository, given: str | None) -> str:
    """The remote that was named, else `gitplus.remote`, else `origin`. There is no fallback to another."""
    name = given or checkout.setting("gitplus.remote") or "origin"
    if f"remote.{name}.url" in checkout.config or ":" in name:
        return name
    if "/" in name:
        return os.path.abspath(name) if given else str(checkout.path_setting("gitplus.remote"))
    raise BadInput(
        f"There is no remote called {name}, so nothing was sent",
        "Name one, as in `git+ sync REMOTE`, or choose one with `git config gitplus.remote REMOTE`.",
    )


def pushed(checkout: Repository, remote: str, branches: Mapping[str, str]) -> list[str]:
    """The tips of the code that is known to have reached a remote, which lists these `branches`.

    Content goes to every remote that is synced, so code counts only where it is at home: on `gitplus.remote`, else on
    `origin`. A remote that has no code keeps the records of `origin`'s.
    """
    home = checkout.setting("gitplus.remote") or ("origin" if "remote.origin.url" in checkout.config else remote)
    own = [*(branches.values() if remote == home else ()), *refs.under(checkout, f"refs/remotes/{home}/").values()]
    return own or list(refs.under(checkout, "refs/remotes/origin/").values())


def listed(transit: Transit) -> dict[str, str]:
    """The refs on the remote that sync looks after."""
    with step("Listing"):
        return _synced(transit.listing(*(prefix + "*" for prefix in _PREFIXES)))


def held(records: Repository) -> dict[str, str]:
    """The refs here that sync looks after."""
    return _synced(refs.under(records, *_PREFIXES))


def _synced(heads: Mapping[str, str]) -> dict[str, str]:
    parts = ((ref, *ref.rpartition("/")) for ref in heads)
    return {
        r: heads[r] for r, folder, _, name in parts if r in _SINGLE or (folder in _FOLDERS and ids.is_session(name))
    }
