"""Repositories that earlier versions wrote open whole. If a reader's output changes, change this file and not them."""

import json
import tarfile
from pathlib import Path
from types import SimpleNamespace
from typing import get_args

import pytest

import gitplus
from gitplus.records import payload
from tests.support.sandbox import Sandbox
from tests.support.ui import serving

KEPT = sorted((Path(__file__).parents[1] / "fixtures" / "kept").glob("*.tar.xz"))


def facts_of(archive):
    return SimpleNamespace(**json.loads(archive.with_name(archive.name.replace(".tar.xz", ".json")).read_text()))


def unpacked(archive, home):
    sandbox = Sandbox(home)
    with tarfile.open(archive) as kept:
        kept.extractall(sandbox.repo, filter="data")
    sandbox.git("reset", "-q", "--hard")
    return sandbox


@pytest.fixture(scope="module", params=KEPT, ids=lambda path: path.name)
def archive(request):
    return request.param


@pytest.fixture(scope="module")
def facts(archive):
    return facts_of(archive)


@pytest.fixture(scope="module")
def kept(archive, tmp_path_factory):
    """For tests that only read."""
    return unpacked(archive, tmp_path_factory.mktemp("kept"))


def totals(calls):
    return [len(calls), sum(taken for taken, _ in calls), sum(made for _, made in calls)]


def summed(usage):
    return [usage.get(key, 0) for key in ("invocations", "inputTokens", "outputTokens")]


def all_calls(facts):
    return [call for session in facts.sessions.values() for call in session["calls"]]


def verdicts(sandbox):
    return {problem["kind"] for problem in json.loads(sandbox.gitplus("verify", "--json", status=1).stdout)["problems"]}


def stated_verdicts(facts):
    return {verdict for session in facts.sessions.values() for verdict in session["verdicts"]}


def exposure_states(sandbox, record):
    [found] = sandbox.json("context", "audit", record)["exposures"]
    return {found[check]["state"] for check in ("signature", "pack", "view", "render")}


def line_writers(sandbox, path):
    return [line.get("session") for line in sandbox.json("why", path)["lines"]]


def test_each_type_of_record_is_in_a_kept_repository():
    """If this fails for a new type, add it to `tests/fixtures/kept/write.py` and keep one more repository."""
    written = {kind.__struct_config__.tag for kind in get_args(payload.AnyFact)} - {"trust.checkpoint"}
    assert written - {kind for archive in KEPT for kind in facts_of(archive).types} == set()


def test_stock_git_checks_and_bundles_it(kept, facts):
    kept.fsck()
    kept.git("bundle", "create", "-q", "../all.bundle", "--all")
    heads = dict(reversed(line.split()) for line in kept.git("bundle", "list-heads", "../all.bundle").splitlines())
    assert heads.items() >= facts.refs.items()
    assert [text for text in facts.erased if kept.holds(text)] == []


def test_each_session_has_its_calls_verdicts_and_text(kept, facts):
    for name, stated in facts.sessions.items():
        audit = kept.audit(name)
        usages = [
            row["runtime"]["usage"] for row in audit["invocations"] if row["trust"] == "verified" and "runtime" in row
        ]
        assert {
            "calls": sorted([usage["inputTokens"], usage["outputTokens"]] for usage in usages),
            "verdicts": sorted({problem["kind"] for problem in audit["problems"]}),
            "prompts": [prompt["prompt"] for prompt in audit["prompts"]],
            "notes": audit["notes"],
            "decisions": [[decision["question"], decision["chose"]] for decision in audit["decisions"]],
            "commits": sorted(set(audit["commits"])),
        } == stated, name
        assert (audit["coverage"] == "complete") == (name in facts.complete), name


def test_every_reader_gives_the_same_totals(kept, facts):
    stated = {name: totals(session["calls"]) for name, session in facts.sessions.items()}
    assert {row["id"]: summed(row["usage"]) for row in kept.json("session", "list")["sessions"]} == stated
    for row in gitplus.sessions(kept.repo):
        assert [row.usage.invocations or 0, row.usage.input_tokens or 0, row.usage.output_tokens or 0] == stated[row.id]
    with serving(kept) as served:
        assert {name: summed(served.get(f"sessions/{name}")["usage"]) for name in stated} == stated
    for name in facts.summarized:  # Under later rules the trace is read in place of the summary.
        assert summed(kept.json("session", "show", name)["usage"]) == stated[name]
    usage, (_, taken, made) = kept.json("usage"), totals(all_calls(facts))
    assert summed(usage["total"]) == totals(all_calls(facts))
    assert usage["total"]["costUsd"] == pytest.approx(
        taken * facts.dollarsPerToken[0] + made * facts.dollarsPerToken[1]
    )
    assert usage["outcomes"]["results"] == facts.outcomes


