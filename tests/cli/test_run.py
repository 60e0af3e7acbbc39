"""`run` is invisible to its child."""

import json
import os
import pty
import signal
import sys

import pytest

from tests.support import otlp
from tests.support.projected import token_pairs

# Writes its request and exits, without waiting for the answer.
HASTY_SENDER = """
import os, socket, sys, urllib.parse
url = urllib.parse.urlsplit(os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"])
header = urllib.parse.unquote(os.environ["OTEL_EXPORTER_OTLP_HEADERS"]).replace("=", ": ", 1)
body = sys.stdin.read()
head = f"POST /v1/traces HTTP/1.1\\r\\n{header}\\r\\nContent-Type: application/json\\r\\nContent-Length: {len(body)}"
socket.create_connection((url.hostname, url.port)).sendall(f"{head}\\r\\n\\r\\n{body}".encode())
os._exit(int(sys.argv[1]))
"""
COUNTS_INTERRUPTS = """
import os, signal, sys, time
count = []
signal.signal(signal.SIGINT, lambda *_: count.append(1))
print("ready", all(map(os.isatty, range(3))), flush=True)
while not count:
    time.sleep(0.01)
print("got", sys.stdin.readline().strip(), len(count), flush=True)
"""


def send(sandbox, request, *options, status=0):
    command = ("run", *options, "--", sys.executable, "-c", HASTY_SENDER, status)
    return sandbox.gitplus(*command, stdin=json.dumps(request), status=status)


def test_streams_arguments_and_status_pass_through(sandbox):
    script = 'cat; echo "$1" >&2; exit 7'
    done = sandbox.gitplus("run", "sh", "-c", script, "sh", "--session", stdin="in", status=7)
    assert done.stdout == "in"
    assert "--session" in done.stderr.splitlines()


def test_the_last_request_is_drained_and_summed_up_in_one_line(sandbox):
    summary = send(sandbox, otlp.traces(otlp.chat(1200, 34), otlp.chat(1, 1))).stderr.splitlines()[-1]
    audit = sandbox.audit()
    assert (token_pairs(audit), audit["coverage"], audit["branch"]) == (
        [(1, 1), (1200, 34)],
        "complete",
        "refs/heads/main",
    )
    assert "2 Invocations · 1,201 in, 35 out" in summary
    assert audit["session"].startswith(summary.split()[-1])


def test_a_named_session_goes_on_and_each_run_is_a_lane(sandbox):
    for tokens in (1, 2):
        send(sandbox, otlp.traces(otlp.chat(tokens)), "--session", "work")
    assert len(sandbox.audit("work")["lanes"]) == 2


def test_a_failing_agent_is_never_called_complete(sandbox):
    send(sandbox, otlp.traces(otlp.chat()), status=3)
    assert sandbox.audit()["coverage"] == "degraded"


def test_silence_is_said_and_never_shown_as_zero(sandbox):
    stderr = sandbox.gitplus("run", "--", sys.executable, "-c", "pass").stderr
    assert "nothing was captured" in stderr
    assert "opentelemetry" in stderr
    audit = sandbox.audit()
    assert (audit["usage"], audit["coverage"]) == ({}, "unknown")
    assert "$" not in sandbox.gitplus("session", "show").stdout + sandbox.gitplus("session", "list").stdout


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_reaches_the_child_and_the_session_is_still_closed(sandbox, number):
    def default_signals():
        signal.signal(number, signal.SIG_DFL)

    command = ("git+", "run", "--", "sh", "-c", "echo ready; exec sleep 60")
    process = sandbox.start(*command, start_new_session=True, preexec_fn=default_signals)
    assert process.stdout.readline() == "ready\n"
    process.send_signal(number)
    process.communicate(timeout=60)
    audit = sandbox.audit()
    assert (process.returncode, audit["problems"], audit["coverage"]) == (128 + number, [], "degraded")


def test_the_child_has_the_terminal_and_gets_one_ctrl_c_once(sandbox):
    ours, theirs = pty.openpty()

    def take_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.login_tty(0)

    command = ("git+", "run", "--", sys.executable, "-c", COUNTS_INTERRUPTS)
    process = sandbox.start(*command, stdin=theirs, stdout=theirs, stderr=theirs, preexec_fn=take_terminal)
    os.close(theirs)
    with open(ours, "r+b", buffering=0) as terminal:
        assert next(line for line in terminal if b"ready" in line).strip() == b"ready True"
        terminal.write(b"\x03")
        terminal.write(b"typed\n")
        assert next(line for line in terminal if b"got" in line).strip().endswith(b"got typed 1")
        assert process.wait(60) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_signal_that_lands_on_another_thread_is_not_missed(sandbox):
    with otlp.Server(sandbox) as server:
        server.send(otlp.traces(otlp.chat()))
        threads = set(map(int, os.listdir(f"/proc/{server.process.pid}/task"))) - {server.process.pid}
        os.kill(min(threads), signal.SIGTERM)  # Linux prefers the thread whose id it is given.
        assert server.process.wait(60) == 0


@pytest.mark.parametrize(("program", "status"), [("no-such-program", 127), ("./.git/HEAD", 126)])
def test_a_command_that_cannot_start_gets_the_shells_status_and_no_session(sandbox, program, status):
    assert "Cannot start" in sandbox.gitplus("run", "--", program, status=status).stderr
    assert sandbox.git("for-each-ref", "refs/hub") == ""


def test_outside_a_repository_the_child_still_runs_with_its_own_environment(sandbox):
    done = sandbox.at(sandbox.home).gitplus(
        "run", "--", "sh", "-c", 'echo "[$OTEL_EXPORTER_OTLP_ENDPOINT]"; exit 5', status=5
    )
    assert done.stdout == "[]\n"
    assert "not recording: No Git repository" in done.stderr


def test_when_writing_fails_the_child_still_runs_and_the_loss_is_said(sandbox):
    send(sandbox, otlp.traces(otlp.chat()))
    (sandbox.repo / ".git/objects/gitplus-staging").rename(sandbox.home / "moved")
    (sandbox.repo / ".git/objects/gitplus-staging").write_text("in the way")
    stderr = send(sandbox, otlp.traces(otlp.chat()), status=4).stderr
    assert "1 request lost" in stderr
    assert "Cannot write" in stderr
