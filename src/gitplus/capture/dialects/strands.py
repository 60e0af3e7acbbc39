"""Strands Agents: the conventions, except that it names itself as the provider."""

from typing import ClassVar

from gitplus.capture.dialects.conventions import Conventions, Reading
from gitplus.capture.dialects.vocabulary import Aliases, Fields
from gitplus.otlp.signals import Origin, Span


class Strands(Conventions):
    mapping = "strands/1"
    aliases: ClassVar[Aliases] = {"session.id": "conversation", "gen_ai.server.time_to_first_token": "first_chunk_ms"}

    @staticmethod
    def claims(origin: Origin) -> bool:
        return origin.scope.startswith("strands.")

    def span(self, span: Span, fields: Fields) -> Reading:
        if fields.get("provider") == "strands-agents":
            del fields["provider"]
        return super().span(span, fields)
