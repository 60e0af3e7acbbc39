"""How long uncommitted work stays in the private store."""

import os
import sys
import time
from pathlib import Path
from random import Random

import pytest

from gitplus.capture.transitions import Transitions
from gitplus.context import trimming
from gitplus.context.private import PrivateStore
from gitplus.context.snapshots import Snapshots
from gitplus.git.repository import Repository
from gitplus.links.journal import Journals, new_name
from gitplus.records.payload import AllRedacted
from tests.support.hooks import operations, until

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


@pytest.mark.parametrize("how", ["expiry", "a redaction elsewhere"])
def test_private_work_that_no_record_names_goes_too(sandbox, how):
    sandbox.gitplus("session", "open", "--session", "s")
    store, journals = PrivateStore(Repository.discover(sandbox.repo)), Journals(sandbox.repo / ".git")
    store.pin("s", [store.write(b"made-up secret")])
    journals.write(new_name("s"), [])
    sandbox.gitplus("gc", "--older-than", "1d")
    assert sandbox.holds("made-up secret")
    if how == "expiry":
        sandbox.gitplus("gc", "--older-than", "0s")
    else:
        with sandbox.writer() as writer:
            writer.append({"refs/hub/session/s": [AllRedacted("mistake")]})
        sandbox.git("init", "-q", "--bare", "../origin.git")
        sandbox.gitplus("sync", sandbox.home / "origin.git")
    assert (sandbox.holds("made-up secret"), journals.stamps()) == (False, {})


def test_a_snapshot_that_no_record_names_does_not_keep_what_was_redacted(sandbox):
    (sandbox.repo / "file").write_text("harmless")
    fly(sandbox, "send(tool('edit', 'one', 'file')); await_transitions(1)", "send(tool('edit', 'private', 'file'))")
    store = PrivateStore(Repository.discover(sandbox.repo))
    (sandbox.repo / "other").touch()
    with Snapshots(store) as snapshots:
        store.pin("s", [snapshots.take().tree])
    blob = sandbox.git("hash-object", "file")
    sandbox.gitplus("redact", operations(sandbox.audit(), "workspace-transition")[1]["id"], "--reason", "mistake")
    assert store.repository.ask("show", blob) is None
    assert store.repository.ask("show", sandbox.git("hash-object", "--stdin", stdin="one")) == "one"


def test_past_its_size_the_store_drops_the_oldest_sessions(sandbox, monkeypatch):
    checkout = Repository.discover(sandbox.repo)
    store, blobs = PrivateStore(checkout), {}
    for name, days in {"oldest": 9, "running": 0, "recent": 2, "old": 5}.items():
        blobs[name] = store.write(Random(name).randbytes(100_000))
        store.pin(name, [blobs[name]])
        for path in (store.path / "pins" / name, *store.path.glob(f"objects/??/{blobs[name][2:]}")):
            os.utime(path, (time.time() - days * 86400,) * 2)

    def left():
        return {name for name, blob in blobs.items() if blob in store.sizes()}

    trimming.trim(store, 500_000)
    assert left() == set(blobs)
    monkeypatch.setattr(trimming, "MAX_BYTES", 250_000)
    transitions = Transitions(checkout, "s")
    until((store.path / "trimmed").exists)
    transitions.abandon()
    assert left() == {"running", "recent"}
    trimming.trim(store, 0)
    assert left() == {"running"}


def test_a_git_that_died_in_a_snapshot_neither_blocks_the_next_nor_leaves_its_bytes(sandbox):
    die = (
        "indexes = lambda: list(Path('.git/gitplus-private/scratch').glob('*/*/scratch/*/index')); until(indexes)",
        "[index] = indexes(); index.with_suffix('.lock').touch()",
        "litter = index.parents[2] / 'objects/00'; litter.mkdir(exist_ok=True)",
        "(litter / 'tmp_obj_x').write_text('half of a secret')",
    )
    fly(sandbox, "seen('one')", *die, "seen('two')")
    assert len(operations(sandbox.audit(), "workspace-transition")) == 1
    assert not sandbox.holds("half of a secret")
