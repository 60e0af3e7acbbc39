"""What a person waits for at the shell, in a new repository and in one with history."""

import json

from bench import load

EVENT = json.dumps({"type": "tool-operation", "tool": {"name": "edit"}})


def measure(lab):
    sandbox = lab.sandbox()

    def timed(name, *arguments, at_most=None, runs=11, **options):
        return lab.against_python(name, sandbox, lambda: sandbox.gitplus(*arguments, **options), at_most, runs)

    yield timed("one signed append", "trace", "record", "--session", "new", stdin=EVENT, at_most=15)
    for calls, at_most in ((200, 20), (2000, 35), (20_000, None)):
        load.fill(sandbox, f"of-{calls}", calls, seed=calls)
        show, runs = ("session", "show", f"of-{calls}", "--audit"), 11 if at_most else 3
        yield timed(f"show a session of {calls:,}", *show, at_most=at_most, runs=runs)
        yield timed(f"show a session of {calls:,} as JSON", *show, "--json", at_most=at_most, runs=runs)
    yield timed(
        "one signed append to the session of 20,000",
        "trace",
        "record",
        "--session",
        "of-20000",
        stdin=EVENT,
        at_most=15,
    )
    yield timed("show the session of 200 again, beside it", "session", "show", "of-200", "--audit", at_most=20)
