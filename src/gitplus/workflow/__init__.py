"""Observability for agentic CI workflows, as the gh-aw OpenTelemetry specification defines it.

`contract` reads the configuration and `compiler` writes Actions files. Inside a job, `runtime` is Level 2, `extended`
is Level 3, and `gateway` traces MCP. After it, `history` signs the run into Git and `outcomes` follows its outputs.
`validator` judges files and telemetry. Section numbers in this package are that specification's.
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
