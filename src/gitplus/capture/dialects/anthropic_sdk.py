"""The Anthropic SDKs' built-in tracing: the conventions, with the stop reason under a name of its own."""

from typing import ClassVar

from gitplus.capture.dialects.conventions import Conventions
from gitplus.capture.dialects.vocabulary import Aliases
from gitplus.otlp.signals import Origin


class AnthropicSdk(Conventions):
    mapping = "anthropic-sdk/1"
    aliases: ClassVar[Aliases] = {"anthropic.message.stop_reason": "finish"}

    @staticmethod
    def claims(origin: Origin) -> bool:
        return origin.scope.startswith("com.anthropic.sdk")
