"""What the Git-native telemetry specification asks that no other test proves. `docs/conformance.md` has the map."""

import json
import re
import sys
from pathlib import Path

import pytest

from gitplus.ledger.removals import removed
from gitplus.records import ids
from gitplus.records.authority import Policy
from gitplus.records.payload import Join, Redacted
from gitplus.records.session import SessionProduced
from gitplus.records.trace import InvocationTelemetry, Model, Timing
from gitplus.team import members, policy
from tests.otlp_backend import over_http
from tests.support import otlp
from tests.support.project import commit
from tests.support.projected import only, projected
from tests.support.sandbox import Sandbox
from tests.support.ui import serving
from tests.trust.conftest import ann, bob, no_real_home, team  # noqa: F401

PAGE = Path(__file__).parents[2] / "docs" / "conformance.md"
REF = ids.TRACE_REFS + "s"
AGENT = """
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
for tokens in range(1, 61):
    told = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": tokens}
    provider.get_tracer("agent").start_span("chat", attributes=told).end()
"""


def ingest(sandbox, *spans):
    sandbox.gitplus("ingest", "--session", "s", "-", stdin=json.dumps(otlp.traces(*spans)))


def stored(sandbox, record):
    return json.loads(sandbox.git("show", f"{ids.bare(record)}:event.json"))


def rows_under(heading):
    section = re.search(rf"^#+ {heading}\n(.*?)(?=^#|\Z)", PAGE.read_text(), re.MULTILINE | re.DOTALL)[1]
    return [line for line in section.splitlines() if line.startswith("| ")][1:]


@pytest.fixture(scope="module")
def exposed(tmp_path_factory):
    """A call that names its exposure, and one that only follows a retrieval of the same file."""
    sandbox = Sandbox.create(tmp_path_factory.mktemp("exposed"))
    commit(sandbox, {"auth.py": "def refresh(token): ...\n"})
    sandbox.exposure = sandbox.json("context", "for", "--task", "refresh", "--session", "s")["exposure"]
    documents = {"gen_ai.retrieval.documents": '[{"id": "auth.py"}]', "gitplus.exposure": sandbox.exposure}
    ingest(
        sandbox,
        retrieval := otlp.span("search", {"gen_ai.operation.name": "retrieval"} | documents),
        otlp.chat(7001, told={"gitplus.exposure": sandbox.exposure}),
        otlp.chat(7002, parent=retrieval),
    )
    return sandbox


def test_the_page_names_a_test_for_each_must_and_each_criterion():
    musts, criteria = rows_under("Its MUSTs"), rows_under("Its acceptance criteria")
    assert [row.split()[1] for row in criteria] == list(map(str, range(1, 17)))
    assert len(musts) == 20
    assert [row for row in musts + criteria if "`test_" not in row] == []


def test_the_page_has_as_many_musts_as_the_specification(shared):
    assert len(rows_under("Its MUSTs")) == (shared / "specs/git-native-telemetry.txt").read_text().count("MUST")


