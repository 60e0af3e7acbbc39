"""Whose change it was, judged by when the file changed, when the session's tool calls ran, and what they said.

Times are in milliseconds. The file system does not say who wrote, so every rule leans towards the person.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gitplus.links.strokes import DOUBT, RUN, SPELLED, TOOL
from gitplus.links.words import Words

CLOCK_STEP = 15
"""A file's time comes from a clock that ticks every 4 to 10 ms."""

_EDITS_ONE = re.compile(
    r"(multi|notebook)?_?edit(_file)?|write(_file)?|create(_file)?|(str_)?replace(_\w*edit\w*)?", re.IGNORECASE
).fullmatch
_PATCHES = re.compile(r"(apply_?)?patch", re.IGNORECASE).fullmatch
_INSTANT = 150
_EDGE = 500  # A command writes as it starts, or as it ends. In between, it is as likely to be the person.
_NEARBY = 300_000


@dataclass(eq=False)
class Edit:
    """A file changed at `moment`, and was last seen as it had been at `since`. `lines` are those that came.

    `spelled` has, for each tool call whose arguments have been searched, the lines that they spell out.
    `named_by` are the calls whose arguments name the file.
    """

    path: bytes
    since: int
    moment: int
    lines: list[bytes] = field(default_factory=list)
    spelled: dict[Hashable, set[int]] = field(default_factory=dict)
    named_by: set[Hashable] = field(default_factory=set)


class Call(NamedTuple):
    """A tool call that may write. `record` is its first record."""

    record: str
    tool: str
    start: int
    end: int


class Ruling(NamedTuple):
    """A stroke's grade, slack and cause."""

    grade: str
    slack: int
    cause: str = ""


class Signals:
    """What a session has told of itself. `calls` and `words` are keyed alike, by the call's id if it has one.

    `tells_tools` says that it has shown that it reports its tool calls. `only_tools` says that it is a coding agent,
    which writes in no other way.
    """

    def __init__(self, began: int) -> None:
        self.calls: dict[Hashable, Call] = {}
        self.words: dict[Hashable, Words] = {}
        self.answers = [began]
        self.tells_tools = False
        self.only_tools = False

    def rule(self, edits: Sequence[Edit]) -> tuple[dict[Edit, Ruling], dict[tuple[Edit, int], Ruling]]:
        """The edits that are the session's, or may be; and the single lines of which the arguments say otherwise."""
        if not self.tells_tools:
            answers, grade = sorted(self.answers), DOUBT if self.only_tools else RUN
            return {edit: Ruling(grade, _distance(answers, edit.moment)) for edit in edits}, {}
        spans = self._spans(edits)
        inside = {edit for _, _, found, _ in spans for edit in found}
        others: dict[bytes, list[int]] = {}
        for edit in sorted(set(edits) - inside, key=lambda edit: edit.moment):
            others.setdefault(edit.path, []).append(edit.moment)
        busy = {edit for edit in inside if _distance(others.get(edit.path, []), edit.moment) < _NEARBY}

        rulings = {} if self.only_tools else {edit: Ruling(DOUBT, 0) for edit in edits}
        lines: dict[tuple[Edit, int], Ruling] = {}
        for key, call, found, overwritten in spans:
            doubt = Ruling(DOUBT, call.end - call.start, call.record)
            own = _own(key, call, found, busy)
            for edit in found or overwritten * _is_editor(call):
                if edit not in rulings or rulings[edit].grade == DOUBT:
                    rulings[edit] = doubt
            # An editor is known to write, which a command is not.
            slack = 1 + min(call.end - call.start, 2 * _EDGE) // (8 if _is_editor(call) else 1)
            rulings |= dict.fromkeys(own, Ruling(TOOL, slack, call.record))
            for edit in (*found, *overwritten):
                spelled = edit.spelled.get(key, set())
                # A coding agent's editor spells out all that it writes. The rest is from someone who saved meanwhile.
                if spelled or (self.only_tools and _is_editor(call) and key in edit.named_by and edit in own):
                    for place in range(len(edit.lines)):
                        lines.setdefault((edit, place), doubt)
                    lines |= {(edit, place): Ruling(TOOL, SPELLED, call.record) for place in spelled}
        return rulings, lines

    def _spans(self, edits: Sequence[Edit]) -> list[tuple[Hashable, Call, list[Edit], list[Edit]]]:
        """Each call, longest first, with the edits during it, and those after it that may hide one of its own."""
        ordered = sorted(edits, key=lambda edit: edit.moment)
        moments, spans = [edit.moment for edit in ordered], []
        for key, call in list(self.calls.items()):
            start = call.start if call.start < call.end else call.end - _EDGE  # Only its end was reported.
            first, last = bisect_left(moments, start - CLOCK_STEP), bisect_right(moments, call.end + CLOCK_STEP)
            overwritten = [edit for edit in ordered[last : last + 8] if edit.since <= call.end]
            words = self.words.get(key)
            for edit in (*ordered[first:last], *overwritten):
                if words and key not in edit.spelled:
                    edit.named_by |= {key} if words.names(edit.path) else set()
                    edit.spelled[key] = words.spell(edit.lines, in_part=_is_editor(call) and key in edit.named_by)
            spans.append((key, call._replace(start=start), ordered[first:last], overwritten))
        return sorted(spans, key=lambda span: span[1].start - span[1].end)


def _own(key: Hashable, call: Call, found: list[Edit], busy: set[Edit]) -> list[Edit]:
    """Those of the edits during a call that it made. Someone else is at work on the files of the `busy` ones."""
    named, quoted = [edit for edit in found if key in edit.named_by], any(key in edit.spelled for edit in found)
    if _is_editor(call):  # It may have waited long for permission, and wrote last.
        found = named if quoted else found
        own = [edit for edit in found if call.end - edit.moment <= _EDGE] or found[-1:]
        if not quoted and _EDITS_ONE(call.tool):  # Nothing says which file, or how much of it.
            return own[-1:] if len({edit.path for edit in own}) == 1 else []
        own = [edit for edit in own if edit not in busy] or own
        return [] if len({edit.path for edit in own}) > 1 and _EDITS_ONE(call.tool) else own
    instant = call.end - call.start <= _INSTANT
    at_an_edge = [edit for edit in found if min(edit.moment - call.start, call.end - edit.moment) <= _EDGE]
    if not quoted:
        return [edit for edit in at_an_edge if instant or edit not in busy]
    # What its arguments do not spell out: a substitution in a file that they name, or a generator's many files.
    several = len({edit.path for edit in at_an_edge}) > 1
    return [edit for edit in at_an_edge if (edit in named) + (edit not in busy) + (instant or several) > 1]


def _is_editor(call: Call) -> bool:
    return bool(_EDITS_ONE(call.tool) or _PATCHES(call.tool))


def _distance(moments: list[int], moment: int) -> int:
    place = bisect_left(moments, moment)
    return min((abs(near - moment) for near in moments[max(0, place - 1) : place + 1]), default=_NEARBY)
