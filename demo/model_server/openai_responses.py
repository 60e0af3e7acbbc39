"""OpenAI's Responses format."""

import json
from collections.abc import Iterator

from demo.model_server.script import Answer, Json


def whole(answer: Answer) -> Json:
    number, reply, usage = answer.number, answer.reply, answer.usage
    text = {"type": "output_text", "text": reply.text, "annotations": []}
    output = [{"type": "message", "id": f"msg_{number}", "role": "assistant", "status": "completed", "content": [text]}]
    if tool := reply.tool:
        call = {"call_id": f"call_{number}", "name": tool.name, "arguments": json.dumps(tool.arguments)}
        call |= {"namespace": tool.namespace} if tool.namespace else {}
        output.append({"type": "function_call", "id": f"fc_{number}", "status": "completed", **call})
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 0,
        "model": answer.model,
        "status": "incomplete" if reply.cut_short else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if reply.cut_short else None,
        "output": output,
        "usage": {
            "input_tokens": usage.input,
            "output_tokens": usage.output,
            "total_tokens": usage.input + usage.output,
            "input_tokens_details": {"cached_tokens": usage.cache_read},
            "output_tokens_details": {"reasoning_tokens": usage.reasoning},
        },
    }


def stream(answer: Answer) -> Iterator[Json | str]:
    response = whole(answer)
    yield {"type": "response.created", "response": {**response, "status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(response["output"]):
        is_text = item["type"] == "message"
        opened = {**item, "content": []} if is_text else {**item, "arguments": ""}
        yield {"type": "response.output_item.added", "output_index": index, "item": opened}
        if is_text:
            place = {"item_id": item["id"], "output_index": index, "content_index": 0}
            yield {"type": "response.output_text.delta", **place, "delta": answer.reply.text}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{response['status']}", "response": response}
