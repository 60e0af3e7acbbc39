"""Each command and each address of the web API, in a new repository and after 1,000 sessions of 100 records.

`run`, `serve`, `import`, `ui`, `workflow` and `mcp` have suites of their own.
"""

import json
import shlex
import sys
from itertools import count, takewhile

from bench import history, load
from bench.lab import Figure
from gitplus.ledger import keys
from tests.support.ui import serving

EVENT = json.dumps({"type": "tool-operation", "tool": {"name": "edit"}})
# `{n}` is new each time. What stands before ` ; ` prepares the command, and its first word of output is `{made}`.
COMMANDS = """
--version
help session show
completion bash
doctor
disable ; enable --yes
enable --yes ; disable
ingest --session in-{n} {home}/spans.jsonl
trace record --session {session} --event {home}/event.json
session open --agent claude --prompt words
session produce --session {session} --commit HEAD --note words
session ask --question which --option a,b
session ask --session {session} --question which --option a,b ; session answer --session {session} --chose a
session show {session}
session show {session} --audit
session summarize {session}
session list
session memory
usage
search policy
export {session} -o {home}/calls-{n}.csv
export {session} --html -o {home}/page-{n}.html
why HEAD
why module.py:1
task open --title words
task open --title words ; task claim {made}
task open --title words ; task close {made}
task list
task open --title words ; task show {made}
knowledge new concept-{n} --evidence module.py
knowledge list
knowledge check
context for --task value --session {session}
context why {session}
context audit {session}
hub members
hub whoami
hub grant {home}/other.pub
policy show
policy check HEAD
store show
verify {session}
sync
session produce --session {session} --note words ; sync
session produce --session {session} --note words ; redact {made} --reason mistake
gc
"""
ADDRESSES = """
repository sessions?limit=100 sessions?q=policy&limit=100 usage tasks decisions search?q=policy concepts memory commits
commits/HEAD tree lines?path=module.py sessions/{session} sessions/{session}/overview sessions/{session}/rows
sessions/{session}/files sessions/{session}/story?path=module.py
"""
_serial = count()


def measure(lab):
    new, old = (_Place(lab, sessions) for sessions in (1, 1000))
    [bare] = lab.seconds(lambda: new.user.run(sys.executable, "-c", ""))
    for line in COMMANDS.strip().splitlines():
        *before, command = line.split(" ; ")
        quick, slow = lab.seconds_after(new.actions(before, command), old.actions(before, command), runs=5)
        name = " ".join(takewhile(str.isalpha, command.split())) or command
        name += (
            " --audit" * ("--audit" in command) + " --html" * ("--html" in command) + ", one new" * ("; sync" in line)
        )
        yield Figure(name, quick / bare, "x python", f"{quick * 1000:.0f} ms; {slow / quick:.2f}x with history")
    with serving(new.user) as small, serving(old.user) as large:
        for address in ADDRESSES.split():
            asks = (
                lambda s=s, p=p, a=address: s.get(a.format(session=p.session)) for s, p in ((small, new), (large, old))
            )
            quick, slow = lab.seconds(*asks, runs=5)
            yield Figure(f"/api/{address}", quick * 1000, "ms", f"{slow * 1000:.1f} ms with history")


class _Place:
    def __init__(self, lab, sessions):
        self.user = user = lab.sandbox()
        (user.repo / "module.py").write_text("value = 1\n")
        user.git("add", ".")
        user.git("commit", "-qm", "Start")
        user.git("remote", "add", "origin", lab.sandbox("--bare").repo)
        self.session = history.fill(user, sessions, 100)[0]
        user.git("pack-refs", "--all")
        keys.create(user.home / "other")
        (user.home / "event.json").write_text(EVENT)
        (user.home / "spans.jsonl").write_text("".join(json.dumps(one) + "\n" for one in load.requests(1, 100)))

    def actions(self, before, command):
        """What prepares the command and gives `made`, and what takes that and is timed."""

        def run(line, made=""):
            filled = line.format(n=next(_serial), home=self.user.home, session=self.session, made=made)
            return "".join(self.user.gitplus(*shlex.split(filled)).stdout.split()[:1])

        return lambda: "".join(map(run, before)), lambda made: run(command, made)
