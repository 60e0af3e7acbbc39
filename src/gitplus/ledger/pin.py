"""The Git setting `gitplus.genesis`: the id of the only genesis that this clone accepts. The first sync sets it."""

from gitplus.errors import GitPlusError
from gitplus.ledger.store import Store
from gitplus.trust.membership import Membership

SETTING = "gitplus.genesis"


def pinned(store: Store) -> str | None:
    """The pinned repository id, if there is one."""
    return store.checkout.setting(SETTING) or store.records.setting(SETTING)


def pin(store: Store, repo_id: str) -> None:
    """Accept no other genesis from now on."""
    store.records.git("config", "--local", "--replace-all", SETTING, repo_id)


def check(membership: Membership | None, expected: str | None, whose: str = "This repository's") -> None:
    """Refuse a genesis other than the `expected` one."""
    if membership and expected and membership.repo_id != expected:
        raise GitPlusError(
            f"{whose} genesis is {membership.repo_id}, but {expected} is pinned",
            "Nothing signed under it is trusted. Run `git+ sync` if this clone has never synced; otherwise ask a "
            f"root key's holder why it changed, and only then set {SETTING} anew.",
        )
