"""What Git+ writes is plain Git, and plain SSH signatures."""

import json
import stat

import pytest

from tests.support import otlp
from tests.support.sandbox import Sandbox

CALL = {"type": "invocation-telemetry", "usage": {"source": "provider", "inputTokens": 7, "outputTokens": 3}}


def packs(sandbox):
    return list((sandbox.repo / ".git/objects/pack").glob("*.pack"))


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_git_checks_collects_clones_and_bundles_the_records(tmp_path, object_format):
    sandbox = Sandbox.create(tmp_path / "home", f"--object-format={object_format}")
    with otlp.Server(sandbox, "--session", "s") as server:
        for batch in range(20):
            server.send(otlp.traces(*(otlp.chat(10**n % 9973 + batch) for n in range(30))))
    before = sandbox.audit()
    assert len(before["invocations"]) == 600
    assert before["invocations"][0]["id"].startswith(f"{object_format}:")

    sandbox.fsck()
    for pack in packs(sandbox):
        sandbox.git("verify-pack", pack)
    sandbox.git("gc", "-q", "--prune=now")
    sandbox.git("bundle", "create", "-q", tmp_path / "all.bundle", "--all")
    sandbox.git("-c", "transfer.fsckObjects=true", "clone", "-q", "--mirror", "--no-local", ".", tmp_path / "mirror")
    assert sandbox.audit() == sandbox.at(tmp_path / "mirror").audit() == before


@pytest.mark.parametrize(
    ("ref", "name"),
    [("refs/hub/trace/s", "event"), ("refs/meta/trust/log", "entry"), ("refs/meta/trust/genesis", "genesis")],
)
def test_ssh_keygen_verifies_and_reproduces_each_signature(sandbox, ref, name):
    sandbox.record(CALL | {"agent": {"name": "Zoë"}})
    key = sandbox.home / ".config/gitplus/key"
    payload = sandbox.run("git", "show", f"{ref}:{name}.json").stdout
    [armored] = json.loads(sandbox.git("show", f"{ref}:{name}.sig"))
    (sandbox.home / "sig").write_text(armored)
    (sandbox.home / "signers").write_text(f"me {key.with_suffix('.pub').read_text()}")
    verify = ["ssh-keygen", "-Y", "verify", "-n", "chr33s-git/hub/v1", "-f", "../signers", "-I", "me", "-s", "../sig"]

    sandbox.run(*verify, stdin=payload)
    sandbox.run(*verify, stdin=payload.replace("1", "2"), status=255)
    assert (
        sandbox.run("ssh-keygen", "-Y", "sign", "-n", "chr33s-git/hub/v1", "-f", key, stdin=payload).stdout == armored
    )
    assert payload == json.dumps(json.loads(payload), indent=2, ensure_ascii=False) + "\n"


def test_a_record_signs_its_parent_and_carries_the_users_identity(sandbox):
    first, second = sandbox.record(CALL, CALL)
    payload = json.loads(sandbox.git("show", "refs/hub/trace/s:event.json"))
    assert payload["parents"] == [first]
    assert sandbox.git("log", "-1", "--format=sha1:%H|%an <%ae>|%s", "refs/hub/trace/s") == (
        f"{second}|Test <test@example.invalid>|invocation-telemetry {payload['id']}"
    )


def test_without_an_identity_no_login_or_host_name_is_stored(sandbox):
    (sandbox.home / ".gitconfig").unlink()
    sandbox.record(CALL)
    assert sandbox.git("log", "--all", "--format=%an <%ae>").splitlines() == ["git+ <git-plus@localhost>"] * 3


def test_first_use_makes_a_private_key_and_a_genesis_and_says_so_once(sandbox):
    record = ("trace", "record", "--session", "s")
    [line] = sandbox.gitplus(*record, stdin=json.dumps(CALL)).stderr.splitlines()
    assert "signing key" in line
    assert "genesis" in line
    assert stat.S_IMODE((sandbox.home / ".config/gitplus/key").stat().st_mode) == 0o600
    assert sandbox.gitplus(*record, stdin=json.dumps(CALL)).stderr == ""
    assert sandbox.git("status", "--porcelain", "--ignored") == ""


def test_a_home_that_is_a_work_tree_ignores_the_key(sandbox):
    home = sandbox.at(sandbox.home)
    home.git("init", "-q")
    home.record(CALL)
    assert "gitplus" not in home.git("status", "--porcelain", "--untracked-files=all")


def test_subfolders_and_linked_worktrees_share_one_ledger(sandbox):
    sandbox.git("commit", "-q", "--allow-empty", "-m", "Start")
    sandbox.git("worktree", "add", "-q", "../linked")
    (sandbox.repo / "deep/er").mkdir(parents=True)
    for folder in (sandbox.home / "linked", sandbox.repo / "deep/er", sandbox.repo / ".git"):
        sandbox.at(folder).record(CALL)
    outside = sandbox.at(sandbox.home)
    assert outside.json("session", "show", "--repo", "linked")["usage"]["inputTokens"] == 21


def test_a_bare_repository_records(tmp_path):
    sandbox = Sandbox.create(tmp_path / "home", "--bare")
    sandbox.record(CALL)
    assert sandbox.audit()["usage"]["invocations"] == 1


def test_a_separate_store_is_made_and_keeps_the_repository_clean(sandbox):
    sandbox.git("config", "gitplus.store", "../records.git")
    (sandbox.repo / "sub").mkdir()
    sandbox.at(sandbox.repo / "sub").record(CALL)
    assert sandbox.git("for-each-ref") == sandbox.git("cat-file", "--batch-all-objects", "--batch-check") == ""
    assert sandbox.audit() == sandbox.at(sandbox.home / "records.git").audit()


def test_a_store_that_is_no_repository_is_refused(sandbox):
    (sandbox.repo / "notes").mkdir()
    (sandbox.repo / "notes/keep.txt").write_text("mine")
    sandbox.git("config", "gitplus.store", "notes")
    assert "not a bare Git repository" in sandbox.gitplus("session", "list", status=2).stderr


def test_packs_never_pile_up_and_the_users_packs_are_left_alone(sandbox):
    sandbox.git("commit", "-q", "--allow-empty", "-m", "Start")
    sandbox.git("repack", "-q")
    [theirs] = packs(sandbox)
    theirs.with_suffix(".keep").write_text("")
    with otlp.Server(sandbox, "--session", "s") as server:
        for number in range(150):
            server.send(otlp.traces(otlp.chat()))
            assert len(packs(sandbox)) <= 38
            if number == 5:
                sandbox.git("multi-pack-index", "write")
    assert theirs.exists()
    assert all(pack.with_suffix(".keep").exists() for pack in packs(sandbox))
    assert len(sandbox.audit()["invocations"]) == 150
    sandbox.fsck()


def test_the_users_reference_hook_cannot_refuse_a_record(sandbox):
    hook = sandbox.repo / ".git/hooks/reference-transaction"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    assert len(sandbox.record(CALL)) == 1
