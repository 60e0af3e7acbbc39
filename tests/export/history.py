"""A history with every case that `usage` treats specially, written by real keys into a real repository."""

from itertools import count

import msgspec
from hypothesis import strategies as st

from gitplus.ledger import keys
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.records import ids, trace
from gitplus.team import redaction
from gitplus.work.opening import open_session

NEW_YEAR, SECOND = 1_767_225_600, 10**9
SESSIONS = {"a": ("claude", "refs/heads/main"), "b": ("codex", "refs/heads/topic"), "c": (None, None)}
CASES = (
    *("plain", "two-sessions", "transcript", "two-writers", "wrapper", "summed-run", "lone-run", "nested"),
    *("not-admitted", "unknown-signer", "redacted", "failed", "no-usage", "estimated", "no-time", "exposure", "tool"),
)
MODELS = (
    trace.Model("openai", "gpt-4o"),
    trace.Model("anthropic", "claude-sonnet-4-5", "claude-sonnet-4-5-20250929"),
    trace.Model("openai", "=home-made"),
    None,
)
EVERY_CASE = [
    (case, "abc"[n % 3], MODELS[n % 4], 9000 * n, trace.Usage("provider", 1000 + n, 70 + n, n or None))
    for n, case in enumerate(CASES)
]

_part = st.none() | st.integers(0, 40)
_usages = st.builds(
    trace.Usage, st.just("provider"), st.integers(100, 300_000), st.none() | st.integers(50, 9000), _part, _part, _part
)
scenes = st.lists(
    st.tuples(
        st.sampled_from(CASES), st.sampled_from("abc"), st.sampled_from(MODELS), st.integers(0, 200_000), _usages
    ),
    min_size=8,
    max_size=20,
)


def play(sandbox, played):
    """Each scene is a case, a session, a model, a second and a usage."""
    store = Store.open(sandbox.repo)
    with sandbox.writer() as own, sandbox.writer(lasting=True) as second:
        for name, (agent, branch) in SESSIONS.items():
            open_session(own, name, agent, branch)
        batches, numbers = {}, count(1)
        for case, session, model, at, usage in played:
            for who, name, facts in _facts(case, session, _Scene(numbers, model, at, usage)):
                batches.setdefault(who, {}).setdefault(ids.TRACE_REFS + name, []).extend(facts)
        for who, facts in batches.items():
            if who in ("not-admitted", "unknown-signer"):
                keys.create(key := sandbox.home / who)
                with Writer(store, keys.load(key)) as stranger:
                    if who == "not-admitted":
                        stranger.introduce()
                    stranger.append(facts)
                continue
            written = (second if who == "second" else own).append(facts)
            for ref, oids in written.items() if who == "redacted" else ():
                redaction.redact_record(own, oids[0], ids.name_of(ref), "a mistake")


class _Scene:
    def __init__(self, numbers, model, at, usage):
        self.numbers, self.model, self.usage = numbers, model, usage
        self.trace = f"{next(numbers):032x}"
        self.timing = trace.Timing((NEW_YEAR + at) * SECOND + 1234, (NEW_YEAR + at + 2) * SECOND)

    def setting(self, parent=None):
        above = parent and parent.capture.span_id
        capture = trace.Capture("otel", None, self.trace, f"{next(self.numbers):016x}", above, "span", "sdk")
        return {"capture": capture, "timing": self.timing}

    def call(self, parent=None, **changes):
        response = trace.Response(id=f"chatcmpl-{next(self.numbers):024}")
        told = {"model": self.model, "usage": self.usage, "response": response} | self.setting(parent)
        return trace.InvocationTelemetry(**told | changes)

    def run(self):
        run = trace.Operation("invoke_agent")
        return trace.AgentOperation(operation=run, model=self.model, usage=self.usage, **self.setting())

    def tool(self, parent):
        return trace.ToolOperation(tool=trace.Tool("Bash"), **self.setting(parent))


def _facts(case, session, scene):
    call, other = scene.call(), {"a": "b", "b": "c", "c": "a"}[session]
    if case in ("not-admitted", "unknown-signer", "redacted"):
        return [(case, session, [call])]
    if case == "two-sessions":
        return [("own", session, [call]), ("own", other, [call])]
    if case == "two-writers":
        return [("own", session, [call]), ("second", session, [call])]
    if case == "transcript":
        read = msgspec.structs.replace(call, capture=trace.Capture(trace.IMPORT, signal=trace.TRANSCRIPT))
        return [("own", session, [call]), ("own", other, [read])]
    wrapper, run, tool = scene.call(response=None), scene.run(), scene.tool(call)
    digest = "sha256:" + "0" * 64
    facts = {
        "plain": [call],
        "wrapper": [scene.call(wrapper), scene.call(wrapper), wrapper],
        "summed-run": [scene.call(run), run],
        "lone-run": [run],
        "nested": [call, tool, scene.call(tool, usage=trace.Usage("provider", 7, 3))],
        "failed": [scene.call(usage=None, response=None, outcome=trace.Outcome("error", "429"))],
        "no-usage": [scene.call(usage=None)],
        "estimated": [scene.call(usage=msgspec.structs.replace(scene.usage, source="estimated", estimator="chars"))],
        "no-time": [scene.call(timing=None, capture=None)],
        "exposure": [trace.ContextExposure(pack=digest, render_format="text", render_digest=digest)],
        "tool": [call, tool],
    }
    return [("own", session, facts[case])]