def test_what_stands_on_a_trace_grants_nothing_and_satisfies_no_policy(ann, team):  # noqa: F811
    """The founder signs it all, so only its place is against it."""
    stranger = team.clone("stranger")
    commit(ann, {}, "Change\n\nSession: s")
    made = ann.git("rev-parse", "HEAD")
    produced = SessionProduced(commits=[made], refs=[], pulls=[])
    rules = {"required_checks": [], "require_resolved_threads": False, "require_pull_request": False}
    lax = Policy(protected=[], required_approvals=0, require_provenance=False, **rules)

    def violations():
        return list(policy.Rules(ann.store.records).violations(policy.commits_in(ann.store.records, ["HEAD"])))

    with ann.writer() as writer:
        policy.set_provenance(writer, True)
        grant = members.grant(writer.membership(), stranger.key.with_suffix(".pub").read_text(), [], None, None)
        writer.append({REF: [grant, lax, produced]})
        assert not ann.store.records.ask("rev-parse", "--verify", ids.SESSION_REFS + "s")
        assert stranger.fingerprint not in ann.gitplus("hub", "members").stdout
        assert policy.Rules(ann.store.records).policy().require_provenance
        assert len(violations()) == 1
        writer.append({ids.SESSION_REFS + "s": [produced]})
    assert violations() == []


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_records_name_one_another_by_whole_qualified_ids(tmp_path, algorithm):
    sandbox = Sandbox.create(tmp_path, f"--object-format={algorithm}")
    commit(sandbox, {"a.py": "a"})
    exposure = sandbox.json("context", "for", "--task", "a", "--session", "s")["exposure"]
    [call] = sandbox.record({"type": "invocation-telemetry", "exposure": ids.bare(exposure)[:10]})
    [tool] = sandbox.record({"type": "tool-operation", "tool": {"name": "edit"}, "invocation": REF})
    tree = ids.qualify(sandbox.git("rev-parse", "HEAD^{tree}"))
    [move] = sandbox.record({"type": "workspace-transition", "beforeTree": tree, "afterTree": tree, "operation": REF})
    chain = [f"{algorithm}:{oid}" for oid in sandbox.git("rev-list", "--reverse", REF).split()]
    assert chain == [exposure, call, tool, move]
    for earlier, later, field in zip(chain, chain[1:], ("exposure", "invocation", "operation"), strict=False):
        assert (stored(sandbox, later)[field], stored(sandbox, later)["parents"]) == (earlier, [earlier])
    ingest(sandbox, otlp.chat(told={"gitplus.exposure": ids.bare(exposure)}))
    assert sandbox.git("log", "--format=", "--patch", f"{ids.bare(move)}..{REF}").count('+  "exposure": "') == 0


def test_an_invocation_is_known_by_its_record_and_never_by_the_ids_of_its_telemetry(sandbox):
    span = otlp.chat(told={"gen_ai.response.id": "chatcmpl-1", "gen_ai.conversation.id": "talk"})
    ingest(sandbox, span)
    [invocation] = sandbox.audit()["invocations"]
    assert stored(sandbox, invocation["id"])["capture"]["spanId"] == span["spanId"]
    assert [row["id"] for row in sandbox.audit(invocation["id"])["invocations"]] == [invocation["id"]]
    for correlation in (span["traceId"], span["spanId"], "chatcmpl-1", "talk"):
        sandbox.gitplus("session", "show", correlation, status=2)


def test_a_conversation_id_and_baggage_choose_no_session_signer_or_pack(sandbox):
    commit(sandbox, {"a.py": "a"})
    exposure = sandbox.json("context", "for", "--task", "a", "--session", "other")["exposure"]
    own = stored(sandbox, exposure)
    carried = {"gitplus.session": "other", "gitplus.exposure": exposure, "repo": "CANARY", "capabilities": "CANARY"}
    told = {"gen_ai.conversation.id": "other"} | {f"baggage.{name}": value for name, value in carried.items()}
    header = {"baggage": ",".join(f"{name}={value}" for name, value in carried.items())}
    before = sandbox.git("for-each-ref")
    with otlp.Server(sandbox) as server:
        assert server.post(otlp.traces(otlp.chat(told=told | header)), headers=header)[0] == 200
    added = set(sandbox.git("for-each-ref").splitlines()) - set(before.splitlines())
    [name] = {ids.name_of(line) for line in added}
    [invocation] = sandbox.audit(name)["invocations"]
    assert name.startswith("test-agent-")
    assert (invocation["runtime"]["conversation"], invocation["context"]) == ({"externalId": "other"}, {})
    assert (stored(sandbox, invocation["id"])["repo"], invocation["trust"]) == (own["repo"], "verified")
    assert not sandbox.holds("CANARY")


def test_retries_inside_a_span_are_one_invocation():
    call = otlp.chat(told={"http.request.resend_count": 2}, took=90)
    request = {"http.request.method": "POST", "url.full": "https://example.com/v1/chat/completions"}
    tries = [
        otlp.span("POST", request | {"http.response.status_code": status}, parent=call, kind=3)
        for status in (429, 500, 200)
    ]
    invocation = only(otlp.traces(*tries, call))
    assert (invocation["runtime"]["usage"]["inputTokens"], len(invocation["runtime"]["attempts"])) == (100, 3)


