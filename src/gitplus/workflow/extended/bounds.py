"""Closed sets for what an agent reports, so that it can name no span and add no metric series (sections 11 and 15)."""

import re
from functools import lru_cache

from gitplus.workflow.runtime.metrics import OTHER, one_of
from gitplus.workflow.runtime.redaction import is_unbounded

PROVIDERS = frozenset(
    (
        *("anthropic", "aws.bedrock", "azure.ai.inference", "azure.ai.openai", "cohere", "deepseek", "gcp.gemini"),
        *("gcp.gen_ai", "gcp.vertex_ai", "github", "groq", "ibm.watsonx.ai", "mistral_ai", "openai", "perplexity"),
        *("x_ai",),
    )
)
OUTPUT_TYPES = frozenset(
    (
        *("add_comment", "add_labels", "add_reviewer", "assign_milestone", "assign_to_agent", "close_discussion"),
        *("close_issue", "close_pull_request", "create_code_scanning_alert", "create_discussion", "create_issue"),
        *("create_pull_request", "create_pull_request_review_comment", "dispatch_workflow", "missing_data"),
        *("missing_tool", "noop", "push_to_pull_request_branch", "remove_labels", "submit_pull_request_review"),
        *("update_discussion", "update_issue", "update_pull_request", "upload_asset"),
    )
)
_ERRORS = frozenset({"timeout", "cancelled", "nonzero_exit", *map(str, range(400, 600))})
_is_tool = re.compile(r"[\w.:/-]{1,64}", re.ASCII).fullmatch


@lru_cache(maxsize=256)
def model(name: str, configured: str) -> str:
    """The workflow's own model, or the price list's name for it."""
    from gitplus.audit.catalogue import listed_rates

    if name in ("", configured):
        return name
    listed = listed_rates(None, name, 0)
    return listed[1] if listed else OTHER


def error(kind: str) -> str:
    return kind and one_of(kind, _ERRORS)


def tool(name: str) -> str:
    """For a span's name only. Tools are no dimension."""
    return name if _is_tool(name) and not is_unbounded(name) else ""
