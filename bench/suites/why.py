"""The commit hooks and `why PATH:LINE`, with 1,000 sessions and 200,000 records."""

import random
import sys
import sysconfig
import time
from pathlib import Path

from bench.lab import Figure
from gitplus.context.private import PrivateStore
from gitplus.ledger.parcel import Parcel
from gitplus.links import strokes
from gitplus.links.index import LINES
from gitplus.links.journal import Journals
from gitplus.links.text import Text
from gitplus.records import ids, trace
from gitplus.records.session import SessionAgent, SessionOpened, SessionProduced
from tests.support.pilot import Desk, Pilot
from tests.support.why import function

SESSIONS, RECORDS, MARKS, FILES = 1000, 200, 100, 40


def measure(lab):
    library = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
    sources = [data for path in library if 500 < (data := path.read_bytes()).count(b"\n") < 1500][:FILES]
    new, old = (Desk.create(lab.folder / f"why-{name}") for name in ("new", "old"))
    for desk in (new, old):
        for number, data in enumerate(sources):
            desk.write(f"file{number}.py", data)
        desk.commit("Start")
    _fill(old, sources)
    for desk in (new, old):
        desk.gitplus("enable", "--yes")
        with Pilot(desk, "latest") as pilot:
            pilot.writer.append({ids.TRACE_REFS + "latest": _calls(RECORDS - 3)})
            pilot.append("file0.py", function("agent"))
        desk.git("add", ".")

    def hooks(desk):
        """Both that a commit waits for. The second starts no recorder here, since HEAD has no trailer."""

        def run():
            (desk.home / "message").write_text("Work\n")
            desk.run(".git/hooks/prepare-commit-msg", desk.home / "message", "message", env={"GIT_EDITOR": ":"})
            assert "Session: latest" in (desk.home / "message").read_text()
            desk.run(".git/hooks/post-commit")

        return run

    yield lab.against_python("the commit hooks, with no history", new, hooks(new), at_most=3, runs=41)
    yield lab.against_python(f"the commit hooks, after {SESSIONS:,} sessions", old, hooks(old), at_most=3, runs=41)
    with_history, without = lab.seconds(hooks(old), hooks(new), runs=41)
    yield Figure("the same, beside no history", with_history / without, "x", at_most=1.1)

    old.git("-c", "core.hooksPath=/dev/null", "commit", "-qm", "Work")
    line = sources[0].count(b"\n") + 4
    start = time.perf_counter()
    assert [one["id"] for one in old.json("why", f"file0.py:{line}")["sessions"]] == ["latest"]
    yield Figure("the first `why`, which builds the index", time.perf_counter() - start, "s")
    why, blame, bare = lab.seconds(
        lambda: old.gitplus("why", f"file0.py:{line}"),
        lambda: old.git("blame", f"-L{line},{line}", "file0.py"),
        lambda: old.run(sys.executable, "-c", ""),
    )
    detail = f"({why * 1000:.0f} - {blame * 1000:.0f} ms) / {bare * 1000:.1f} ms"
    yield Figure("`why PATH:LINE`, less `git blame`", (why - blame) / bare, "x python", detail, at_most=25)


def _calls(count):
    usage = trace.Usage("provider", 1000, 100)
    return [trace.InvocationTelemetry(model=trace.Model("openai", "gpt-4o"), usage=usage) for _ in range(count)]


def _fill(desk, sources):
    """Each ended session has marks of real lines, both in a journal and shared."""
    rng, texts, journals = random.Random(1), list(map(Text, sources)), Journals(desk.repo / ".git")
    with desk.writer() as writer:
        PrivateStore(writer.store.checkout)
        for first in range(0, SESSIONS, 100):
            parcel, facts = Parcel(writer.store), {}
            for name in (f"ended-{number}" for number in range(first, first + 100)):
                text = texts[number := rng.randrange(len(texts))]
                start = rng.randrange(len(text.lines) - MARKS)
                stroke = strokes.Stroke(strokes.ADDED, strokes.TOOL, desk.now, 5, "", b"file%d.py" % number)
                stroke.marks = list(text.marks(set(range(start, start + MARKS))).values())
                journals.write(f"{name} writer", [stroke])
                journals.point(f"{name} writer", stroke.path)
                content = {LINES: parcel.salted(strokes.encode([stroke]))}
                facts[ids.TRACE_REFS + name] = _calls(RECORDS - 2)
                facts[ids.SESSION_REFS + name] = [
                    SessionOpened(agent=SessionAgent("claude", "", ""), prompt="", role="user"),
                    SessionProduced(commits=[rng.randbytes(20).hex()], refs=[], pulls=[], content=content),
                ]
            writer.append(facts, parcel=parcel)
