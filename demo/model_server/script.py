"""What the server is told to say, and what it notes about each call."""

from dataclasses import dataclass
from typing import Any, Literal

Json = dict[str, Any]
Stop = Literal["end", "tool", "length"]


@dataclass(frozen=True)
class Tool:
    name: str
    arguments: Json
    namespace: str | None = None


@dataclass(frozen=True)
class Reply:
    """One answer: text, perhaps with a tool call or cut short. With an error `status`, `text` is the message.

    `padding` is added to the input tokens that it reports, which is how a script makes an agent compact.
    """

    text: str = "Done."
    tool: Tool | None = None
    cut_short: bool = False
    status: int = 200
    padding: int = 0

    @property
    def stop(self) -> Stop:
        return "tool" if self.tool else "length" if self.cut_short else "end"


@dataclass(frozen=True)
class Usage:
    """Counted as the GenAI conventions do: `input` includes the cache, and `output` includes reasoning."""

    input: int
    output: int
    cache_read: int
    cache_write: int
    reasoning: int

    @classmethod
    def of_call(cls, number: int, writes_cache: bool, padding: int = 0) -> "Usage":
        """No two counts are equal, in one call or across calls, so a swapped or doubled count always shows."""
        fresh, read, written = 1000 + 7 * number + padding, 4000 + 110 * number, (300 + number) * writes_cache
        return cls(fresh + read + written, 120 + 13 * number, read, written, 20 + number)


@dataclass(frozen=True)
class Call:
    """A row of the ledger: one HTTP request. A refused one has no response model, usage or stop."""

    number: int
    requested_model: str
    status: int
    response_model: str | None = None
    usage: Usage | None = None
    stop: Stop | None = None


@dataclass(frozen=True)
class Answer:
    """All that a provider's format needs in order to word a successful reply."""

    number: int
    model: str
    reply: Reply
    usage: Usage
