"""The Python API: record spans with no receiver, and read what was recorded. All else in `gitplus` may change."""

from typing import TYPE_CHECKING

from gitplus.api.reader import Invocation, Session, ToolCall, read_session, sessions, usage
from gitplus.errors import GitPlusError

__all__ = ["GitPlusError", "Invocation", "LedgerExporter", "Session", "ToolCall", "read_session", "sessions", "usage"]

if TYPE_CHECKING:
    from gitplus.api.exporter import LedgerExporter
else:

    def __getattr__(name):
        """Only the exporter needs the OpenTelemetry SDK."""
        if name != "LedgerExporter":
            raise AttributeError(f"module 'gitplus.api' has no attribute {name!r}")
        from gitplus.api.exporter import LedgerExporter

        return LedgerExporter
