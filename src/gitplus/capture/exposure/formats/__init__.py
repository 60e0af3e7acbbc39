"""The requests and replies of the four provider APIs, read once for the tap and the request logs. No I/O."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress

from gitplus.capture.dialects.values import add_tokens
from gitplus.capture.exposure.formats.anthropic import Anthropic
from gitplus.capture.exposure.formats.base import Answer, Api, Piece, Prompt
from gitplus.capture.exposure.formats.gemini import Gemini
from gitplus.capture.exposure.formats.openai import Chat, Responses
from gitplus.capture.shapes import Json, parsed, tables
from gitplus.errors import BadInput

__all__ = ["ANTHROPIC", "CHAT", "GEMINI", "RESPONSES", "Answer", "Api", "Piece", "Prompt", "api_at", "read_answer"]

ANTHROPIC, CHAT, RESPONSES, GEMINI = APIS = Anthropic(), Chat(), Responses(), Gemini()


def api_at(path: str) -> tuple[Api, Json] | None:
    """The API that a POST to this URL path calls a model through, and what the path says of the request."""
    for api in APIS:
        if found := re.search(f"{api.path}/?$", path):
            return api, found.groupdict()
    return None


def read_answer(api: Api, body: bytes) -> Answer:
    """Read a JSON response or a stream of server-sent events, as far as it goes. Raises Malformed for a false count."""
    answer = Answer()
    for event in _events(body.removeprefix(BOM_UTF8)):
        api.event(event, answer)
    add_tokens(answer.fields, "input", *api.input_parts)
    add_tokens(answer.fields, "output", *api.output_parts)
    return answer


def _events(body: bytes) -> Iterator[Json]:
    texts = [body]
    if not body.lstrip().startswith((b"{", b"[")):
        events = b"\n".join(body.splitlines()).split(b"\n\n")
        texts = [b"\n".join(re.findall(b"(?m)^data:(.*)", event)) for event in events]
    for text in texts:
        with suppress(BadInput):
            yield from tables(parsed(text))
