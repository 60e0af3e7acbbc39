"""OpenAI's Chat Completions format."""

import json
from collections.abc import Iterator

from demo.model_server.script import Answer, Json

FINISH_REASONS = {"end": "stop", "tool": "tool_calls", "length": "length"}


def whole(answer: Answer) -> Json:
    message: Json = {"role": "assistant", "content": answer.reply.text}
    if tool := answer.reply.tool:
        function = {"name": tool.name, "arguments": json.dumps(tool.arguments)}
        message["tool_calls"] = [{"index": 0, "id": f"call_{answer.number}", "type": "function", "function": function}]
    usage = answer.usage
    return {
        "id": f"chatcmpl-{answer.number}",
        "object": "chat.completion",
        "created": 0,
        "model": answer.model,
        "choices": [{"index": 0, "message": message, "finish_reason": FINISH_REASONS[answer.reply.stop]}],
        "usage": {
            "prompt_tokens": usage.input,
            "completion_tokens": usage.output,
            "total_tokens": usage.input + usage.output,
            "prompt_tokens_details": {"cached_tokens": usage.cache_read},
            "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
        },
    }


def stream(answer: Answer) -> Iterator[Json | str]:
    completion = whole(answer)
    (choice,) = completion["choices"]
    chunk = {**completion, "object": "chat.completion.chunk", "usage": None}
    yield {**chunk, "choices": [{"index": 0, "delta": choice["message"], "finish_reason": None}]}
    yield {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    yield {**chunk, "choices": [], "usage": completion["usage"]}
    yield "[DONE]"
