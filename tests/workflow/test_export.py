"""Sections 6 and 14 to 16: the exporter, the mirror, custom spans and what never leaves."""

import json
import shutil
import sys
import time
from base64 import urlsafe_b64decode
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from gitplus.otlp.destination import Destination
from gitplus.workflow.runtime import mirror, payload
from gitplus.workflow.runtime.delivery import deliver
from gitplus.workflow.runtime.redaction import Redactor
from gitplus.workflow.runtime.runner import Runner
from tests.support import otlp
from tests.workflow.support import SECRET, Job, decoded, endpoints, in_file, named

AUTH = f"Authorization=Bearer {SECRET}"


def send(*urls, seconds=30):
    runner, spans = Runner({}), payload.decode(json.dumps(otlp.traces(otlp.span(), otlp.span())))
    work = {place: (Destination(url, headers={"authorization": SECRET}), [spans]) for place, url in enumerate(urls, 1)}
    deliver(runner, work, seconds)
    return {told["endpoint"]: told["message"] for told in runner.diagnostics}


def test_t_ot_004_every_endpoint_gets_json_while_one_is_down(sandbox, backend, second, down):
    job = Job(sandbox, trusted=endpoints(down, (backend.url, AUTH), f"{second.url}/v1/traces")).setup().conclude()
    for inbox in (backend, second):
        assert named(decoded(inbox.requests)).keys() == named(in_file(job.mirror)).keys() == job.spans.keys()
        assert {(sent.path, sent.headers["content-type"]) for sent in inbox.deliveries} == {
            ("/v1/traces", "application/json")
        }
    assert [inbox.deliveries[0].headers.get("authorization") for inbox in (backend, second)] == [
        f"Bearer {SECRET}",
        None,
    ]
    assert [told["complete"] for told in job.manifest["endpoints"]] == [False, True, True]
    assert "::warning title=gh_aw.export.failure::" in job.log
    assert "endpoint 1" in job.spans["gh-aw.agent.conclusion"].told["gh-aw.otlp.export_error_details"]


def test_t_ot_006_the_mirror_is_raw_private_json_lines(sandbox):
    job = Job(sandbox).setup().conclude()
    assert str(Runner({}).mirror) == "/tmp/gh-aw/otel.jsonl"
    assert [list(json.loads(line)) for line in job.mirror.read_text().splitlines()] == [["resourceSpans"]] * 2
    assert [path.stat().st_mode & 0o777 for path in (job.folder, job.mirror)] == [0o700, 0o600]
    assert job.manifest["files"]["otel.jsonl"] == {"lines": 2, "bytes": job.mirror.stat().st_size}


def test_t_ot_007_headers_are_masked_and_in_no_record(sandbox, backend):
    job = Job(sandbox, trusted=endpoints((backend.url, "x-version=1,Authorization=Bearer abcdef"))).setup()
    assert job.log.splitlines() == ["::add-mask::Bearer abcdef", "::add-mask::abcdef"]
    job.run("git+", "workflow", "span", "leak", "-a", "note=saw abcdef", "-a", "count=1", "--error", "abcdef")
    job.conclude()
    written = b"".join(path.read_bytes() for path in job.artifact.iterdir())
    assert b"abcdef" not in written + b"".join(request.body for request in backend.requests)
    assert job.spans["leak.run"].told == {"error.type": "_OTHER", "note": "saw [REDACTED]", "count": "1"}


@pytest.mark.parametrize(
    ("policy", "headers", "status", "said"),
    [
        ("", "Authorization=Bearer ", 78, "::error"),
        ("block", "", 78, "counts as error"),
        ("warn", "", 0, "::warning"),
        ("ignore", "", 0, "no headers"),
        ("ignore", None, 0, "no headers"),
        ("error", f"Authorization: Bearer {SECRET}", 0, "colon"),
    ],
)
def test_nothing_is_sent_without_its_headers(sandbox, backend, policy, headers, status, said):
    entry = backend.url if headers is None else (backend.url, headers)
    job = Job(sandbox, trusted=endpoints(entry), GH_AW_OTLP_IF_MISSING=policy, OTEL_EXPORTER_OTLP_ENDPOINT=backend.url)
    job.setup(status).conclude()
    assert (backend.deliveries, job.env["OTEL_EXPORTER_OTLP_ENDPOINT"], len(job.spans)) == ([], "", 2)
    assert said in job.log


