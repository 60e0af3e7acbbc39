"""Which earlier request a request follows on from. One agent holds several conversations at once. No I/O."""

from collections import deque
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Generic, NamedTuple, TypeVar

from gitplus.capture.exposure.formats import Prompt

T = TypeVar("T")
_REMEMBERED = 64
_MIN_SUMMARY = 40


@dataclass(eq=False)
class Turn(Generic[T]):
    """One request. `ending` has the hashes of its last texts, and `work` those of its answers and tool results.

    `reply` is the start of the model's answer to it.
    """

    tag: T
    kind: object
    ending: list[int]
    work: set[int]
    sequels: "list[Turn[T]]" = field(default_factory=list)
    reply: str = ""


class Sequel(NamedTuple, Generic[T]):
    """`dropped` counts the earlier answers and tool results that are gone. `summarized`: a reply took their place."""

    turn: Turn[T]
    previous: T | None = None
    dropped: int = 0
    summarized: bool = False


class Threads(Generic[T]):
    """Remembers the latest requests."""

    def __init__(self) -> None:
        self._turns: deque[Turn[T]] = deque(maxlen=_REMEMBERED)

    def follow(self, tag: T, prompt: Prompt, conversation: str | None) -> Sequel[T]:
        spoken = [piece for piece in prompt.pieces if piece.placement not in ("system", "developer")]
        work = {hash(piece) for piece in spoken if piece.placement != "user"}
        turn = Turn(tag, (conversation, prompt.tools), [hash(piece) for piece in spoken[-2:]], work)
        said = set(map(hash, spoken))
        previous = self._previous(turn, said)
        since = list(takewhile(lambda old: old is not previous, reversed(self._turns)))
        self._turns.append(turn)
        if previous is None:
            return Sequel(turn)
        previous.sequels.append(turn)
        dropped = 0 if "provider-history" in prompt.unseen else len(previous.work - said)
        # A summary is the reply to a call made since the conversation last grew, and comes back in place of its past.
        replies = [old.reply for old in (*since, previous) if len(old.reply) >= _MIN_SUMMARY]
        given = [piece.text for piece in prompt.pieces if piece.placement != "tool"] if dropped else []
        is_answer = bool(previous.ending) and previous.ending[-1] in said
        summaries = [reply for reply in replies if not (is_answer and reply is previous.reply)]
        return Sequel(turn, previous.tag, dropped, any(reply in text for reply in summaries for text in given))

    def _previous(self, turn: Turn[T], said: set[int]) -> Turn[T] | None:
        """The latest request whose ending this one holds, else the latest that offered the same tools.

        A compaction may keep a conversation's opening, so that request is followed to where its conversation ended.
        """
        found = next((old for old in reversed(self._turns) if old.ending and said.issuperset(old.ending)), None)
        if found is None:
            return next((old for old in reversed(self._turns) if old.kind == turn.kind), None)
        while later := [sequel for sequel in found.sequels if sequel.kind == turn.kind]:
            found = later[-1]
        return found
