"""The Python API, in real programs with the real SDK."""

import sys

import pytest

import gitplus

PROGRAM = """
import os, gitplus
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(gitplus.LedgerExporter({options})))
def call():
    provider.get_tracer("app").start_span("chat", attributes={{
        "gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o", "gen_ai.input.messages": "CANARY",
        "gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 10}}).end()
{body}
"""
FORKS = """
call(); provider.force_flush()
for _ in range(3):
    if not os.fork():
        call(); provider.force_flush(); os._exit(0)
for _ in range(3):
    os.wait()
call()
"""
ALSO_OTLP = """
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
"""


def python(body, options=""):
    return sys.executable, "-c", PROGRAM.format(body=body, options=options)


@pytest.mark.parametrize(("options", "coverage"), [("", "unknown"), ("unsampled=True", "complete")])
def test_spans_are_recorded_and_read_back(sandbox, options, coverage):
    assert sandbox.run(*python("call(); call()", options)).stderr == ""
    session = gitplus.read_session(repo=sandbox.repo)
    assert (session.coverage, session.problems, session.usage.input_tokens) == (coverage, (), 200)
    call = session.invocations[0]
    assert (call.capture.stage, call.model.requested, call.cost.usd) == ("embedded", "gpt-4o", 0.00035)
    assert [one.id for one in gitplus.sessions(sandbox.repo)] == [session.id]
    assert gitplus.usage("model", "1h", sandbox.repo).rows["gpt-4o"].invocations == 2
    assert not sandbox.holds("CANARY")


def test_forked_workers_write_into_the_one_session(sandbox):
    sandbox.run(*python(FORKS))
    session = gitplus.read_session(repo=sandbox.repo)
    assert (len(session.invocations), session.problems) == (5, ())
    sandbox.fsck()


@pytest.mark.parametrize("before", ["", ALSO_OTLP], ids=["alone", "beside OTLP"])
def test_under_run_a_call_is_in_the_runs_session_once(sandbox, before):
    sandbox.gitplus("run", "--", *python(before + "call(); call()"))
    [session] = gitplus.sessions(sandbox.repo)
    assert (session.usage.invocations, session.coverage) == (2, "complete")


def test_a_failure_is_said_once_and_never_raised(sandbox):
    done = sandbox.run(*python("call(); provider.force_flush(); call()", "'absent'"))
    assert done.stderr.count("not all was recorded: No Git repository") == 1


def test_the_reader_says_what_is_wrong(sandbox):
    with pytest.raises(gitplus.GitPlusError, match="No session"):
        gitplus.read_session(repo=sandbox.repo)
    with pytest.raises(gitplus.GitPlusError, match="cannot be summed"):
        gitplus.usage("colour", repo=sandbox.repo)


def test_importing_the_package_loads_nothing_else(sandbox):
    code = "import sys; had = set(sys.modules); import gitplus; print(*set(sys.modules) - had)"
    assert sandbox.run(sys.executable, "-c", code).stdout == "gitplus\n"


def test_recording_loads_no_reader(sandbox):
    code = "import sys; from gitplus import LedgerExporter; print(*sys.modules)"
    assert {"gitplus.audit.index", "gitplus.capture.run"}.isdisjoint(
        sandbox.run(sys.executable, "-c", code).stdout.split()
    )