def test_an_unset_default_is_silent(sandbox):
    assert Job(sandbox, trusted=endpoints(("", "")), GH_AW_OTLP_IF_MISSING="ignore").setup().conclude().log == ""


def test_an_unset_default_leaves_the_users_own_endpoint_variable(sandbox, down):
    job = Job(sandbox, trusted=endpoints(("", "")), GH_AW_OTLP_IF_MISSING="ignore", OTEL_EXPORTER_OTLP_ENDPOINT=down)
    assert job.setup().env["OTEL_EXPORTER_OTLP_ENDPOINT"] == down


def test_retry_is_bounded_and_only_for_passing_faults(backend):
    backend.refusals = [503, 429]
    assert (send(backend.url), len(backend.deliveries)) == ({}, 1)
    for status, attempts in ((503, 4), (401, 1), (307, 1), (302, 1)):
        backend.refusals = [status] * 9
        assert f"HTTP {status}" in send(backend.url)[1]
        assert 9 - len(backend.refusals) == attempts


@pytest.mark.parametrize("asked", ["3600", formatdate(time.time() + 86400, usegmt=True)], ids=["seconds", "date"])
def test_retry_after_past_the_deadline_ends_the_attempts(scripted, asked):
    seen = []
    assert "HTTP 429" in send(scripted(lambda *told: seen.append(told) or (429, {"Retry-After": asked}, {})))[1]
    assert len(seen) == 1


def test_a_redirect_is_not_followed(scripted):
    seen = []
    target = scripted(lambda *told: seen.append(told) or (200, {}, {}))
    assert "HTTP 302" in send(scripted(lambda *_: (302, {"Location": target}, {})))[1]
    assert seen == []


def test_partial_success_is_reported_without_the_servers_words(scripted):
    reply = {"partialSuccess": {"rejectedSpans": "1", "errorMessage": SECRET}}
    assert send(scripted(lambda *_: (200, {}, reply))) == {
        1: "1 of 2 spans did not reach endpoint 1 (it rejected them)"
    }


def test_the_flush_is_bounded(backend):
    backend.open.clear()
    assert "2 of 2 spans did not reach" in send(backend.url, seconds=0.2)[1]


def test_a_mirror_that_cannot_be_written_stops_nothing(sandbox, backend):
    job, target = Job(sandbox, trusted=endpoints(backend.url)), sandbox.home / "target"
    job.folder.mkdir()
    job.mirror.symlink_to(target)
    job.setup().conclude()
    assert (len(decoded(backend.requests)), target.exists()) == (2, False)
    assert "gh_aw.mirror.write_failure" in job.events


def test_the_mirror_is_bounded_and_safe_for_concurrent_writers(tmp_path, monkeypatch):
    monkeypatch.setattr(mirror, "MAX_BYTES", 1_000_000)
    path, lines = tmp_path / "m", [f"{number:04}".encode() * 2000 for number in range(200)]
    path.write_bytes(b"torn")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda line: mirror.append(path, line, rotate=True), lines))
    assert sorted([*mirror.lines(tmp_path / "m.1"), *mirror.lines(path)]) == [*lines, b"torn"]
    with pytest.raises(OSError, match="full"):
        mirror.append(path, b"x" * 900_000)


def test_limits_and_privacy_defaults():
    told = {
        "gen_ai.input.messages": "CANARY",
        "http.request.header.x": "CANARY",
        "api_key": "CANARY",
        "long": "x" * 5000,
    }
    told |= {f"n{number}": number for number in range(200)}
    links = [{"traceId": otlp.TRACE, "spanId": "1" * 16}] * 40
    span = otlp.span(told=told, took=-1, events=[otlp.event("e", {"password": "CANARY"})] * 40, links=links)
    filtered = Redactor().payload(Redactor().payload(payload.decode(json.dumps(otlp.traces(span)))))
    ((_, _, span),) = filtered.walk()
    assert b"CANARY" not in payload.encode(filtered)
    assert (len(span.attributes), len(span.told["long"]), span.told["gitplus.truncated_values"]) == (128, 1024, 1)
    assert (span.dropped_attributes_count, span.dropped_events_count, span.dropped_links_count) == (75, 8, 8)
    assert span.end_time_unix_nano == span.start_time_unix_nano


