"""Gemini's `generateContent` API. It takes each key in camel case or with underscores."""

import re
from base64 import urlsafe_b64decode
from contextlib import suppress

from gitplus.capture.exposure.formats.base import Answer, Api, Prompt, tool_names
from gitplus.capture.shapes import Json, table, tables


class Gemini(Api):
    name = "gemini"
    provider = "gcp.gemini"
    operation = "generate_content"
    path = r"/(?P<model>[^/:]+):(generateContent|streamGenerateContent)"
    input_parts = ("tool_prompt",)
    output_parts = ("reasoning",)

    def prompt(self, request: Json) -> Prompt:
        declared = [one for tool in tables(request.get("tools")) for one in tables(_get(tool, "functionDeclarations"))]
        prompt = Prompt(request.get("model"), tools=tool_names(declared))
        if _get(request, "cachedContent"):
            prompt.unseen.add("provider-history")
        system = table(_get(request, "systemInstruction")) | {"role": "system"}
        for content in [system, *tables(request.get("contents"))]:
            for part in tables(content.get("parts")):
                _read(prompt, content.get("role"), part)
        return prompt

    def event(self, event: Json, answer: Answer) -> None:
        answer.take(event, response_id="responseId", response_model="modelVersion", error="error.status")
        answer.take(
            event.get("usageMetadata"),
            input="promptTokenCount",
            output="candidatesTokenCount",
            cache_read="cachedContentTokenCount",
            reasoning="thoughtsTokenCount",
            tool_prompt="toolUsePromptTokenCount",
        )
        for candidate in tables(event.get("candidates")):
            if isinstance(reason := candidate.get("finishReason"), str):
                answer.fields["finish"] = reason.lower()
            for part in tables(table(candidate.get("content")).get("parts")):
                answer.hear(None if part.get("thought") else part.get("text"))


def _read(prompt: Prompt, role: object, part: Json) -> None:
    prompt.say(role, part.get("text"))
    if call := table(_get(part, "functionCall")):
        prompt.ask(call.get("id") or call.get("name"), call.get("args"))
    if result := table(_get(part, "functionResponse")):
        prompt.result(result.get("id") or result.get("name"), result.get("response"))
    inline = table(_get(part, "inlineData"))
    if str(_get(inline, "mimeType")).startswith("text/"):
        with suppress(ValueError):
            return prompt.say(role, urlsafe_b64decode(f"{inline.get('data')}==").decode(errors="replace"))
    if inline or _get(part, "fileData"):
        prompt.unseen.add("attachment")
    return None


def _get(source: Json, name: str) -> object:
    return source.get(name) or source.get(re.sub("(?=[A-Z])", "_", name).lower())
