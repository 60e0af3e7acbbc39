"""A million records in 10,000 sessions, beside a new repository: what we cost, and what the user's own Git does."""

import json
import shutil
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
    old.git("pack-refs", "--all")  # A writer has this done in the background; here it must be over.
    yield from _first_uses(lab, old)
    yield from _our_commands(lab, old, new, names[SESSIONS // 2], only)
    yield from _answers(lab, old)

    yield lab.once("first sync", old, "sync")
    yield from _the_user_s_git(lab, old, plain, "inside", ("status", "commit"))
    records = lab.sandbox("--bare")
    yield lab.once("store move", old, "store", "move", "--remote", records.repo)
    old.git("push", "-q", "--prune", "origin", "refs/hub/*:refs/hub/*", "refs/meta/trust/*:refs/meta/trust/*")
    shutil.rmtree(server := old.git("remote", "get-url", "origin"))
    old.git("clone", "-q", "--bare", "--no-local", ".", server)  # As after the host's own gc.
    yield from _the_user_s_git(lab, old, plain, "moved out", ("status", "commit", "fetch", "push", "gc"))
    assert old.json("usage")["total"]["invocations"] == SESSIONS * history.calls_in(RECORDS)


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
    def both(name, action):
        slow, quick = lab.seconds(lambda: action(old, among_many), lambda: action(new, only), runs=21)
        return Figure(name, slow / quick, "x new", f"{slow * 1000:.0f} ms / {quick * 1000:.0f} ms", at_most=1.5)

    yield both("show a session", lambda user, name: user.gitplus("session", "show", name, "--audit"))
    yield both("show the latest session", lambda user, _: user.gitplus("session", "show", "--audit"))
    yield both("an append", lambda user, _: user.gitplus("trace", "record", "--session", "more", stdin=EVENT))
    yield both("a context pack", lambda user, _: user.gitplus("context", "for", "--task", "value", "--session", "c"))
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


def _the_user_s_git(lab, old, plain, where, bounded):
    actions = {
        "status": (lambda user: user.git("status"), 201),
        "commit": (_commit, 101),
        "log --decorate": (lambda user: user.git("log", "-5", "--decorate"), 41),
        "fetch": (lambda user: user.git("fetch", "-q"), 101),
        "push": (_push, 21 if where == "inside" else 101),
        "gc": (lambda user: user.git("gc", "-q"), 1 if where == "inside" else 41),
    }
    for user in (old, plain):  # Alike but for the records.
        user.git("reset", "-q", "--hard", user.git("rev-list", "--max-parents=0", "HEAD"))
        user.git("push", "-qf")
    for name, (action, runs) in actions.items():
        slow, quick = lab.seconds(lambda a=action: a(old), lambda a=action: a(plain), runs=runs)
        detail = f"{slow * 1000:,.1f} ms / {quick * 1000:.1f} ms"
        yield Figure(
            f"git {name}, records {where}", slow / quick, "x", detail, at_most=1.1 if name in bounded else None
        )


def _commit(user):
    (user.repo / "module0.py").write_text(f"value = {next(_serial)}\n")
    user.git("commit", "-qam", "Change")


def _push(user):
    _commit(user)
    user.git("push", "-q")
