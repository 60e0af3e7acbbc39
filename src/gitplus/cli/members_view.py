"""Keys and their standing, as rows and as JSON."""

from collections.abc import Iterator
from typing import Any

from gitplus.cli import phrases
from gitplus.cli.sheet import BAD, DOUBT, GOOD, Row
from gitplus.trust.membership import Membership

_STYLES = {"active": GOOD, "revoked": BAD}


def key_document(membership: Membership | None, key: str) -> dict[str, Any]:
    """`status` is active, expired, revoked or not-admitted."""
    found: dict[str, Any] = {
        "fingerprint": key,
        "status": "not-admitted",
        "root": bool(membership and key in membership.roots.keys),
    }
    if membership and (revocation := membership.revocation(key)):
        return found | {"status": "revoked", "reason": revocation.reason}
    if membership and (grant := membership.grant(key)):
        found |= {"status": "active" if membership.may(key, None) else "expired", "capabilities": grant.capabilities}
        found |= {"expiresAt": grant.expires_at} if grant.expires_at else {}
    return found


def members_document(membership: Membership) -> dict[str, Any]:
    """`hub members --json`."""
    keys = dict.fromkeys([*membership.members, *membership.applicants])
    return {
        "repo": membership.repo_id,
        "roots": list(membership.roots.keys),
        "threshold": membership.roots.threshold,
        "members": [key_document(membership, key) for key in keys],
    }


def key_rows(membership: Membership | None, key: str) -> Iterator[Row]:
    """One key."""
    found = key_document(membership, key)
    status = found["status"].replace("-", " ") + (f" ({found['reason']})" if "reason" in found else "")
    ends = [f"until {phrases.local_time(found['expiresAt'])}"] if "expiresAt" in found else []
    yield Row("key", [key, *["root"] * found["root"]])
    yield Row("", [status, *ends, *found.get("capabilities", ())], _STYLES.get(found["status"], DOUBT))


def members_rows(membership: Membership) -> Iterator[Row]:
    """The whole authority."""
    roots = membership.roots
    yield Row("genesis", [membership.repo_id])
    yield Row("roots", [phrases.some(len(roots.keys), "key"), f"threshold {roots.threshold}"])
    yield from (Row("", [key]) for key in roots.keys)
    if len(roots.keys) == 1:
        yield Row("", ["In case it is lost, add a second: git+ hub roots --add KEY.pub"], DOUBT)
    for key in dict.fromkeys([*membership.members, *membership.applicants]):
        yield from key_rows(membership, key)
