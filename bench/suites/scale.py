"""A million records in 10,000 sessions, beside a new repository: what we cost, and what the user's own Git does."""

import json
import os
import shutil
import time
from functools import partial
from itertools import count

from bench import history
from bench.lab import Figure
from tests.support.hooks import fire, settle

SESSIONS, RECORDS = 10_000, 100
EVENT = json.dumps({"type": "tool-operation", "tool": {"name": "edit"}})
_serial = count()


def measure(lab):
    plain, new, old = (_project(lab) for _ in range(3))
    [only] = history.fill(new, 1, RECORDS)
    names = history.fill(old, SESSIONS, RECORDS)
    yield from _first_uses(lab, old)
    yield from _our_commands(lab, old, new, names[SESSIONS // 2], only)
    yield from _answers(lab, old)

    yield lab.once("first sync", old, "sync")
    yield lab.once("a sync with nothing new", old, "sync")
    yield from _the_user_s_git(lab, old, plain, "200 loose files", ("status", "commit"))
    for user in (old, plain):
        _grow(user)
    yield from _the_user_s_git(lab, old, plain, "2,000 packed files", ("status", "commit", "fetch", "push", "gc"))
    records = lab.sandbox("--bare")
    yield lab.once("store move", old, "store", "move", "--remote", records.repo)
    old.git("push", "-q", "--prune", "origin", "refs/hub/*:refs/hub/*", "refs/meta/trust/*:refs/meta/trust/*")
    for user in (old, plain):  # As after the host's own gc.
        shutil.rmtree(server := user.git("remote", "get-url", "origin"))
        user.git("clone", "-q", "--bare", "--no-local", ".", server)
    os.sync()
    time.sleep(15)  # ext4 is slow to make a file beside many that were just deleted.
    yield from _the_user_s_git(lab, old, plain, "moved out", ("status", "commit", "fetch", "push", "gc"))
    assert old.json("usage")["total"]["invocations"] == SESSIONS * history.calls_in(RECORDS)
    yield lab.once("redact one session", old, "redact", "--session", names[1], "--reason", "a mistake")
    yield lab.once("usage after it", old, "usage")
    yield lab.once("verify", old, "verify")


def _project(lab):
    """200 files, pushed to a remote of its own."""
    user = lab.sandbox()
    for number in range(200):
        (user.repo / f"module{number}.py").write_text(f"value = {number}\n" * 50)
    user.git("add", ".")
    user.git("commit", "-qm", "Start")
    user.git("remote", "add", "origin", lab.sandbox("--bare").repo)
    user.git("push", "-qu", "origin", "main")
    return user


def _first_uses(lab, old):
    yield lab.once("first usage: build the index", old, "usage")
    yield lab.once("first search: build its index", old, "search", "policy")
    old.git("config", "gitplus.price.gpt-4o.input", "2")
    old.git("config", "gitplus.price.gpt-4o.output", "8")
    yield lab.once("usage after a price has changed", old, "usage")


def _our_commands(lab, old, new, among_many, only):
    def both(name, action, at_most=1.5):
        slow, quick = lab.seconds(lambda: action(old, among_many), lambda: action(new, only), runs=21)
        return Figure(name, slow / quick, "x new", f"{slow * 1000:.0f} ms / {quick * 1000:.0f} ms", at_most)

    yield both("show a session", lambda user, name: user.gitplus("session", "show", name, "--audit"))
    yield both("show the latest session", lambda user, _: user.gitplus("session", "show", "--audit"))
    yield both("an append", lambda user, _: user.gitplus("trace", "record", "--session", "more", stdin=EVENT))
    pack = ("context", "for", "--task", "value", "--session", "c")
    yield both("a context pack, which searches every note", lambda user, _: user.gitplus(*pack), None)
    yield both("run", lambda user, _: user.gitplus("run", "--", "true"))
    for user in (old, new):
        user.gitplus("enable", "--yes")
    yield both("a hook", lambda user, _: fire(user, "claude", "PostToolUse", tool_name="Edit", tool_input=["x"]))
    for user in (old, new):
        fire(user, "claude", "SessionEnd")
        settle(user.repo)
    yield both("git commit, with our hooks", lambda user, _: _commit(user))
    for user in (old, new):
        user.gitplus("disable")


def _answers(lab, old):
    for command in (
        "session list",
        "session list --json",
        "usage",
        "usage --by session",
        "usage --by model --since 30d",
        "search policy",
        "search --kind error --tool tool7",
        "search policy --branch topic-7",
    ):
        [taken] = lab.seconds(lambda command=command: old.gitplus(*command.split()), runs=5)
        yield Figure(command, taken, "s", at_most=1)


def _grow(user):
    """To a project of a usual size, whose objects are packed as a clone's are."""
    for number in range(1800):
        (user.repo / f"part{number % 90}").mkdir(exist_ok=True)
        (user.repo / f"part{number % 90}" / f"file{number}.py").write_text(f"other = {number}\n" * 50)
    time.sleep(1)  # Git reads a file again each time while it is as new as the index.
    user.git("add", ".")
    user.git("commit", "-qm", "Grow")
    user.git("push", "-q")
    user.git("repack", "-qd")


def _the_user_s_git(lab, old, plain, case, names):
    actions = {
        "status": lambda user: user.git("status"),
        "commit": _commit,
        "fetch": lambda user: user.git("fetch", "-q"),
        "push": _push,
        "gc": lambda user: user.git("gc", "-q"),
    }
    for name in names:
        bounded = case == "moved out" or name in ("status", "commit")
        runs = 201 if bounded else 1 if name == "gc" else 11
        slow, quick = lab.seconds(partial(actions[name], old), partial(actions[name], plain), runs=runs)
        detail = f"{slow * 1000:,.1f} ms / {quick * 1000:.1f} ms"
        yield Figure(f"git {name}, {case}", slow / quick, "x", detail, at_most=1.1 if bounded else None)


def _commit(user):
    (user.repo / "module0.py").write_text(f"value = {next(_serial)}\n")
    user.git("commit", "-qam", "Change")


def _push(user):
    _commit(user)
    user.git("push", "-q")
