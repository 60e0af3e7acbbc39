"""Exposures under `sync`, `redact` and `gc`."""

import os

import pytest

from tests.context.exposures import DIRTY, PRIVATE_WORD, TASK, expose, states
from tests.support.project import write
from tests.support.sandbox import Sandbox

VERIFIED, REDACTED = ("verified",) * 4, ("redacted",) * 4


@pytest.fixture
def remote(project, tmp_path):
    remote = Sandbox.create(tmp_path / "remote", "--bare")
    project.git("remote", "add", "origin", remote.repo)
    project.git("push", "-q", "origin", "main")
    return remote


@pytest.fixture
def reader(remote, tmp_path):
    reader = Sandbox.create(tmp_path / "reader")
    reader.git("remote", "add", "origin", remote.repo)
    reader.git("pull", "-q", "origin", "main")
    return reader


def sync(project, reader):
    project.gitplus("sync")
    reader.gitplus("sync", "--fetch-only")


def test_sync_sends_packs_and_neither_uncommitted_work_nor_the_task(project, remote, reader):
    expose(project)
    write(project, {"src/auth.py": DIRTY})
    expose(project, "--retain-render")
    sync(project, reader)
    assert states(reader) == [
        ("verified", "verified", "verified", "not-retained"),
        ("verified", "verified", "not-shared", "not-shared"),
    ]
    assert not any(side.holds(text) for side in (remote, reader) for text in (DIRTY, PRIVATE_WORD))


@pytest.mark.parametrize("options", [(), ("--share",)], ids=["private", "shared"])
def test_redaction_erases_for_good_and_spares_other_exposures(project, reader, options):
    project.json("context", "for", "--task", "invoice", "--session", "s", "--retain-render")
    write(project, {"src/auth.py": DIRTY})
    mistake = expose(project, "--retain-render", *options)
    sync(project, reader)
    assert reader.holds(DIRTY) == bool(options)
    project.gitplus("redact", mistake["exposure"], "--reason", "mistake")
    expose(project, "--retain-render", *options)
    project.json("context", "for", "--task", TASK)
    project.json("context", "for", "--task", "token", "--max-items", "2", "--session", "other", "--retain-render")
    project.git("checkout", "--", ".")
    sync(project, reader)
    for side in (project, reader):
        assert states(side, "s") == [VERIFIED, REDACTED, ("verified", *["not-retained"] * 3)]
        assert not any(side.holds(text) for text in (DIRTY, PRIVATE_WORD))
        side.git("cat-file", "-e", mistake["packId"][5:], status=1)
        side.fsck()


def test_a_twin_keeps_what_it_shares_with_a_redacted_exposure(project):
    write(project, {"src/auth.py": DIRTY})
    first = expose(project, "--retain-render")
    expose(project, "--retain-render", session="twin")
    project.gitplus("redact", first["exposure"], "--reason", "mistake")
    assert (states(project, "s"), states(project, "twin")) == ([REDACTED], [VERIFIED])
    project.gitplus("redact", "--session", "twin", "--reason", "mistake")
    project.git("checkout", "--", ".")
    assert not project.holds(DIRTY)


def test_redacting_a_clean_exposure_leaves_the_users_history_and_later_exposures(project):
    project.gitplus("redact", expose(project, "--retain-render")["exposure"], "--reason", "mistake")
    assert not project.holds(PRIVATE_WORD)
    project.fsck()
    assert project.gitplus("context", "for", "--task", "invoice", "--session", "s", "--retain-render").stderr == ""
    assert states(project) == [REDACTED, VERIFIED]


def test_gc_keeps_evidence_until_it_expires(project):
    write(project, {"src/auth.py": DIRTY})
    expose(project, "--retain-render")
    unrecorded = project.json("context", "for", "--task", "invoice")["packId"]
    project.git("checkout", "--", ".")
    for path in project.repo.glob(".git/gitplus-private/objects/??/*"):
        os.utime(path, (0, 0))
    project.gitplus("gc")
    assert states(project) == [VERIFIED]
    project.gitplus("context", "why", unrecorded, status=2)
    project.gitplus("gc", "--older-than", "0s")
    assert states(project) == [("verified", *["expired"] * 3)]
    assert not project.holds(DIRTY)
    write(project, {"src/auth.py": DIRTY})
    expose(project, "--retain-render")
    assert states(project)[1] == VERIFIED
