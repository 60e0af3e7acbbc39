"""Gemini CLI's `api_request` log record, which has the conversation but not the system instruction."""

from functools import partial

from gitplus.capture.dialects.gemini_cli import GeminiCli
from gitplus.capture.exposure.exposer import Exposer, Sent
from gitplus.capture.exposure.formats import GEMINI, Prompt
from gitplus.capture.shapes import parsed
from gitplus.otlp.signals import Export, Log
from gitplus.privacy.labels import label
from gitplus.records import trace


def read_export(exposer: Exposer, export: Export) -> None:
    """Each record is emitted inside its call's span, whose id joins the two."""
    for group in filter(lambda group: GeminiCli.claims(group.origin), export.groups):
        for log in group.items:
            text = log.attributes.get("request_text")
            if isinstance(log, Log) and log.name == "gemini_cli.api_request" and isinstance(text, str):
                capture = trace.Capture(trace.REQUEST_LOG, None, log.trace_id, log.span_id, None, "log", "gemini")
                sent = Sent(capture, log.time, label(log.attributes.get("session.id")))
                exposer.examine(sent, len(text), partial(_prompt, text, log))
                exposer.write(sent)


def _prompt(text: str, log: Log) -> Prompt:
    """The record names no tools, but its `role` tells the conversation from the agent's errands just as well."""
    prompt = GEMINI.prompt({"model": log.attributes.get("model"), "contents": parsed(text)})
    prompt.tools = (str(log.attributes.get("role")),)
    prompt.unseen.add("system-prompt")
    return prompt
