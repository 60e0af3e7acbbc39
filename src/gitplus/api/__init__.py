"""The Python API: record spans with no receiver, and read what was recorded. All else in `gitplus` may change."""

from importlib import import_module
from typing import TYPE_CHECKING

from gitplus.errors import GitPlusError

__all__ = [
    "GitPlusError",
    "Invocation",
    "LedgerExporter",
    "Session",
    "ToolCall",
    "read_session",
    "rows",
    "sessions",
    "usage",
    "write_export",
]
_MODULES = {"LedgerExporter": "exporter", "rows": "exports", "write_export": "exports"}

if TYPE_CHECKING:
    from gitplus.api.exporter import LedgerExporter
    from gitplus.api.exports import rows, write_export
    from gitplus.api.reader import Invocation, Session, ToolCall, read_session, sessions, usage
else:

    def __getattr__(name):
        """A program that records loads no reader, and one that reads needs no OpenTelemetry SDK."""
        if name not in __all__:
            raise AttributeError(f"module 'gitplus.api' has no attribute {name!r}")
        return getattr(import_module(f"gitplus.api.{_MODULES.get(name, 'reader')}"), name)
