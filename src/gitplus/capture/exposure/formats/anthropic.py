"""Anthropic's Messages API."""

from gitplus.capture.dialects.values import count
from gitplus.capture.exposure.formats.base import Answer, Api, Prompt, blocks, tool_names
from gitplus.capture.shapes import Json, table, tables


class Anthropic(Api):
    name = "anthropic-messages"
    provider = "anthropic"
    path = r"(^|/v1)/messages"
    input_parts = ("cache_read", "cache_write")

    def prompt(self, request: Json) -> Prompt:
        prompt = Prompt(request.get("model"), tools=tool_names(request.get("tools")))
        prompt.reserved_output = count(request.get("max_tokens"))
        for block in blocks(request.get("system")):
            prompt.say("system", block.get("text"))
        for message in tables(request.get("messages")):
            for block in blocks(message.get("content")):
                _read(prompt, message.get("role"), block)
        edits = tables(table(request.get("context_management")).get("edits"))
        if any(not str(edit.get("type")).startswith("clear_thinking") for edit in edits):
            prompt.unseen.add("provider-edits")
        return prompt

    def event(self, event: Json, answer: Answer) -> None:
        message = table(event.get("message")) or event
        answer.take(message, response_id="id", response_model="model", finish="stop_reason", error="error.type")
        answer.take(event, finish="delta.stop_reason")
        answer.take(
            message.get("usage"),
            input="input_tokens",
            output="output_tokens",
            cache_read="cache_read_input_tokens",
            cache_write="cache_creation_input_tokens",
            cache_write_1h="cache_creation.ephemeral_1h_input_tokens",
            reasoning="output_tokens_details.thinking_tokens",
        )
        for block in [*tables(message.get("content")), table(event.get("delta"))]:
            answer.hear(block.get("text"))


def _read(prompt: Prompt, role: object, block: Json) -> None:
    kind = str(block.get("type"))
    if kind.endswith("tool_use"):
        prompt.ask(block.get("id"), block.get("input"))
    elif kind.endswith("tool_result"):
        for inner in blocks(block.get("content")):
            prompt.result(block.get("tool_use_id"), _texts(prompt, inner))
    else:
        for text in _texts(prompt, block):
            prompt.say(role, text)


def _texts(prompt: Prompt, block: Json) -> list[object]:
    source = table(block.get("source"))
    if source.get("type") == "text":
        return [block.get("title"), source.get("data")]
    if source.get("type") in ("file", "url", "base64") or block.get("type") == "container_upload":
        prompt.unseen.add("attachment")
    inner = blocks(source.get("content") or block.get("content"))
    return [block.get("text"), block.get("stdout"), *(part.get("text") for part in inner)]
