"""What one Invocation was shown of the repository, and how that differs from the Invocation before it."""

from collections.abc import Mapping, Sequence
from typing import Literal

import msgspec

from gitplus.records.context_pack import OWN_WORDS, ContextPack, Item

State = Literal["present", "absent", "unknown"]


class Presence(msgspec.Struct, eq=False):
    """All that a pack has of one path. Equal ones are the same object.

    `outdated` says that some of it is from a version which the work tree no longer held when the call was made.
    """

    path: str
    items: Sequence[Item]
    whole: bool
    outdated: bool
    own_words: bool

    @classmethod
    def of(cls, items: Sequence[Item]) -> "Presence":
        """The text that an edit replaced is in the edit's arguments, but nobody takes it for current."""
        given = [item for item in items if item.reason != OWN_WORDS]
        renewed = any(item.range is None and item.tree is None for item in items)
        outdated = any(item.tree for item in given) and not renewed
        return cls(items[0].path, items, any(item.range is None for item in items), outdated, not given)

    @property
    def versions(self) -> list[str]:
        return list(dict.fromkeys(item.blob or item.commit or "" for item in self.items))

    @property
    def lines(self) -> list[tuple[int, int]]:
        return [] if self.whole else sorted({item.lines for item in self.items if item.lines})


class Shown(msgspec.Struct, eq=False):
    """`standing` is that of the pack; without one, nothing else is known.

    `previous` is the id of the Invocation that this one is compared with. `held` are the paths that were shown earlier
    and that the provider may still hold. `partial` says that the model may have been shown more than `files`.
    """

    standing: str
    pack: ContextPack | None = None
    files: Mapping[str, Presence] = {}
    partial: bool = False
    provider_holds: bool = False
    previous: str | None = None
    entered: list[Presence] = []
    changed: list[Presence] = []
    left: list[str] = []
    held: frozenset[str] = frozenset()

    def state_of(self, path: str) -> State:
        if path in self.files:
            return "present"
        return "unknown" if self.pack is None or self.partial else "absent"


class Edit(msgspec.Struct, eq=False):
    """A file's content changed. A blob is None where there was no file. `tool` is the tool call that did it.

    `uncertain` says that it may belong with another Invocation than the one that it was put after.
    """

    path: str
    before: str | None
    after: str | None
    tool: str | None = None
    uncertain: bool = False
