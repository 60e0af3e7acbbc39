"""How a signal finds its session when the receiver serves more than one run."""

import hashlib
import re
import time

from gitplus.capture.normalize import Route
from gitplus.otlp.request import Request
from gitplus.otlp.signals import Group, Span
from gitplus.privacy.labels import label
from gitplus.records import ids

SESSION_ATTRIBUTE = "gitplus.session"


def fixed(session: str) -> Route:
    """Everything belongs to `session`."""
    ids.checked_session(session)
    return lambda request, group, own: session


def by_signal(request: Request, group: Group, own: str | None) -> str:
    """The session that the sender names, else one for the producer's own session, else one a service and day.

    Nothing here depends on when the request arrives, so a batch that is sent again finds the same session.
    """
    if named := request.session or group.resource.get(SESSION_ATTRIBUTE):
        return ids.checked_session(str(named))
    service = re.sub(r"[^A-Za-z0-9]+", "-", label(group.origin.service) or "").strip("-")[:64] or "unnamed"
    if own:
        return f"{service}-{hashlib.sha256(own.encode()).hexdigest()[:12]}"
    latest = max((item.end if isinstance(item, Span) else item.time for item in group.items), default=0)
    return f"{service}-{time.strftime('%Y-%m-%d', time.gmtime(min(max(latest, 0), 2**63) // 10**9))}"