def test_a_value_cannot_add_a_resource_key(sandbox):
    job = Job(sandbox, OTEL_RESOURCE_ATTRIBUTES="branch=a,added=1", GITPLUS_RESOURCE_0="branch=a,added=1").setup()
    (span,) = in_file(job.mirror)
    assert (span.resource["branch"], "added" in span.resource) == ("a,added=1", False)


def test_custom_spans_from_the_shell_and_python(sandbox, backend):
    job = Job(sandbox, trusted=endpoints((backend.url, AUTH))).setup()
    job.run("git+", "workflow", "span", "tests", "-a", "n:=3", "--", "sh", "-c", "exit 4", status=4)
    calls = "from gitplus.workflow import log_span as s; s('py', {'my.token': 'x'}); s(None); s('late', start_ms='x')"
    job.run(sys.executable, "-c", calls)
    spans = named(decoded(job.conclude() and backend.requests))
    assert spans["tests.run"].told == {"error.type": "nonzero_exit", "n": 3, "process.exit.code": 4}
    assert (spans["py.run"].told, spans["py.run"].parent) == ({"my.token": "[REDACTED]"}, spans["gh-aw.agent.setup"].id)
    assert len(spans) == 4


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_custom_spans_from_javascript(sandbox, backend, second):
    job = Job(sandbox, trusted=endpoints((backend.url, AUTH)), OTEL_EXPORTER_OTLP_ENDPOINT=backend.url).setup()
    script = """
        const at = process.env.RUNNER_TEMP + "/gh-aw/actions/", s = require(at + "send_otlp_span.cjs");
        require(at + "otlp.cjs").logSpan("js", {"js.ratio": 0.5}, {isError: true, errorMessage: "no"});
        require(at + "otlp.cjs").logSpan("aside", {}, {endpoint: process.argv[1]});
        const built = s.buildOTLPPayload({traceId: process.env.GITHUB_AW_OTEL_TRACE_ID, spanId: s.generateSpanId(),
          spanName: "raw", startMs: Date.now(), endMs: Date.now(), attributes: [s.buildAttr("secret", "x")]});
        s.appendToOTLPJSONL(built);
        s.sendOTLPToAllEndpoints(s.parseOTLPEndpoints(), built, {skipJSONL: true});
    """
    job.run("node", "-e", script, second.url)
    spans = named(decoded(job.conclude() and backend.requests))
    assert (spans["js.run"].told["js.ratio"], spans["js.run"].raw.status.message, spans["raw"].told) == (
        0.5,
        "no",
        {"secret": "[REDACTED]"},
    )
    assert named(in_file(job.mirror)).keys() == job.spans.keys() == {*spans, "aside.run"}
    assert ([span.name for span in second.spans], second.deliveries[0].headers.get("authorization")) == (
        ["aside.run"],
        None,
    )


@pytest.mark.parametrize("kind", ["app", "oidc"])
def test_github_app_mints_a_bearer_for_entries_without_one(sandbox, backend, second, scripted, kind):
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )

    def github(path, headers, body):
        bearer = headers["authorization"].removeprefix("Bearer ")
        if kind == "app":
            signed, _, signature = bearer.rpartition(".")
            key.public_key().verify(
                urlsafe_b64decode(signature + "=="), signed.encode(), padding.PKCS1v15(), hashes.SHA256()
            )
        replies = {
            "/repos/example/demo/installation": {"id": 7},
            "/app/installations/7/access_tokens": {"token": "minted-token"},
            "/oidc?v=1&audience=a%2Fb": {"value": "minted-token"} if bearer == "ask" else {},
        }
        return 200, {}, replies[path]

    api = scripted(github)
    minting = {
        "app": {"GITPLUS_OTLP_APP_ID": "1", "GITPLUS_OTLP_APP_KEY": pem.decode(), "GITHUB_API_URL": api},
        "oidc": {
            "GITPLUS_OTLP_OIDC": "true",
            "GITPLUS_OTLP_AUDIENCE": "a/b",
            "ACTIONS_ID_TOKEN_REQUEST_URL": f"{api}/oidc?v=1",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "ask",
        },
    }
    job = Job(sandbox, trusted=endpoints(backend.url, (second.url, AUTH)) | minting[kind]).setup()
    assert [inbox.deliveries[0].headers["authorization"] for inbox in (backend, second)] == [
        "Bearer minted-token",
        f"Bearer {SECRET}",
    ]
    assert "::add-mask::minted-token" in job.log
    assert not any(b"minted-token" in path.read_bytes() for path in sandbox.home.rglob("*") if path.is_file())
