import json
import zlib

import pytest

from gitplus.records import ids
from gitplus.records.context_pack import ContextPack, Item, View, encode_pack
from gitplus.records.payload import Redacted
from tests.context.exposures import DIRTY, PRIVATE_WORD, TASK, expose, mirror, states
from tests.support.project import commit, write
from tests.support.sandbox import Sandbox

VERIFIED = ("verified",) * 4


def test_an_exposure_and_a_call_show_alone_or_joined(project):
    first, second = expose(project)["exposure"], expose(project)["exposure"]
    [call, _] = project.record({"type": "invocation-telemetry", "exposure": first}, {"type": "invocation-telemetry"})
    report = project.json("context", "audit")
    assert [(found["record"], found.get("invocation")) for found in report["exposures"]] == [
        (first, call),
        (second, None),
    ]
    assert report["callsWithoutExposure"] == 1
    assert states(project, call[5:17]) == [("verified", "verified", "verified", "not-retained")]
    assert project.json("context", "why", call, "src")["reasons"][0]["item"]["path"] == "src/auth.py"
    shown = project.gitplus("context", "audit").stdout
    assert "none reported" in shown
    assert "1 call had no exposure" in shown


def test_the_task_is_stored_nowhere_by_default(project):
    expose(project)
    assert not project.holds(PRIVATE_WORD)
    assert states(mirror(project)) == [("verified", "verified", "verified", "not-retained")]


def test_uncommitted_work_stays_here_unless_it_is_shared(project):
    write(project, {"src/auth.py": DIRTY})
    expose(project, "--retain-render")
    assert states(project) == [VERIFIED]
    copy = mirror(project)
    assert states(copy) == [("verified", "verified", "not-shared", "not-shared")]
    assert not copy.holds(DIRTY)
    assert not copy.holds(PRIVATE_WORD)
    expose(project, "--retain-render", "--share")
    assert states(mirror(project))[1] == VERIFIED


def test_the_name_of_an_uncommitted_file_stays_here(project):
    write(project, {"token-takeover-plan.md": "refresh\n"})
    project.git("add", ".")
    expose(project)
    copy = mirror(project)
    assert states(copy) == [("verified", "not-shared", "not-shared", "not-retained")]
    assert not copy.holds("takeover")
    assert "The pack is not shared" in copy.gitplus("context", "why", "s", status=1).stderr


def test_an_unpushed_commit_does_not_leave_with_the_records(project):
    commit(project, {"src/auth.py": DIRTY})
    expose(project)
    copy = mirror(project, "refs/hub/*:refs/hub/*", "refs/meta/*:refs/meta/*")
    assert states(copy) == [("verified", "verified", "not-shared", "not-retained")]
    assert not copy.holds(DIRTY)


def test_a_clean_render_is_shared_unless_it_holds_a_credential(project):
    expose(project, "--retain-render")
    leaky = ("context", "for", "--task", "use ghp_" + "madeup0123456789" * 2, "--session", "s", "--retain-render")
    assert "stays on this machine" in project.gitplus(*leaky).stderr
    assert [found[3] for found in states(mirror(project))] == ["verified", "not-shared"]


@pytest.mark.parametrize("layout", ["inside", "separate", "sha256"])
def test_exposures_outlive_a_rewrite_and_git_gc(tmp_path, layout):
    sandbox = Sandbox.create(tmp_path, *["--object-format=sha256"] * (layout == "sha256"))
    if layout == "separate":
        sandbox.git("config", "gitplus.store", "../records")
    commit(sandbox, {"src/auth.py": "refresh token\n" * 900, "src/token.py": "old\n"})
    expose(sandbox, "--retain-render", "--max-bytes", "2000")
    write(sandbox, {"src/token.py": DIRTY})
    expose(sandbox, "--retain-render", "--max-bytes", "2000")
    old = sandbox.git("rev-parse", "HEAD:src/auth.py")
    write(sandbox, {"src/auth.py": "new\n", "src/token.py": "new\n"})
    sandbox.git("commit", "-qa", "--amend", "-m", "Rewritten")
    sandbox.git("reflog", "expire", "--expire=now", "--all")
    sandbox.git("gc", "-q", "--prune=now")
    sandbox.git("cat-file", "-e", old, status=1)
    assert states(sandbox) == [VERIFIED] * 2
    sandbox.fsck()


def test_what_a_tombstone_names_is_not_put_back(project):
    write(project, {"src/auth.py": DIRTY})
    first = expose(project, "--retain-render")
    with project.writer() as writer:
        writer.append({ids.TRACE_REFS + "s": [Redacted(target="", target_commit=first["exposure"], reason="mistake")]})
    assert states(project) == [("redacted",) * 4]
    done = project.gitplus("context", "for", "--task", TASK, "--session", "other", "--retain-render", "--json")
    assert done.stderr.count("not retained: the same bytes were redacted") == 3
    assert json.loads(done.stdout)["renderDigest"] == first["renderDigest"]
    assert states(project, "other") == [("verified", "not-retained", "not-retained", "not-retained")]
    assert "redacted" in project.gitplus("context", "why", first["packId"], status=1).stderr


