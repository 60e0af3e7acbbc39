"""Ids, times and the names of refs."""

import hashlib
import os
import re
import time
from datetime import UTC, datetime

from gitplus.errors import BadInput
from gitplus.privacy.secrets import DEFAULT

GENESIS_REF = "refs/meta/trust/genesis"
TRUST_LOG_REF = "refs/meta/trust/log"
SESSION_REFS = "refs/hub/session/"
TRACE_REFS = "refs/hub/trace/"
TASK_REFS = "refs/hub/task/"
RECORD_REFS = (SESSION_REFS, TRACE_REFS, TASK_REFS)
CONTENT_REFS = "refs/hub/content/"
CHECKPOINT_REF = "refs/hub/checkpoint/log"
POLICY_REF = "refs/meta/policy"

# One component of a ref name, as git-check-ref-format(1) has it, that no command line could take for an option.
_REF_COMPONENT = re.compile(r"(?![.-])(?!.*(?:\.\.|@\{))[^\s~^:?*\[\\/]{1,128}(?<!\.)(?<!\.lock)").fullmatch
_UUID7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}").fullmatch

QUALIFIED = "sha1:[0-9a-f]{40}|sha256:[0-9a-f]{64}"
"""The pattern of an object id with its algorithm."""
is_qualified = re.compile(QUALIFIED).fullmatch


def is_session(name: str) -> bool:
    """Whether a session may be called `name`."""
    return bool(_REF_COMPONENT(name)) and name.isprintable() and len(name.encode()) <= 240


def checked_session(name: str) -> str:
    """`name`, if a session may be called that. The name is in a ref and in every record, for good."""
    if DEFAULT.finds(name[:1024]):
        raise BadInput("The session's name looks like a credential, and could never be erased", "Choose another name.")
    if not is_session(name):
        raise BadInput(
            f"{name[:140]!r} cannot name a session",
            "Use 1 to 128 letters, digits, dots, dashes and underscores, starting with a letter or digit.",
        )
    return name


def id_series(milliseconds: int, noise: str = "") -> str:
    """The first 32 characters of a UUIDv7. Four hex digits complete it, so one batch's ids sort in order."""
    when, noise = f"{milliseconds:012x}", noise or os.urandom(8).hex()
    return f"{when[:8]}-{when[8:]}-7{noise[:3]}-{'89ab'[int(noise[3], 16) % 4]}{noise[4:7]}-{noise[7:15]}"


def new_id() -> str:
    """A UUIDv7."""
    return id_series(now_ms()) + os.urandom(2).hex()


def derived_id(milliseconds: int, seed: bytes) -> str:
    """The UUIDv7 for a given moment that `seed` always gives."""
    noise = hashlib.sha256(seed).hexdigest()
    return id_series(milliseconds, noise) + noise[-4:]


def id_time(name: str) -> int | None:
    """The millisecond in a UUIDv7. None for any other name."""
    return int(name[:8] + name[9:13], 16) if _UUID7(name) else None


def now_ms() -> int:
    """Milliseconds since 1970."""
    return time.time_ns() // 1_000_000


def timestamp(milliseconds: int) -> str:
    """A time as records write it: `2027-01-02T07:14:26.312Z`."""
    return f"{datetime.fromtimestamp(milliseconds // 1000, UTC):%Y-%m-%dT%H:%M:%S}.{milliseconds % 1000:03}Z"


def milliseconds_of(time: str) -> int | None:
    """The moment that an ISO 8601 time names. One with no offset is in UTC."""
    try:
        parsed = datetime.fromisoformat(time)
        return round(parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp() * 1000)
    except (OverflowError, ValueError):
        return None


def name_of(ref: str) -> str:
    """The session or task that a ref belongs to."""
    return ref.rpartition("/")[2]


def qualify(oid: str) -> str:
    """A hex object id with its algorithm, as records refer to one another."""
    return f"sha1:{oid}" if len(oid) == 40 else f"sha256:{oid}"


def bare(reference: str) -> str:
    """The hex digits of an id, qualified or not."""
    return reference.rpartition(":")[2]
