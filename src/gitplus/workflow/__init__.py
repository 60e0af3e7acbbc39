"""Observability for agentic CI workflows, as the gh-aw OpenTelemetry specification defines it.

`contract` reads the configuration, `compiler` writes Actions files, `runtime` works inside a job, and `validator`
judges files and telemetry. Section numbers in this package are that specification's.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gitplus.workflow.runtime.custom import log_span

__all__ = ["log_span"]


def __getattr__(name: str) -> Any:
    if name != "log_span":
        raise AttributeError(name)
    from gitplus.workflow.runtime.custom import log_span

    return log_span