def test_its_authority_and_policy_stand(kept, facts):
    authority = kept.json("hub", "members")
    assert sorted(authority["roots"]) == sorted(facts.roots)
    statuses = {member["fingerprint"]: member["status"] for member in authority["members"]}
    assert statuses.items() >= {member["key"]: member["status"] for member in facts.members.values()}.items()
    assert verdicts(kept) == stated_verdicts(facts)
    kept.gitplus("policy", "check", f"{facts.provenance}^..{facts.provenance}")
    kept.gitplus("policy", "check", f"{facts.provenance}..HEAD", status=1)


def test_its_content_exposures_and_snapshots_read(kept, facts):
    for record, state in facts.content.items():
        assert kept.json("content", record)["content"]["text"]["state"] == state
    for name, texts in facts.texts.items():
        records = [row for row in kept.json("session", "show", name, "--records")["records"] if "content" in row]
        chosen = [row["record"] for row in records if row["type"] in ("message", "invocation-telemetry")]
        shown = "".join(kept.gitplus("content", record).stdout for record in chosen)
        assert [text for text in texts if text not in shown] == []
    for record in facts.exposures:
        assert exposure_states(kept, record) == {"verified"}
        explained = kept.gitplus("context", "why", record).stdout
        assert [path for path in facts.shown if path not in explained] == []
    for name, additions in facts.transitions.items():
        audit = kept.audit(name)
        operations = [*audit["operations"], *(op for row in audit["invocations"] for op in row["operations"])]
        changes = [operation for operation in operations if operation["type"] == "workspace-transition"]
        for change, added in zip(changes, additions, strict=True):
            trees = [change[side].partition(":")[2] for side in ("beforeTree", "afterTree")]
            patch = kept.git("--git-dir=.git/gitplus-private", "diff", *trees).splitlines()
            assert [line[1:] for line in patch[4:] if line.startswith("+")] == added.splitlines()


def test_its_work_knowledge_and_links_read(kept, facts):
    tasks = kept.json("task", "list", "--all")["tasks"]
    assert {task["task"]: {key: task[key] for key in facts.tasks[task["task"]]} for task in tasks} == facts.tasks
    assert [entry["text"] for entry in kept.json("session", "memory")["entries"]] == facts.memory
    assert {found["id"]: found["standing"] for found in kept.json("knowledge", "check")["concepts"]} == facts.concepts
    assert {path: line_writers(kept, path) for path in facts.lines} == facts.lines
    for word, name in facts.search.items():
        assert {hit["session"] for hit in kept.json("search", word)["results"]} == {name}
        assert word in kept.gitplus("export", name, "--html", "--content").stdout.lower()


def test_it_takes_new_records_and_syncs_to_a_fresh_clone(archive, facts, tmp_path):
    """No private key is kept, so the new records wait to be admitted."""
    old, new, origin = unpacked(archive, tmp_path / "old"), Sandbox(tmp_path / "new"), tmp_path / "origin.git"
    old.git("init", "-q", "--bare", "--initial-branch=main", origin)
    old.git("remote", "add", "origin", origin)
    old.git("push", "-q", "origin", "main")
    name = facts.summarized[0]
    old.record({"type": "invocation-telemetry", "usage": {"source": "provider", "inputTokens": 9}}, session=name)
    old.gitplus("gc")
    old.git("gc", "-q", "--prune=now")
    old.gitplus("sync")
    old.git("clone", "-q", origin, new.repo)
    new.gitplus("sync", "--fetch-only")

    new.fsck()
    chains = [head for ref, head in facts.refs.items() if not ref.startswith("refs/hub/content/")]
    assert new.git("rev-list", *chains, "--not", "--all") == ""
    assert verdicts(new) == stated_verdicts(facts) | {"signer-not-admitted"}
    assert summed(new.json("usage")["total"]) == totals(all_calls(facts))
    assert new.audit(name)["unadmittedUsage"]["inputTokens"] == 9
    assert {path: line_writers(new, path) for path in facts.lines} == facts.lines
    for record, exposure in facts.exposures.items():
        assert exposure_states(old, record) == {"verified"}
        assert exposure_states(new, record) == ({"verified"} if exposure["shared"] else {"verified", "not-shared"})
