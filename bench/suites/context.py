"""What `context for --session` costs before a call, with a long history and in a large repository."""

import random
import resource
import string
import subprocess
import time
from itertools import accumulate, count

from bench import load
from bench.lab import Figure

FILES = 50_000


def measure(lab):
    short, long = lab.sandbox(), lab.sandbox()
    for sandbox, sessions in ((short, 1), (long, 100)):
        tasks = _fill(sandbox, 500)
        for number in range(sessions):
            load.fill(sandbox, f"s{number}", 200, seed=number)
    few, many = lab.seconds(_asking(short, tasks), _asking(long, tasks), runs=21)
    detail = f"{many * 1000:.0f} ms / {few * 1000:.0f} ms"
    yield Figure("context for --session, 20,000 records / 200", many / few, "x", detail, at_most=1.2)

    large = lab.sandbox()
    ask = _asking(large, _fill(large, FILES))
    start, used = time.perf_counter(), _cpu_seconds()
    large.start("git+", "context", "for", "--task", "first").communicate()
    detail = f"{_cpu_seconds() - used:.0f} s of CPU"
    yield Figure(f"the first call on {FILES:,} files, which indexes", time.perf_counter() - start, "s", detail)
    edits = count()

    def after_an_edit():
        (large.repo / next(large.repo.glob("*/*/*.py"))).write_text(f"edited = {next(edits)}\n")
        ask()

    for name, action in (("clean", ask), ("after an edit", after_an_edit)):
        used = _cpu_seconds()
        [taken] = lab.seconds(action, runs=11)
        detail = f"{(_cpu_seconds() - used) / 12:.2f} s of CPU"
        yield Figure(f"warm on {FILES:,} files, {name}", taken, "s", detail, at_most=1)


def _cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _asking(sandbox, tasks):
    turns = count()
    return lambda: sandbox.gitplus("context", "for", "--session", "s0", "--task", tasks[next(turns) % len(tasks)])


def _fill(sandbox, files):
    """Commit distinct files of about 3 KB, whose words follow Zipf's law. Returns tasks of eight such words."""
    rng = random.Random(1)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randrange(3, 10))) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def some(number):
        return rng.choices(words, cum_weights=weights, k=number)

    shape = "def {}_{}({}, {}):\n    return {}.{}({}_{})\n"
    stream = ["commit refs/heads/main\ncommitter Test <test@example.invalid> 0 +0000\ndata 0\n"]
    for number in range(files):
        text = "".join(shape.format(*some(8)) for _ in range(40))
        path = f"{words[number // 1000]}/{words[100 + number // 20]}/{some(1)[0]}_{rng.choice(words)}{number % 20}.py"
        stream.append(f"M 100644 inline {path}\ndata {len(text)}\n{text}\n")
    importer = sandbox.start("git", "fast-import", "--quiet", stdin=subprocess.PIPE)
    importer.communicate("".join(stream))
    sandbox.git("reset", "--quiet", "--hard")
    time.sleep(1.1)  # Git reads a file again if it is as new as the index.
    sandbox.git("update-index", "--refresh", "--force-write-index")
    return [" ".join(some(8)) for _ in range(12)]
