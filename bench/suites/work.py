"""Search, memory and the session list, over many sessions."""

import random
import string
import time

from bench.lab import Figure
from gitplus.audit.listing import Filter, list_sessions
from gitplus.ledger.parcel import Parcel
from gitplus.records import ids
from gitplus.records.session import SessionAgent, SessionOpened, SessionProduced
from gitplus.records.task import TaskOpened
from gitplus.records.trace import InvocationTelemetry, Model, Outcome, Tool, ToolOperation, Usage

_AT_ONCE = 100


def measure(lab):
    user = lab.sandbox()
    with user.writer() as writer:
        _fill(writer, 1000, 198)

    def timed(name, *arguments, at_most=None):
        return lab.against_python(f"{name}, 1,000 sessions", user, lambda: user.gitplus(*arguments), at_most)

    yield _once("first search, 200,000 records", lambda: user.gitplus("search", "policy"))
    assert user.json("search", "policy")["total"] == 1100
    yield timed("search for a word in every session", "search", "policy", at_most=25)
    yield timed("search with filters", "search", "--kind", "error", "--tool", "tool7", "--since", "1d", at_most=25)
    yield timed("search by branch", "search", "policy", "--branch", "topic-7", at_most=25)
    yield timed("session memory", "session", "memory")
    yield timed("task list", "task", "list")

    user = lab.sandbox()
    with user.writer() as writer:
        _fill(writer, 10_000, 2)
    yield _once("first list of 10,000 sessions", lambda: list_sessions(writer.store))
    [taken] = lab.seconds(lambda: list_sessions(writer.store, Filter("topic-7", "claude"), 50, 50), runs=5)
    yield Figure("A filtered page of 10,000 sessions, in process", taken, "s", at_most=1)


def _once(name, action):
    start = time.perf_counter()
    action()
    return Figure(name, time.perf_counter() - start, "s")


def _fill(writer, sessions, traced):
    """Each session has a prompt, a note and `traced` other records. There is a task for every ten."""
    rng = random.Random(1)
    vocabulary = ["".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(5000)]

    def prose(length):
        return " ".join(rng.choices(vocabulary, k=length))

    def step(number):
        if number % 2:
            failure = Outcome("error", "TimeoutError") if rng.random() < 0.02 else None
            return ToolOperation(tool=Tool(f"tool{rng.randrange(20)}"), outcome=failure)
        return InvocationTelemetry(model=Model("openai", "gpt-4o"), usage=Usage("provider", 900 + number, number))

    for _ in range(sessions // _AT_ONCE):
        parcel, facts = Parcel(writer.store), {}
        for number in range(_AT_ONCE):
            name, agent = ids.new_id(), SessionAgent(rng.choice(["claude", "codex"]), "", "")
            branch = f"refs/heads/topic-{number % 20}"
            opened = SessionOpened(agent=agent, prompt=f"policy {prose(60)}", role="user", branch=branch)
            produced = SessionProduced(commits=[], refs=[], pulls=[], note=f"gotcha: {prose(12)}")
            facts[ids.SESSION_REFS + name] = [parcel.veil(opened, "prompt"), parcel.veil(produced, "note")]
            facts[ids.TRACE_REFS + name] = [step(place) for place in range(traced)]
            if number % 10 == 0:
                task = TaskOpened(title=f"policy {prose(5)}", description=prose(40), refs=[], pulls=[])
                facts[ids.TASK_REFS + ids.new_id()] = [parcel.veil(task, "title", "description")]
        writer.append(facts, parcel=parcel)
