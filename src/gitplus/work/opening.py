"""Opens the session of an agent that is about to be recorded."""

from gitplus.ledger.writer import Writer
from gitplus.privacy.labels import label
from gitplus.records import ids
from gitplus.records.session import SessionAgent, SessionOpened


def open_session(writer: Writer, session: str, harness: str | None, branch: str | None = None) -> None:
    """Say which agent works on which branch, the checked-out one by default. The command line is not stored."""
    if branch is None:
        branch = writer.store.checkout.ask("symbolic-ref", "--quiet", "HEAD")
    opened = SessionOpened(agent=SessionAgent(harness or "", "", ""), prompt="", role="user", branch=label(branch))
    writer.append({ids.SESSION_REFS + session: [opened]})
