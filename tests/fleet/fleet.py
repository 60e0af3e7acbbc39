"""Receivers with their own keys and clones of one remote, set up as docs/deployment.md says, and a load for them."""

import json
import random
from collections import Counter, defaultdict
from contextlib import ExitStack

from tests.support import otlp
from tests.support.sandbox import Sandbox

SUMS = ("invocations", "inputTokens", "outputTokens")


class Fleet(ExitStack):
    def __init__(self, folder, size=4):
        super().__init__()
        self.folder = folder
        self.remote = Sandbox.create(folder / "remote", "--bare")
        admin = self.clone("admin")
        admin.gitplus("hub", "init")
        self.machines = [self.clone(f"receiver{number}") for number in range(size)]
        for machine in self.machines:
            key = machine.home / "receiver.key"
            key.touch(0o600)
            key.write_text(admin.gitplus("hub", "ci-key").stdout)
            machine.git("config", "gitplus.key", key)
        admin.gitplus("sync")
        self.sync()
        self.servers, self.syncers = [], []

    def clone(self, name):
        machine = Sandbox.create(self.folder / name, "--bare")
        machine.git("remote", "add", "origin", self.remote.repo)
        return machine

    def serve(self, machine):
        return self.enter_context(otlp.Server(machine, "--stage", "remote-collector", "--unsampled"))

    def start(self, every):
        self.servers = [self.serve(machine) for machine in self.machines]
        for machine in self.machines:
            with open(machine.home / "syncs", "w") as log:
                syncer = machine.start("git+", "sync", "--every", every, "--json", stdout=log)
            self.syncers.append(self.enter_context(syncer))
            self.callback(syncer.kill)

    def stop(self):
        """The receivers first, so that the last sync takes their closing records. Returns what each sync reported."""
        for server in self.servers:
            server.stop()
        for syncer in self.syncers:
            syncer.terminate()
        for syncer in self.syncers:
            said = syncer.communicate(timeout=300)[1]
            assert (syncer.returncode, said) == (0, "")
        logs = "".join((machine.home / "syncs").read_text() for machine in self.machines)
        return json.loads("[" + logs.replace("}\n{", "},{") + "]")

    def sync(self):
        """All at once. Returns their reports."""
        children = [machine.start("git+", "sync", "--json") for machine in self.machines]
        said = [child.communicate() for child in children]
        assert not any(child.returncode for child in children), said
        return [json.loads(out) for out, _ in said]

    def read(self):
        """What a fresh clone sums for each session, and what its `verify` says."""
        reader = self.clone("reader")
        reader.gitplus("sync")
        return sums_in(reader), reader.json("verify")


def sums_in(clone):
    rows = clone.json("usage", "--by", "session")["rows"]
    return {row["session"]: {name: row.get(name) for name in SUMS} for row in rows}


class Load:
    """Runs of an agent whose span repeats the totals of its calls. `ledger` has each session's true sums."""

    def __init__(self, sessions, runs, calls=4, seed=1):
        self.rng = rng = random.Random(seed)
        self.ledger, self._spans = defaultdict(Counter), defaultdict(list)
        for number in range(runs):
            session, at = f"session-{number % sessions}", number * (calls + 1)
            tokens = [(rng.randrange(1, 9000), rng.randrange(1, 900)) for _ in range(calls)]
            taken, made = map(sum, zip(*tokens, strict=True))
            totals = {"gen_ai.usage.input_tokens": taken, "gen_ai.usage.output_tokens": made}
            parent = otlp.agent("worker", totals, at=at, took=calls, traceId=rng.randbytes(16).hex())
            spans = [parent]
            if number % 2:  # A span that says nothing of models, and only leads from the agent to its calls.
                spans.append(parent := otlp.span("step", parent=parent, at=at, took=calls))
            spans += [otlp.chat(*used, parent=parent, at=at + n, took=0.5) for n, used in enumerate(tokens)]
            self._spans[session] += [*spans, otlp.tool("edit", parent=parent, at=at + 0.6, took=0.2)]
            self.ledger[session].update(dict(zip(SUMS, (calls, taken, made), strict=True)))

    def requests(self, size):
        """In no order, so that a parent and its children seldom share one."""
        found = []
        for session, spans in self._spans.items():
            self.rng.shuffle(spans)
            parts = (spans[start : start + size] for start in range(0, len(spans), size))
            found += [otlp.traces(*part, resource={"gitplus.session": session}) for part in parts]
        self.rng.shuffle(found)
        return found
