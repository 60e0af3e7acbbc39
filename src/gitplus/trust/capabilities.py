"""What a grant can give."""

from gitplus.records import ids
from gitplus.records.authority import Grant

ADMIN = "repo.admin"
REDACT = "hub.redact"
RECORDING = ("hub.session", "hub.task", "hub.trace")
CAPABILITIES = frozenset(
    f"{area}.{action}"
    for area, actions in {
        "repo": "read admin",
        "source": "push force-push delete",
        "hub": "create-pr comment review approve merge redact session task queue trace",
        "social": "write",
        "member": "invite revoke",
        "policy": "write",
    }.items()
    for action in actions.split()
)
_BY_REF = {
    ids.TRACE_REFS: "hub.trace",
    ids.SESSION_REFS: "hub.session",
    ids.TASK_REFS: "hub.task",
    ids.POLICY_REF: "policy.write",
}


def needed_for(ref: str) -> str | None:
    """What it takes to write to `ref`. None is any grant at all."""
    return next((name for prefix, name in _BY_REF.items() if ref.startswith(prefix)), None)


def is_known(capability: str) -> bool:
    """One unknown name voids a whole grant."""
    return capability in CAPABILITIES or capability.startswith("hub.check:")


def allows(grant: Grant, capability: str | None, when: str) -> bool:
    """Whether `grant` gave `capability` at the time `when`."""
    held = grant.capabilities
    any_check = capability and capability.startswith("hub.check:") and "hub.check:*" in held
    if not (capability is None or ADMIN in held or capability in held or any_check):
        return False
    if grant.expires_at is None:
        return True
    moment, end = ids.milliseconds_of(when), ids.milliseconds_of(grant.expires_at)
    return moment is not None and end is not None and moment < end
