"""OpenAI's Chat Completions and Responses APIs, which most other providers and local servers speak too."""

from gitplus.capture.dialects.values import count
from gitplus.capture.exposure.formats.base import Answer, Api, Prompt, blocks, tool_names
from gitplus.capture.shapes import Json, table, tables
from gitplus.records.trace import Unseen

_ATTACHMENTS = ("file", "image_url", "input_file", "input_image", "input_audio")
_HELD_BY_FIELD: dict[str, Unseen] = {
    "previous_response_id": "provider-history",
    "conversation": "provider-history",
    "prompt": "system-prompt",
}
_HELD_BY_ITEM = ("item_reference", "compaction", "compaction_summary")


class Chat(Api):
    name = "openai-chat"
    provider = "openai"
    path = r"/chat/completions"

    def prompt(self, request: Json) -> Prompt:
        prompt = Prompt(request.get("model"), tools=tool_names(request.get("tools")))
        prompt.reserved_output = count(request.get("max_completion_tokens") or request.get("max_tokens"))
        for message in tables(request.get("messages")):
            if message.get("role") in ("tool", "function"):
                prompt.result(message.get("tool_call_id"), _texts(prompt, message.get("content")))
            else:
                _say(prompt, message)
            for call in tables(message.get("tool_calls")):
                arguments = table(call.get("function")).get("arguments") or table(call.get("custom")).get("input")
                prompt.ask(call.get("id"), arguments)
        return prompt

    def event(self, event: Json, answer: Answer) -> None:
        answer.take(event, response_id="id", response_model="model", error="error.type")
        answer.take(
            event.get("usage"),
            input="prompt_tokens",
            output="completion_tokens",
            cache_read="prompt_tokens_details.cached_tokens",
            cache_write="prompt_tokens_details.cache_write_tokens",
            reasoning="completion_tokens_details.reasoning_tokens",
        )
        for choice in tables(event.get("choices")):
            answer.take(choice, finish="finish_reason")
            answer.hear(table(choice.get("message") or choice.get("delta")).get("content"))


class Responses(Api):
    name = "openai-responses"
    provider = "openai"
    path = r"/responses(/compact)?"

    def prompt(self, request: Json) -> Prompt:
        prompt = Prompt(request.get("model"), tools=tool_names(request.get("tools")))
        prompt.reserved_output = count(request.get("max_output_tokens"))
        prompt.unseen.update(held for name, held in _HELD_BY_FIELD.items() if request.get(name))
        if request.get("truncation") == "auto" or request.get("context_management"):
            prompt.unseen.add("provider-edits")
        prompt.say("system", request.get("instructions"))
        prompt.say("user", request.get("input"))
        for item in tables(request.get("input")):
            kind = str(item.get("type") or ("message" if "role" in item else "item_reference"))
            if kind in _HELD_BY_ITEM:
                prompt.unseen.add("provider-history")
            elif kind.endswith("_output"):
                output = item.get("output")
                streams = [part.get(name) for part in tables(output) for name in ("stdout", "stderr")]
                prompt.result(item.get("call_id"), [*_texts(prompt, output), *streams])
            elif kind.endswith("_call"):
                names = ("arguments", "input", "action", "operation")
                prompt.ask(item.get("call_id"), [item.get(name) for name in names])
            elif kind != "reasoning":
                _say(prompt, item)
        return prompt

    def event(self, event: Json, answer: Answer) -> None:
        if event.get("type") == "error":
            answer.fields["error"] = event.get("code") or table(event.get("error")).get("type") or "_OTHER"
        response = table(event.get("response")) if "type" in event else event
        answer.take(response, response_id="id", response_model="model", error="error.code")
        answer.take(
            response.get("usage"),
            input="input_tokens",
            output="output_tokens",
            cache_read="input_tokens_details.cached_tokens",
            cache_write="input_tokens_details.cache_write_tokens",
            reasoning="output_tokens_details.reasoning_tokens",
        )
        output = tables(response.get("output"))
        if response.get("status") == "completed":
            asks = any("call_id" in item for item in output)
            answer.fields["finish"] = "tool_calls" if asks else "stop"
            for part in (part for item in output for part in tables(item.get("content"))):
                answer.hear(part.get("text"))
        answer.take(response, finish="incomplete_details.reason")


def _say(prompt: Prompt, message: Json) -> None:
    for text in _texts(prompt, message.get("content")):
        prompt.say(message.get("role"), text)


def _texts(prompt: Prompt, content: object) -> list[object]:
    parts = blocks(content)
    if any(part.get("type") in _ATTACHMENTS for part in parts):
        prompt.unseen.add("attachment")
    return [part.get("text") for part in parts]
