"""Gemini's `generateContent` format, whose `candidatesTokenCount` leaves thoughts out."""

from collections.abc import Iterator

from demo.model_server.script import Answer, Json


def whole(answer: Answer) -> Json:
    parts: list[Json] = [{"text": answer.reply.text}]
    if tool := answer.reply.tool:
        parts.append({"functionCall": {"id": f"call_{answer.number}", "name": tool.name, "args": tool.arguments}})
    usage = answer.usage
    finish_reason = "MAX_TOKENS" if answer.reply.cut_short else "STOP"
    return {
        "responseId": f"gen_{answer.number}",
        "modelVersion": answer.model,
        "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": finish_reason}],
        "usageMetadata": {
            "promptTokenCount": usage.input,
            "cachedContentTokenCount": usage.cache_read,
            "candidatesTokenCount": usage.output - usage.reasoning,
            "thoughtsTokenCount": usage.reasoning,
            "totalTokenCount": usage.input + usage.output,
        },
    }


def stream(answer: Answer) -> Iterator[Json | str]:
    yield whole(answer)
