"""A seeded year of a team's sessions, written straight through the product's writer."""

import random
import string

from gitplus.ledger.parcel import Parcel
from gitplus.records import ids, trace
from gitplus.records.session import SessionAgent, SessionOpened, SessionProduced
from gitplus.records.task import TaskOpened

_AT_ONCE = 50
_YEAR_MS = 365 * 86_400_000
_MODELS = [
    ("openai", "gpt-4o", "gpt-4o-2024-08-06"),
    ("openai", "gpt-5-mini", "gpt-5-mini-2025-08-07"),
    ("anthropic", "claude-sonnet-4-5", "claude-sonnet-4-5-20250929"),
]


def fill(sandbox, sessions, records, seed=1):
    """Write sessions of `records` each, and return their names, oldest first.

    Each has a prompt with the word `policy`, a note and a closing record. Of the rest, three in four are model calls
    and the others tool calls. There is a task for every ten sessions.
    """
    rng, names = random.Random(seed), []
    vocabulary = ["".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(5000)]
    first = ids.now_ms() - _YEAR_MS

    def prose(length):
        return " ".join(rng.choices(vocabulary, k=length))

    with sandbox.writer(lasting=True) as writer:
        for batch in range(0, sessions, _AT_ONCE):
            parcel, facts = Parcel(writer.store), {}
            for number in range(batch, min(sessions, batch + _AT_ONCE)):
                start = first + number * _YEAR_MS // sessions
                names.append(name := ids.derived_id(start, rng.randbytes(8)))
                agent, branch = SessionAgent(rng.choice(["claude", "codex"]), "", ""), f"refs/heads/topic-{number % 20}"
                opened = SessionOpened(agent=agent, prompt=f"policy {prose(60)}", role="user", branch=branch)
                produced = SessionProduced(commits=[], refs=[], pulls=[], note=f"gotcha: {prose(12)}")
                facts[ids.SESSION_REFS + name] = [parcel.veil(opened, "prompt"), parcel.veil(produced, "note")]
                facts[ids.TRACE_REFS + name] = [*_trace(rng, start, records - 3), trace.WriterClosed(records - 3)]
                if number % 10 == 0:
                    task = TaskOpened(title=f"policy {prose(5)}", description=prose(40), refs=[], pulls=[])
                    facts[ids.TASK_REFS + ids.new_id()] = [parcel.veil(task, "title", "description")]
            writer.append(facts, parcel=parcel)
            writer.written.clear()  # Each trace is closed already.
    return names


def calls_in(records):
    """How many of a session's `records` are model calls."""
    return records - 3 - (records - 3) // 4


def _trace(rng, start_ms, count):
    now, trace_id, model = start_ms * 10**6, rng.randbytes(16).hex(), trace.Model(*rng.choice(_MODELS))
    semconv = trace.Semconv(trace.SEMCONV_PROFILE, "1.37.0")
    for number in range(count):
        timing = trace.Timing(now, now := now + rng.randrange(10**8, 2 * 10**10))
        span = rng.randbytes(8).hex()
        capture = trace.Capture("otel", None, trace_id, span, None, "span", "agent", "genai/1", semconv, "strict")
        if number % 4 == 3:
            outcome = trace.Outcome("error", "TimeoutError") if rng.random() < 0.02 else trace.Outcome("ok")
            tool = trace.Tool(f"tool{rng.randrange(20)}", f"call_{rng.randbytes(12).hex()}")
            yield trace.ToolOperation(capture=capture, timing=timing, tool=tool, outcome=outcome)
            continue
        taken = int(rng.lognormvariate(9, 1.2)) + 10
        yield trace.InvocationTelemetry(
            capture=capture,
            timing=timing,
            operation=trace.Operation("chat"),
            model=model,
            response=trace.Response(["stop"], f"resp_{rng.randbytes(14).hex()}"),
            usage=trace.Usage("provider", taken, int(rng.lognormvariate(5, 1)) + 1, rng.randrange(taken)),
            outcome=trace.Outcome("unset"),
        )
