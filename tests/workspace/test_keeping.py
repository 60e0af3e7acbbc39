"""How long uncommitted work stays in the private store."""

import os
import sys
from pathlib import Path

AGENT = Path(__file__).with_name("scripted_agent.py")
# `seen` waits until a snapshot that makes no record has taken the file in.
HELPERS = """
import subprocess
def kept(text):
    oid = subprocess.check_output(['git', 'hash-object', '--stdin'], input=text, text=True).strip()
    return any(oid[2:] in files for _, _, files in os.walk('.git/gitplus-private'))
def until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)
def seen(text):
    Path('draft').write_text(text); os.replace('draft', 'file'); until(lambda: kept(text))
"""


def fly(sandbox, *statements, session="s", status=0):
    agent = (sys.executable, AGENT, HELPERS, *statements)
    sandbox.gitplus("run", "--session", session, "--", *agent, status=status)


def test_versions_between_transitions_go_while_the_run_lasts(sandbox):
    fly(sandbox, "seen('passing words'); seen('other words'); until(lambda: not kept('passing words'))", "seen('end')")
    assert not any(map(sandbox.holds, ("passing words", "other words")))
    tree = sandbox.audit()["operations"][-1]["afterTree"].partition(":")[2]
    assert sandbox.git("--git-dir=.git/gitplus-private", "show", f"{tree}:file") == "end"


def test_what_changes_nothing_keeps_no_copy_of_an_untracked_file(sandbox):
    (sandbox.repo / ".env").write_text("made-up secret")
    sandbox.gitplus("run", "--", "true")
    sandbox.gitplus("doctor", status=None)
    (sandbox.repo / ".env").unlink()
    assert not sandbox.holds("made-up secret")


def test_what_a_killed_run_left_goes_with_its_session(sandbox):
    fly(sandbox, "send(otlp.chat()); seen('made-up secret'); os.kill(os.getppid(), 9)", status=-9)
    os.unlink(sandbox.repo / "file")
    assert sandbox.holds("made-up secret")
    sandbox.gitplus("redact", "--session", "s", "--reason", "mistake")
    assert not sandbox.holds("made-up secret")