def test_each_part_can_be_wrong_alone(project):
    def stored(data):
        return "sha1:" + project.git("hash-object", "-w", "--stdin", stdin=data)

    good = expose(project, "--retain-render")
    view, blob = View(tree=good["pack"]["view"]["tree"]), good["pack"]["items"][0]["blob"]
    lying = encode_pack(ContextPack(version=1, view=view, items=[Item("blob", "src/auth.py", blob)])).decode()
    event = {"type": "context-exposure", "renderFormat": "git+context-render/v1", "renderDigest": good["renderDigest"]}
    project.record(*(event | {"pack": pack} for pack in (stored(lying), stored("{}"), "sha1:" + "a" * 40)))
    assert [found[1:3] for found in states(project, status=1)] == [
        ("verified", "verified"),
        ("verified", "wrong"),
        ("wrong", "wrong"),
        ("not-retained", "not-retained"),
    ]
    assert states(project, good["exposure"]) == [VERIFIED]


def test_an_altered_record_and_a_changed_render_are_wrong(project):
    write(project, {"src/auth.py": DIRTY})
    expose(project, "--retain-render")
    payload = project.git("show", "refs/hub/trace/s:event.json")
    render = ids.bare(json.loads(payload)["content"]["render"])
    loose = project.repo / ".git/gitplus-private/objects" / render[:2] / render[2:]
    changed = zlib.compress(zlib.decompress(loose.read_bytes()).replace(b"Fix", b"Nix"))
    loose.unlink()
    loose.write_bytes(changed)
    assert states(project, status=1) == [("verified", "verified", "verified", "wrong")]
    edited = project.git("hash-object", "-w", "--stdin", stdin=payload + " \n")
    listing = project.git("ls-tree", "refs/hub/trace/s")
    tree = project.git("mktree", stdin=listing.replace(listing.split()[2], edited) + "\n")
    project.git("update-ref", "refs/hub/trace/s", project.git("commit-tree", tree, "-m", "Edited"))
    assert states(project, status=1)[0][:3] == ("wrong", "verified", "verified")
    assert "not trusted: altered" in project.gitplus("context", "why", "s", status=1).stderr


def test_a_render_kept_elsewhere_can_be_checked(project):
    project.run("sh", "-c", 'git+ context for --task "$0" --session s --render > ../render', TASK)
    assert states(project, "s", "--render", "../render") == [VERIFIED]
    assert states(project, "s", "--render", "AGENTS.md", status=1)[0][3] == "wrong"


def test_why_takes_a_pack_id_or_a_saved_pack(project):
    found = project.json("context", "for", "--task", TASK, "--max-items", "2")
    assert set(found) == {"pack", "packId", "renderDigest"}
    assert not project.git("for-each-ref", "refs/hub", "refs/meta")
    write(project, {"../saved": "\ufeff" + json.dumps(found, indent=1).replace("\n", "\r\n")})
    for pack in (found["packId"], found["packId"][5:15], project.home / "saved"):
        assert "in its text" in project.at(project.repo / "src").gitplus("context", "why", pack, "auth.py").stdout
    assert "--max-items" in project.gitplus("context", "why", "-", "tests", stdin=json.dumps(found["pack"])).stdout
    assert "neither" in project.gitplus("context", "why", found["packId"], "src/billing.py", status=1).stderr


def test_text_is_a_prompt(project):
    assert project.gitplus("context", "for", "--task", TASK, "--max-items", "1", "--text").stdout == (
        f"==> AGENTS.md <==\nRun the tests before you finish.\n\n==> task <==\n{TASK}\n"
    )


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["for", "--task", " "], "empty"),
        (["for", "--task", "x", "--rev", "--all"], "names no commit"),
        (["for", "--task", "x", "--rev", "HEAD:src"], "names no commit"),
        (["for", "--task", "x", "--max-bytes", "5000000"], "range"),
        (["for", "--task", "x", "--retain-render"], "--session"),
        (["why", "AGENTS.md"], "not UTF-8 JSON"),
        (["audit"], "No session"),
    ],
)
def test_wrong_use_is_explained(project, arguments, problem):
    assert problem in project.gitplus("context", *arguments, status=2).stderr


def test_content_inside_the_record_is_read_as_the_reference_format_keeps_it(project):
    found = project.json("context", "for", "--task", TASK)
    project.run("sh", "-c", 'git+ context for --task "$0" --render > ../render', TASK)
    pack = project.git("hash-object", "-w", "--stdin", stdin=json.dumps(found["pack"]))
    event = {"type": "context-exposure", "renderFormat": "git+context-render/v1", "renderDigest": found["renderDigest"]}
    [record] = project.record(event | {"pack": f"sha1:{pack}"})
    assert states(project) == [("verified", "verified", "verified", "not-retained")]
    render = project.git("hash-object", "-w", "../render")
    inner = project.git("mktree", stdin=f"100644 blob {pack}\tpack.json\n100644 blob {render}\trender.bin\n")
    tree = project.git("mktree", stdin=project.git("ls-tree", ids.bare(record)) + f"\n040000 tree {inner}\tcontext\n")
    rebuilt = project.git("commit-tree", tree, "-m", "With its content")
    project.git("update-ref", "refs/hub/trace/s", rebuilt)
    assert states(project, rebuilt) == [VERIFIED]
