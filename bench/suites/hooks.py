"""What an agent and its user wait for: a hook, a shim, and `run`."""

import shutil

from bench.lab import Figure
from gitplus.records import ids
from gitplus.records.trace import Tool, ToolOperation
from gitplus.work.opening import open_session
from tests.support.hooks import fire, settle

ENDED = 500


def measure(lab):
    new, old = lab.sandbox(), lab.sandbox()
    with old.writer(lasting=True) as writer:
        for number in range(ENDED):
            open_session(writer, f"ended-{number}", "claude", "refs/heads/main")
            writer.append({f"{ids.TRACE_REFS}ended-{number}": [ToolOperation(tool=Tool("edit"))]})
    for sandbox in (new, old):
        (sandbox.home / "bin").mkdir()
        (sandbox.home / "bin/opencode").symlink_to(shutil.which("true"))
        sandbox.env["PATH"] = f"{sandbox.home}/bin:{sandbox.env['PATH']}"
        sandbox.gitplus("enable", "--yes")

    def hook(sandbox):
        text = "x" * 10_000
        return lambda: fire(sandbox, "claude", "PostToolUse", tool_name="Edit", tool_input=[text], tool_response=text)

    yield lab.against_python("a hook", new, hook(new), at_most=3, runs=41)
    yield lab.against_python(f"a hook after {ENDED} ended sessions", old, hook(old), at_most=3, runs=41)
    with_history, without = lab.seconds(hook(old), hook(new), runs=41)
    yield Figure("the same, beside a repository with none", with_history / without, "x", at_most=1.2)
    for sandbox in (new, old):
        fire(sandbox, "claude", "SessionEnd")
        settle(sandbox.repo)

    shim = new.home / ".config/gitplus/bin/opencode"
    elsewhere = lab.sandbox()
    elsewhere.env = new.env
    cases = {
        "`run` adds": lambda: new.gitplus("run", "--", "opencode"),
        f"`run` adds, after {ENDED} ended sessions": lambda: old.gitplus("run", "--", "opencode"),
        "a shim adds, in an enabled repository": lambda: new.run(shim),
        "a shim adds, elsewhere": lambda: elsewhere.run(shim),
    }
    plain, *times = lab.seconds(lambda: new.run("opencode"), *cases.values())
    for name, taken in zip(cases, times, strict=True):
        yield Figure(name, taken - plain, "s", at_most=0.5)