def test_no_attempt_is_inferred_from_a_long_wait_a_gap_or_a_missing_answer(sandbox):
    failed = otlp.chat(None, None, {"error.type": "timeout"}, at=0, took=600, status={"code": 2})
    ingest(sandbox, failed, otlp.chat(None, None, at=601), otlp.chat(at=5000))
    assert ["attempts" in row["runtime"] for row in sandbox.audit()["invocations"]] == [False] * 3
    assert "Attempts" not in sandbox.gitplus("session", "show", "--audit").stdout


@pytest.mark.parametrize(
    ("finish", "code", "error", "outcome"),
    [
        ("length", 1, None, {"status": "ok"}),
        ("error", 0, None, {"status": "unset"}),
        ("stop", 2, "timeout", {"status": "error", "errorType": "timeout"}),
        ("stop", 2, None, {"status": "error"}),
        ("content_filter", 1, "refusal", {"status": "ok", "errorType": "refusal"}),
    ],
)
def test_finish_reason_status_and_error_class_vary_apart(finish, code, error, outcome):
    told = {"gen_ai.response.finish_reasons": [finish], "error.type": error}
    runtime = only(otlp.traces(otlp.chat(told=told, status={"code": code})))["runtime"]
    assert (runtime["response"], runtime["outcome"]) == ({"finishReasons": [finish]}, outcome)


@pytest.mark.parametrize(("asked", "answered"), [("a", "b"), ("a", None), (None, "b")])
def test_neither_model_is_copied_from_the_other(asked, answered):
    told = {"gen_ai.request.model": asked, "gen_ai.response.model": answered}
    model = only(otlp.traces(otlp.chat(told=told)))["runtime"]["model"]
    assert (model.get("requested"), model.get("response")) == (asked, answered)


def test_each_value_is_shown_with_its_class_and_input_is_never_the_render(sandbox):
    told = {"gitplus.context.effective_input_limit_tokens": 1000, "gitplus.context.render_bytes": 77}
    ingest(sandbox, otlp.chat(555, told=told), otlp.chat(666, told={"gitplus.usage.estimator": "guess"}))
    first, second = sandbox.audit()["invocations"]
    assert first["evidence"] == {
        **dict.fromkeys(["model", "usage", "outcome", "timing"], "reported"),
        **dict.fromkeys(["cost", "inputPressure"], "derived"),
        "renderBytes": "observed",
    }
    assert (first["runtime"]["usage"]["source"], second["evidence"]["usage"]) == ("provider", "derived")
    assert (555 in first["context"].values(), second["context"]) == (False, {})
    shown = sandbox.gitplus("session", "show", "--audit").stdout.partition("Invocation sha1:")[2]
    classes = re.findall(r"^\W+(render|pressure|usage|cost|latency) .*\((.+)\)$", shown, re.MULTILINE)
    runtime = [("cost", "derived"), ("latency", "reported")]
    assert classes == [
        *[("render", "observed"), ("pressure", "derived"), ("usage", "reported"), *runtime],
        *[("usage", "estimated by guess"), *runtime],
    ]
    assert re.findall(r"render +(.*)", shown) == ["77 bytes (observed)"]


def test_a_hook_does_not_make_the_providers_usage_observed(sandbox):
    usage, timing = {"source": "provider", "inputTokens": 1}, {"startUnixNano": 1, "endUnixNano": 2}
    sandbox.record({"type": "invocation-telemetry", "capture": {"transport": "hook"}, "usage": usage, "timing": timing})
    assert sandbox.audit()["invocations"][0]["evidence"] == {"usage": "reported", "timing": "observed"}


