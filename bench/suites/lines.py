"""`why` and the building of its index, with 10,000 sessions that each have a journal. `why` reads no other's trace."""

import os

from bench.lab import Figure
from bench.process import spent
from gitplus.links import strokes
from gitplus.links.journal import Journals
from gitplus.links.text import Text
from gitplus.records import ids
from gitplus.records.session import SessionProduced
from tests.support.pilot import Desk, Pilot
from tests.support.why import START, function

SESSIONS, MARKS, AT_ONCE = 10_000, 20, 500


def measure(lab):
    new, old = desks = [Desk.create(lab.folder / f"lines-{name}") for name in ("new", "old")]
    for desk in desks:
        desk.write("app.py", START)
        desk.commit("Start")
        with Pilot(desk, "latest") as pilot:
            pilot.append("app.py", function("agent"))
        desk.commit("Work")
    _fill(old)
    seconds, _, peak = spent(old, "why", "app.py:9")
    yield Figure(f"build the index of {SESSIONS:,} sessions", seconds, "s")
    yield Figure("its peak memory", peak, "MiB", at_most=120)

    for name, folder, at_most in (("at rest", None, 1.2), ("just after a session's ref moved", ids.SESSION_REFS, None)):

        def why(desk, folder=folder):
            if folder:
                (desk.repo / ".git" / folder).mkdir(exist_ok=True)  # Packing the refs takes it away.
                os.utime(desk.repo / ".git" / folder)
            assert [one["id"] for one in desk.json("why", "app.py:9")["sessions"]] == ["latest"]

        with_history, without = lab.seconds(lambda why=why: why(old), lambda why=why: why(new), runs=7)
        detail = f"{with_history * 1000:.0f} / {without * 1000:.0f} ms"
        yield Figure(f"`why PATH:LINE` {name}", with_history / without, "x no history", detail, at_most)


def _fill(desk):
    journals, produced = Journals(desk.repo / ".git"), SessionProduced(commits=["1" * 40], refs=[], pulls=[])
    with desk.writer() as writer:
        for first in range(0, SESSIONS, AT_ONCE):
            names = [f"ended-{number}" for number in range(first, first + AT_ONCE)]
            writer.append({ids.SESSION_REFS + name: [produced] for name in names})
            for name in names:
                stroke = strokes.Stroke(strokes.ADDED, strokes.TOOL, desk.now, 5, "", b"app.py")
                text = Text("".join(f"{name} wrote {number}\n" for number in range(MARKS)).encode())
                stroke.marks = [text.mark(place) for place in range(MARKS)]
                journals.write(f"{name} writer", [stroke])
