"""What a model request and its reply say, whichever API carried them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gitplus.capture.shapes import Json, strings, table, tables
from gitplus.records.trace import Unseen

Placement = Literal["system", "developer", "user", "tool", "assistant"]
_ROLES: dict[str, Placement] = {
    "system": "system",
    "developer": "developer",
    "tool": "tool",
    "function": "tool",
    "assistant": "assistant",
    "model": "assistant",
}


class Piece(NamedTuple):
    """One text of a request. `call` and `arguments` are those of the tool call that it answers or is part of."""

    placement: Placement
    text: str
    call: str = ""
    arguments: tuple[str, ...] = ()


@dataclass
class Prompt:
    """`unseen` names what the model was given that the request does not spell out. `arguments` are by call id."""

    model: str | None = None
    pieces: list[Piece] = field(default_factory=list)
    tools: tuple[str, ...] = ()
    reserved_output: int | None = None
    unseen: set[Unseen] = field(default_factory=set)
    arguments: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def say(self, role: object, text: object) -> None:
        if isinstance(text, str) and text:
            self.pieces.append(Piece(_ROLES.get(str(role), "user"), text))

    def ask(self, call: object, arguments: object) -> None:
        """A tool call. What it wrote into a file is in the request as much as what it read."""
        self.arguments[str(call)] = texts = tuple(strings(arguments))
        self.pieces += [Piece("assistant", text, str(call), texts) for text in texts]

    def result(self, call: object, output: object) -> None:
        arguments = self.arguments.get(str(call), ())
        self.pieces += [Piece("tool", text, str(call), arguments) for text in strings(output)]


@dataclass
class Answer:
    """`fields` has the names that the dialects use. `text` is what the model said, and is never stored."""

    fields: Json = field(default_factory=dict)
    text: list[str] = field(default_factory=list)

    def take(self, source: object, **names: str) -> None:
        """Copy values, each found by its dotted path. A later event's value replaces an earlier one's."""
        for name, path in names.items():
            value = source
            for key in path.split("."):
                value = table(value).get(key)
            if value is not None and value != "":
                self.fields[name] = value

    def hear(self, text: object) -> None:
        if isinstance(text, str):
            self.text.append(text)


class Api(ABC):
    """One provider API. Its readers take any JSON, and skip what they do not know."""

    name: str
    provider: str
    """As the GenAI conventions name it. Like their instrumentations, we know the API and not who serves it."""
    operation = "chat"
    path: str
    """A pattern for the end of the URL path of a model call."""
    input_parts: tuple[str, ...] = ()
    output_parts: tuple[str, ...] = ()
    """Counts that its input and its output leave out, unlike those of the GenAI conventions."""

    @abstractmethod
    def prompt(self, request: Json) -> Prompt:
        """What a request shows the model."""

    @abstractmethod
    def event(self, event: Json, answer: Answer) -> None:
        """Read a whole response, or the next event of a stream."""


def blocks(content: object) -> list[Json]:
    """Content as a list of blocks. Plain text is short for one text block."""
    return [{"type": "text", "text": content}] if isinstance(content, str) else tables(content)


def tool_names(tools: object) -> tuple[str, ...]:
    return tuple(sorted(str(table(tool.get("function") or tool).get("name")) for tool in tables(tools)))
