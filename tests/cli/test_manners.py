"""Every reader honours NO_COLOR, a closed pipe and Ctrl-C, and fits a terminal."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress

import pytest

from scripts.reference import every_command
from tests.cli.screen import at_terminal, shown
from tests.support import otlp
from tests.support.sandbox import Sandbox

NOT_READERS = {"import", "store move", "workflow outcomes"}
READERS = [
    name
    for words, command in every_command()
    if "as_json" in {parameter.name for parameter in command.params} and (name := " ".join(words)) not in NOT_READERS
]
COUNTING_GIT = """#!/bin/sh
echo >> "$CALLS"
[ "$(wc -l < "$CALLS")" -eq "${{INTERRUPT_AT:-0}}" ] && kill -INT $PPID
exec {git} "$@"
"""


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    """A repository in which every reader has something to say, and the arguments that some of them need."""
    sandbox = Sandbox.create(tmp_path_factory.mktemp("manners") / "home")
    (sandbox.repo / "auth.py").write_text("def refresh_token(): ...\n")
    (sandbox.repo / "flow.md").write_text("---\non: push\n---\nReview.\n")
    (sandbox.home / "calls.json").write_text(json.dumps(otlp.traces(otlp.chat())))
    sandbox.git("add", ".")
    sandbox.git("commit", "-qm", "Start")
    sandbox.git("init", "-q", "--bare", "../origin.git")
    sandbox.git("remote", "add", "origin", "../origin.git")
    sandbox.gitplus("ingest", "../calls.json", "--session", "s")
    sandbox.gitplus("context", "for", "--task", "token", "--session", "s")
    sandbox.gitplus("knowledge", "new", "tokens", "--evidence", "auth.py")
    needs = {
        "content": [sandbox.gitplus("session", "produce", "--note", "tokens expire").stdout.strip()],
        "task show": [sandbox.gitplus("task", "open", "--title", "Refresh " * 20).stdout.strip()],
        "session show": ["--audit"],
        "context for": ["--task", "token"],
        "context why": ["s"],
        "policy check": ["HEAD"],
        "search": ["tokens"],
        "sync": ["--dry-run"],
        "workflow check": ["flow.md"],
        "workflow validate": ["flow.md"],
    }
    (folder := sandbox.home / "bin").mkdir()
    (folder / "git").write_text(COUNTING_GIT.format(git=shutil.which("git")))
    (folder / "git").chmod(0o755)
    return sandbox, needs


def ending(sandbox, command, **options):
    with sandbox.start(*command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **options) as process:
        said = process.communicate()[1]
    return process.returncode, [line for line in said.splitlines() if not line.startswith("git+: ")]


@pytest.mark.parametrize("reader", READERS)
def test_a_reader_is_well_mannered(used, reader, tmp_path):
    sandbox, needs = used
    command = ["git+", *reader.split(), *needs.get(reader, [])]

    screen = shown(sandbox, *command, env={"NO_COLOR": "1"})
    lines = [line.rpartition("\r")[2] for line in screen.split("\n")]
    assert lines[0]
    assert "\x1b" not in screen
    assert [line for line in lines if len(line) > 80 and not line.startswith("ssh-ed25519")] == []

    reading, writing = os.pipe()
    os.close(reading)
    counting = {"PATH": f"{sandbox.home / 'bin'}:{sandbox.env['PATH']}", "CALLS": str(tmp_path / "calls")}
    assert ending(sandbox, [*command, "--json"], stdout=writing, env=counting) == (128 + signal.SIGPIPE, [])
    os.close(writing)

    if (tmp_path / "calls").exists() and reader != "doctor":  # Its last calls of Git are another process's.
        last = {"INTERRUPT_AT": str(2 * (tmp_path / "calls").read_text().count("\n"))}
        assert ending(sandbox, command, env=counting | last) == (-signal.SIGINT, [])


def test_a_terminal_gets_colour_and_a_pager_when_nothing_forbids_them(used):
    screen = shown(used[0], "git+", "session", "show", "--audit", rows=5, env={"GIT_PAGER": "sed s/^/paged:/"})
    assert re.match(r"paged:.*\x1b\[1mSession s", screen)


def test_a_long_message_breaks_between_words_and_keeps_its_command_whole(sandbox):
    lines = shown(sandbox, "git+", "sync").splitlines()
    assert (len(lines) > 1, max(len(line.rpartition("\r")[2]) for line in lines) <= 80) == (True, True)
    assert all(line.count("`") % 2 == 0 for line in lines)
    assert sandbox.gitplus("sync", status=2).stderr.count("\n") == 1


def test_ctrl_c_while_git_plus_is_still_loading(sandbox):
    (sandbox.home / "click.py").write_text("import signal\nsignal.raise_signal(signal.SIGINT)\n")
    assert ending(sandbox, ["git+", "usage"], env={"PYTHONPATH": str(sandbox.home)}) == (-signal.SIGINT, [])


@pytest.mark.parametrize(("key", "status"), [(b"\x03", -signal.SIGINT), (b"\x04", 1)])
def test_ctrl_c_and_ctrl_d_at_a_question(sandbox, key, status):
    with at_terminal(sandbox, "git+", "enable") as (process, terminal):
        written = b""
        while b"[y/N]" not in written:
            written += os.read(terminal, 4096)
        for _ in range(30):  # Python misses a signal that comes between its prompt and its read.
            os.write(terminal, key)
            with suppress(subprocess.TimeoutExpired):
                process.wait(2)
                break
        assert process.returncode == status
    assert not (sandbox.home / ".config").exists()
