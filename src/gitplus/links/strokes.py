"""What a session wrote, as the private journal and the shared fingerprints both store it: one stroke a row."""

import os

from gitplus.links.text import Mark

LINES = "lines"
"""The role of the content that holds shared fingerprints."""
ADDED, REMOVED = "+", "-"
TOOL, RUN, DOUBT = "tool", "run", "doubt"
GRADES = (DOUBT, RUN, TOOL)
"""From the weakest: it may be another's; the session reported no tools and was running; its tool call wrote it."""
SPELLED = 0
"""The slack of lines that a tool call's arguments spelled out."""

_HEADING = b"git+lines/1 "
_MARK = "%012x%04x%04x%04x%04x%x"
_LATEST = 2**53


class Stroke:
    """The lines that one change added to a file, or removed from it.

    `moment` is when, and `slack` is how closely the session's signals fix that, both in milliseconds. `cause` is the
    tool call's record, or empty. `session` and `shared` say where the stroke was found.
    """

    __slots__ = ("cause", "grade", "marks", "moment", "path", "session", "shared", "sign", "slack")

    def __init__(self, sign: str, grade: str, moment: int, slack: int, cause: str, path: bytes) -> None:
        self.sign, self.grade, self.moment, self.slack, self.cause, self.path = sign, grade, moment, slack, cause, path
        self.marks: list[Mark] = []
        self.session = ""
        self.shared = False


def encode(strokes: list[Stroke]) -> bytes:
    """Salted, so that the id in a record confirms no guess once the bytes are gone."""
    rows = [_HEADING + os.urandom(16).hex().encode()]
    for one in strokes:
        fields = (one.sign, one.grade, one.moment, one.slack, one.cause or "-", one.path.hex())
        rows.append(" ".join([*map(str, fields), *(_MARK % mark for mark in one.marks)]).encode())
    return b"\n".join(rows) + b"\n"


def decode(data: bytes, session: str, lines: set[int] | None = None) -> list[Stroke]:
    """The strokes, whole or with the marks of some `lines` alone. A row that is not in the form is skipped."""
    strokes, wanted = [], None if lines is None else {f"{line:012x}" for line in lines}
    for row in data.decode("latin-1").split("\n")[1:] if data.startswith(_HEADING) else ():
        try:
            sign, grade, moment, slack, cause, path, marks = row.split(" ", 6)
            stroke = Stroke(sign, grade, int(moment), int(slack), cause.strip("-"), bytes.fromhex(path))
            stroke.marks = [
                _mark(int(mark[:29], 16)) for mark in marks.split() if wanted is None or mark[:12] in wanted
            ]
        except ValueError:
            continue
        in_range = 0 <= stroke.moment < _LATEST and 0 <= stroke.slack < _LATEST
        is_known = sign in (ADDED, REMOVED) and grade in GRADES and cause.isascii() and cause.isprintable()
        if stroke.marks and is_known and in_range:
            stroke.session = session
            strokes.append(stroke)
    return strokes


def _mark(bits: int) -> Mark:
    return bits >> 68, bits >> 52 & 0xFFFF, bits >> 36 & 0xFFFF, bits >> 20 & 0xFFFF, bits >> 4 & 0xFFFF, bits & 0xF
