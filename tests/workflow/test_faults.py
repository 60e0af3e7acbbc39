"""A broken disk, endpoint or receiver fails no job and blocks no MCP client, and each loss is said."""

import json
import os
import signal
import subprocess
import sys

import pytest

from gitplus.errors import GitPlusError
from gitplus.workflow import fetch, github
from gitplus.workflow.outlet import Quiet
from gitplus.workflow.runtime import tokens
from gitplus.workflow.runtime.delivery import Sender, dispatch
from gitplus.workflow.runtime.endpoints import destination
from gitplus.workflow.runtime.runner import Runner
from tests.support import otlp
from tests.workflow.extended import ALL, spans_at
from tests.workflow.gateway.support import PLAIN_SERVER, call
from tests.workflow.servers import trickling
from tests.workflow.support import Job, endpoints, in_file, markdown

STEP = ("git+", "workflow", "job")


def with_room(blocks):
    """Before a command: its files stop at this size, as on a full disk. Python must not cache half a module."""
    return "sh", "-c", f'ulimit -f {blocks}; PYTHONDONTWRITEBYTECODE=1 exec "$@"', "sh"


@pytest.mark.parametrize("level", [{}, ALL])
def test_a_disk_that_fills_after_setup(sandbox, backend, level):
    job = Job(sandbox, trusted=endpoints(backend.url), **level).setup()
    ran = job.run(*with_room(0), *STEP, "agent", "--", "sh", "-c", "echo worked; exit 3", status=3)
    assert "worked" in ran.stdout
    assert "The agent is not traced" in ran.stderr
    assert "Spans were lost" in job.run(*with_room(0), "git+", "workflow", "span", "a", "--", "true").stderr
    assert "The artifact was not written" in job.run(*with_room(0), *STEP, "conclude", env=job.trusted).stderr
    assert {"gh-aw.agent.setup", "gh-aw.agent.conclusion"} <= {span.name for span in spans_at(backend)}
    assert not list(job.temp.rglob(".*"))


def test_a_line_that_only_half_fits_is_said_to_be_lost_and_leaves_no_trace(sandbox):
    job = Job(sandbox).setup()
    long = [f"-ak{number}={'v' * 1000}" for number in range(8)]
    assert "Spans were lost" in job.run(*with_room(4), "git+", "workflow", "span", "long", *long).stderr
    job.run("git+", "workflow", "span", "short")
    assert [span.name for span in in_file(job.mirror)] == ["gh-aw.agent.setup", "short.run"]
    assert job.conclude().events == []


def test_a_job_with_no_folder_to_write_to(sandbox, backend):
    (blocked := sandbox.home / "file").touch()
    places = dict.fromkeys(("RUNNER_TEMP", "GITPLUS_WORKFLOW_DIR", "TMPDIR"), f"{blocked}/folder")
    job = Job(sandbox, trusted=endpoints(backend.url), **places).setup()
    assert "The agent is not traced: Not a directory" in job.run(*STEP, "agent", "--", "true").stderr
    assert (
        "Spans were lost"
        in job.run("git+", "workflow", "span", "a", env={"OTEL_EXPORTER_OTLP_ENDPOINT": backend.url}).stderr
    )
    assert "The job's state is gone" in job.conclude().log
    setup, conclusion = spans_at(backend)
    assert 0 <= setup.raw.end_time_unix_nano - conclusion.raw.start_time_unix_nano < 10**6


def test_the_gateway_needs_no_disk(sandbox, backend):
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": backend.url, "GITPLUS_WORKFLOW_DIR": str(sandbox.home)}
    done = sandbox.run(*with_room(0), "git+", "mcp", *PLAIN_SERVER, stdin=call(1), env=env)
    assert "result" in json.loads(done.stdout)
    assert "otel.jsonl was not written" in done.stderr
    assert len(backend.spans) == 3


def test_compile_on_a_full_disk_leaves_the_folder_as_it_was(sandbox):
    path = markdown(sandbox.repo)
    assert "demo.lock.yml was not written" in sandbox.run(*with_room(1), "git+", "workflow", "compile", status=1).stderr
    assert list(path.parent.iterdir()) == [path]


def test_a_pattern_that_is_not_valid_stops_no_step_and_allows_no_content(capsys):
    runner = Runner({"GITPLUS_REDACT": "a(b", "GH_AW_OTEL_CAPTURE_CONTENT": "full", "GITPLUS_ALLOW_CONTENT": "true"})
    assert (runner.capture, runner.redactor.text("a(b")) == ("metadata", "[redacted]")
    assert "no regular expression" in capsys.readouterr().err


def test_an_agents_step_that_is_killed_with_its_receiver(sandbox):
    job = Job(sandbox).setup()
    job.run(*STEP, "agent", "--", "sh", "-c", "kill -KILL $PPID", status=-signal.SIGKILL)
    assert "usage of 1 killed agent run were lost" in job.conclude("failure").log
    assert not any("usage" in key for key in job.spans["gh-aw.agent.agent"].told)


def test_the_gateway_outlives_its_receiver(sandbox):
    with otlp.Server(sandbox) as receiver:
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url}
        with sandbox.start("git+", "mcp", *PLAIN_SERVER, env=env, stdin=subprocess.PIPE) as gateway:
            os.kill(receiver.process.pid, signal.SIGKILL)
            answers, said = gateway.communicate(call(1) + call(2), timeout=60)
    assert (gateway.returncode, answers.count('"result"')) == (0, 2)
    assert "did not reach endpoint 1" in said


def test_an_endpoint_that_trickles_holds_few_threads_and_every_loss_is_counted(capsys):
    knocks, runner = [], Quiet({})
    with trickling(knocks) as url:
        sender = Sender(destination(url, {}))
        sent = [dispatch(runner, "traces", {1: (sender, [(b"{}", 3)])}, 0.06)[1] for _ in range(12)]
    runner.sum_up()
    assert not any(delivery.answered for delivery in sent)
    assert len(knocks) <= 8
    assert "7 more times, and 21 more items did not arrive" in capsys.readouterr().err


def test_github_may_not_answer_for_ever(monkeypatch, scripted):
    monkeypatch.setattr(tokens, "_SECONDS", 0.1)
    monkeypatch.setattr(github, "_SECONDS", 0.1)
    with trickling() as url:
        with pytest.raises(GitPlusError, match="no answer"):
            tokens.mint(Runner({"ACTIONS_ID_TOKEN_REQUEST_URL": url, "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "made-up"}))
        with pytest.raises(github.Unanswered, match="ReadTimeout"):
            github.GitHub({"GITHUB_API_URL": url}, 0, print, lambda _: None).one("a")
    monkeypatch.undo()
    monkeypatch.setattr(fetch, "MAX_REPLY_BYTES", 10)
    with pytest.raises(github.Unanswered, match="ReadError"):
        github.GitHub(
            {"GITHUB_API_URL": scripted(lambda *_: (200, {}, {"a": "b" * 10}))}, 0, print, lambda _: None
        ).one("a")


def test_the_gateway_ends_with_its_client_though_the_server_hangs(sandbox):
    impatient = "from gitplus.workflow.gateway import bridge; bridge.LINGER_SECONDS = 0.1; import gitplus.__main__"
    with trickling() as url:
        said = sandbox.run(sys.executable, "-c", impatient, "mcp", "--url", url, stdin='{"method": "a"}\n').stderr
    assert "had not answered everything" in said
