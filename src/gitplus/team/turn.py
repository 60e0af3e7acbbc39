"""One sync, redaction or gc at a time in a store. Recording never waits for this."""

from collections.abc import Iterator
from contextlib import contextmanager

from gitplus.errors import StorageError
from gitplus.git.files import locks
from gitplus.ledger.store import Store

_PATIENCE = 180  # Seconds. A sync gives up on a silent remote before that.


@contextmanager
def alone(store: Store) -> Iterator[None]:
    """Wait for the others to finish."""
    with locks([store.state / "sync.lock"], _PATIENCE) as mine:
        if not mine:
            raise StorageError("Another sync, redact or gc is still running here", "Try again when it has ended.")
        yield
