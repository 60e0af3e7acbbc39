"""Git+, a flight recorder for AI agents. The names of `gitplus.api` are here too, and load on first use."""

__version__ = "0.2.0"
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

TYPE_CHECKING = False  # Hooks import this package, and cannot afford `typing`.
if TYPE_CHECKING:
    from gitplus.api import (
        GitPlusError,
        Invocation,
        LedgerExporter,
        Session,
        ToolCall,
        read_session,
        rows,
        sessions,
        usage,
        write_export,
    )
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'gitplus' has no attribute {name!r}")
        return getattr(__import__("gitplus.api").api, name)
