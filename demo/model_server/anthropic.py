"""Anthropic's Messages format, whose `input_tokens` leaves the cache out."""

import json
from collections.abc import Iterator

from demo.model_server.script import Answer, Json

STOP_REASONS = {"end": "end_turn", "tool": "tool_use", "length": "max_tokens"}


def whole(answer: Answer) -> Json:
    content: list[Json] = [{"type": "text", "text": answer.reply.text}]
    if tool := answer.reply.tool:
        content.append({"type": "tool_use", "id": f"toolu_{answer.number}", "name": tool.name, "input": tool.arguments})
    usage = answer.usage
    return {
        "id": f"msg_{answer.number}",
        "type": "message",
        "role": "assistant",
        "model": answer.model,
        "content": content,
        "stop_reason": STOP_REASONS[answer.reply.stop],
        "stop_sequence": None,
        "usage": {
            "input_tokens": usage.input - usage.cache_read - usage.cache_write,
            "cache_read_input_tokens": usage.cache_read,
            "cache_creation_input_tokens": usage.cache_write,
            "output_tokens": usage.output,
            "output_tokens_details": {"thinking_tokens": usage.reasoning},
        },
    }


def stream(answer: Answer) -> Iterator[Json | str]:
    message = whole(answer)
    so_far = {**message["usage"], "output_tokens": 1, "output_tokens_details": None}
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None, "usage": so_far}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            opened, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            opened = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": opened}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": message["usage"]}
    yield {"type": "message_stop"}
