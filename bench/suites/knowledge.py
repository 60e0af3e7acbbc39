"""The readers of tasks, memory and Concepts in a long history, and the secret scanner on ten times the text."""

from functools import partial

from bench import history
from bench.lab import Figure
from gitplus.privacy.secrets import DEFAULT
from tests.fuzz.test_privacy import RUNS
from tests.support.project import commit

SESSIONS = 2000


def measure(lab):
    short, long = lab.sandbox(), lab.sandbox()
    for sandbox, sessions in ((short, 20), (long, SESSIONS)):
        commit(sandbox, {"app.py": "policy = None\n"})
        cited = f"refs/hub/session/{history.fill(sandbox, sessions, 10)[0]}"
        sandbox.gitplus("knowledge", "new", "policy", "--evidence", "app.py", "--cite", cited)
    for command in ("task list", "session memory", "knowledge check"):
        few, many = lab.seconds(*(partial(sandbox.gitplus, *command.split()) for sandbox in (short, long)), runs=7)
        detail = f"{many * 1000:.0f} ms / {few * 1000:.0f} ms"
        yield Figure(f"{command}, {SESSIONS:,} sessions / 20", many / few, "x", detail, at_most=1.5)

    def growth(unit):
        texts = [unit * (size // len(unit)) for size in (20_000, 200_000)]
        small, large = lab.seconds(*(partial(DEFAULT.scrub, text) for text in texts), runs=3)
        return large / small, f"{unit!r} repeated, {large * 1000:.0f} ms for 200 kB"

    ratio, detail = max(map(growth, RUNS))
    yield Figure("the secret scanner, 10x its worst text", ratio, "x", detail, at_most=20)