def test_only_an_exposure_says_what_a_call_was_shown(exposed):
    audit = exposed.audit()
    named, retrieved = audit["invocations"]
    assert (named["context"]["exposure"], named["context"]["files"]) == (exposed.exposure, 1)
    assert retrieved["context"] == {}
    report = exposed.json("context", "audit")
    assert [found["invocation"] for found in report["exposures"]] == [named["records"][-1]]
    assert report["callsWithoutExposure"] == 1
    assert "not evidence of exposure" in exposed.gitplus("session", "show", "--audit").stdout
    alone = projected(otlp.traces(otlp.span("search", {"gen_ai.operation.name": "retrieval"})))
    assert alone["invocations"] == []


def test_an_exposure_and_its_call_are_two_records_and_one_invocation(exposed):
    named, _ = exposed.audit()["invocations"]
    assert [stored(exposed, record)["type"] for record in named["records"]] == [
        "context-exposure",
        "invocation-telemetry",
    ]
    for record in named["records"]:
        shown = exposed.gitplus("session", "show", record).stdout
        assert (shown.count("Invocation sha1:"), "Context" in shown, "7,001 input" in shown) == (1, True, True)
    with serving(exposed) as served:
        rows = served.get("sessions/s/rows")["rows"]
    assert [row["id"] for row in rows if row["id"] in named["records"]] == [named["id"]]


def test_concurrent_writers_keep_their_lanes_and_their_order_against_the_clocks(sandbox):
    def calls(*seconds):
        return [InvocationTelemetry(model=Model(requested=f"m{s}"), timing=Timing(s * 10**9)) for s in seconds]

    with sandbox.writer(lasting=True) as one, sandbox.writer(lasting=True) as other:
        tips = [one.seal({REF: (calls(9, 3), [])})[REF][-1], other.seal({REF: (calls(8, 2), [])})[REF][-1]]
        sandbox.git("update-ref", REF, one.seal({REF: ([Join()], tips)})[REF][0])
    lanes, columns = {}, {}
    for row in sandbox.audit()["invocations"]:
        lanes.setdefault(row["lane"], []).append(row["runtime"]["model"]["requested"])
    with serving(sandbox) as served:
        for row in served.get("sessions/s/rows")["rows"]:
            columns.setdefault(row["lane"], []).append(row["model"])
    assert sorted(lanes.values()) == sorted(columns.values()) == [["m8", "m2"], ["m9", "m3"]]
    assert stored(sandbox, REF)["parents"] == list(map(ids.qualify, tips))
    shown = sandbox.gitplus("session", "show", "--audit").stdout
    drawn = re.findall(r"Invocation sha1:\w+ · (.+)$", shown, re.MULTILINE)
    assert sorted(drawn) == sorted([*lanes] * 2)


def test_the_audit_is_whole_though_the_backend_samples_and_is_then_gone(sandbox):
    sampled = {"OTEL_TRACES_SAMPLER": "traceidratio", "OTEL_TRACES_SAMPLER_ARG": "0.5"}
    with over_http() as backend:
        env = sampled | {"OTEL_EXPORTER_OTLP_ENDPOINT": backend.url}
        sandbox.gitplus("run", "--", sys.executable, "-c", AGENT, env=env)
        assert 0 < len(backend.spans) < 60
    sandbox.git("clone", "-q", "--mirror", ".", "../copy.git")
    audit = Sandbox(sandbox.home / "nobody", sandbox.home / "copy.git").audit()
    assert sorted(row["runtime"]["usage"]["inputTokens"] for row in audit["invocations"]) == list(range(1, 61))
    assert audit["coverage"] == "complete"


def test_a_grant_that_comes_after_a_tombstone_makes_it_count(ann, bob):  # noqa: F811
    """No record ref moves, so a cache that held the judgement would miss it."""
    record = ann.note("a mistake")
    ann.sync(), bob.sync()
    with bob.writer() as writer:
        writer.append({ids.SESSION_REFS + "s": [Redacted(target="", target_commit=ids.qualify(record), reason="r")]})
    bob.sync(), ann.sync()
    assert removed(ann.store).records == {}
    ann.grant(bob, "hub.session", "hub.redact", earlier=True)
    assert removed(ann.store).records == {record: "redacted"}
