"""GitHub Copilot CLI: the conventions, with the context lifecycle as span events."""

from typing import ClassVar

from gitplus.capture.dialects.conventions import Conventions, Reading
from gitplus.capture.dialects.vocabulary import Aliases, Fields
from gitplus.otlp.signals import Log, Origin, Span


class CopilotCli(Conventions):
    mapping = "copilot-cli/1"
    aliases: ClassVar[Aliases] = {
        "github.copilot.pre_tokens": "before_tokens",
        "github.copilot.post_tokens": "after_tokens",
    }

    @staticmethod
    def claims(origin: Origin) -> bool:
        return origin.scope == "github.copilot"

    def span(self, span: Span, fields: Fields) -> Reading:
        if fields.get("response_model") == fields.get("requested_model"):
            fields.pop("response_model", None)  # An echo of the request, not what the provider said.
        return super().span(span, fields)

    def event(self, event: Log) -> Reading:
        told = event.attributes
        match event.name:
            case "github.copilot.session.compaction_complete" if told.get("github.copilot.success") is not False:
                return [self.compaction(event, self.vocabulary.read(told))]
            case "github.copilot.session.truncation":
                return [self.truncation(event, self.vocabulary.read(told))]
        return super().event(event)
