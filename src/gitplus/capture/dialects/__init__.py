"""One small, versioned mapping for each producer, from a single signal to the facts that it holds.

A dialect does no I/O and keeps no state between signals. Telling duplicates, wrappers and sub-agents apart needs
more than one signal, and is done once for all producers, in `gitplus.audit`.
"""

from functools import lru_cache

from gitplus.capture.dialects.anthropic_sdk import AnthropicSdk
from gitplus.capture.dialects.claude_code import ClaudeCode
from gitplus.capture.dialects.codex import Codex
from gitplus.capture.dialects.conventions import Conventions
from gitplus.capture.dialects.copilot_cli import CopilotCli
from gitplus.capture.dialects.gemini_cli import GeminiCli
from gitplus.capture.dialects.gh_aw import GhAw
from gitplus.capture.dialects.google_adk import GoogleAdk
from gitplus.capture.dialects.litellm import LiteLlm
from gitplus.capture.dialects.mcp_gateway import McpGateway
from gitplus.capture.dialects.opencode import Opencode
from gitplus.capture.dialects.openinference import OpenInference
from gitplus.capture.dialects.openllmetry import OpenLLMetry
from gitplus.capture.dialects.pydantic_ai import PydanticAi
from gitplus.capture.dialects.strands import Strands
from gitplus.capture.dialects.vercel_ai import VercelAi
from gitplus.otlp.signals import Origin

DIALECTS: tuple[type[Conventions], ...] = (
    McpGateway,
    ClaudeCode,
    GeminiCli,
    CopilotCli,
    Opencode,
    AnthropicSdk,
    PydanticAi,
    VercelAi,
    OpenInference,
    OpenLLMetry,
    Strands,
    GoogleAdk,
    LiteLlm,
    Codex,
    GhAw,
    Conventions,
)


@lru_cache(maxsize=256)
def dialect_for(origin: Origin, stage: str | None) -> Conventions:
    """The reader for a producer's signals, captured at `stage`."""
    return next(dialect for dialect in DIALECTS if dialect.claims(origin))(origin, stage)
