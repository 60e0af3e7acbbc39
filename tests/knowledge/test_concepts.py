import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitplus.errors import BadInput
from gitplus.knowledge import checking
from gitplus.knowledge.concepts import Concept, parse, render
from gitplus.records import ids
from tests.support.project import commit, write

HOME = ".gitplus/knowledge"
CLEAN = "---\ntype: Gotcha\ntitle: 1.10\nstatus: draft\nstale_after: 2027-01-31T00:00:00Z\n---\n\nBody\n"


def concept(front_matter):
    return f"---\ntype: Note\n{front_matter}\n---\n"


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n\n" + CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("draft", "Draft").replace("title", "description:\nsources:\nlater: {a: [1]}\ntitle"),
    ],
)
def test_a_file_reads_alike_however_it_was_saved(saved):
    assert parse(saved.encode()) == parse(CLEAN.encode())
    assert parse(saved.encode())[0].title == "1.10"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Just prose", "no front matter"),
        ("---\n---\n", "`type`"),
        ("---\n- a\n---\n", "Expected `object`"),
        (concept("title: &a x"), "Line 3 has a YAML anchor"),
        (concept("title: *a"), "anchor, alias or tag"),
        (concept("title: !!str x"), "anchor, alias or tag"),
        (concept("type: Other"), "`type` is given twice"),
        (concept("title: a: b"), "Line 3 is not YAML"),
        (concept("title: \x01"), "not YAML"),
        (concept("stale_after: 2027-01-31"), "with its offset"),
        (concept("stale_after: 2027-01-31T00:00:00"), "with its offset"),
        (concept("status: done"), "`status`"),
        (concept("gitplus: {cites: [{record: abc}]}"), "gitplus.cites"),
        (concept("gitplus: {evidence: [{kind: blob, path: a}]}"), "needs `blob`"),
        (concept("a: " + "[" * 40 + "]" * 40), "nested more than"),
        pytest.param(concept("a: " + "x" * 2**17), "over 128 KiB", id="long front matter"),
        pytest.param(CLEAN + "x" * 2**20, "over 1 MiB", id="long file"),
    ],
)
def test_an_invalid_file_is_told_why(text, said):
    with pytest.raises(BadInput, match=said):
        parse(text.encode())


@given(title=st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]) | st.just("\n"), min_size=1))
def test_any_title_survives_the_file(title):
    assert parse(render(Concept("Note", title), "---\nBody")) == (Concept("Note", title), "---\nBody")


def test_evidence_over_a_files_life(sandbox):
    commit(sandbox, {"src/a.py": "one\ntwo\nthree\n", "src/b.py": "b\n"})
    made = ("knowledge", "new", "gotchas/two", "--evidence", "a.py:2", "--evidence", "b.py", "--title", "It: matters")
    assert sandbox.at(sandbox.repo / "src").gitplus(*made).stdout == f"../{HOME}/gotchas/two.md\n"
    assert "1 current" in sandbox.gitplus("knowledge", "check", "--strict").stdout
    commit(sandbox, {f"{HOME}/index.md": "No Concept"})
    write(sandbox, {"src/a.py": "zero\none\ntwo\nthree\n"})
    (sandbox.repo / "src/b.py").unlink()

    [checked] = sandbox.json("knowledge", "check", "gotchas/two")["concepts"]
    changed, missing = checked["evidence"]
    assert (changed["state"], changed["range"], changed["rangeKept"]) == ("changed", [4, 8], True)
    assert changed["current"] == "sha1:" + sandbox.git("hash-object", "src/a.py")
    assert (missing["state"], checked["standing"]) == ("missing", "stale")
    sandbox.gitplus("knowledge", "check", f"{HOME}/gotchas/two.md", "--strict", status=1)
    assert "1 current" in sandbox.gitplus("knowledge", "check", "--strict", "--ref", "HEAD").stdout
    assert "gotchas/two  stable  stale     It: matters" in sandbox.gitplus("knowledge", "list").stdout
    assert "No Concept is called" in sandbox.gitplus("knowledge", "check", "three", status=2).stderr


def test_submodules_and_what_cannot_be_compared(ann):
    one, other = "1" * 40, "2" * 64
    evidence = [
        f"{{kind: gitlink, path: lib, commit: 'sha1:{one}'}}",
        f"{{kind: blob, path: lib, blob: 'sha1:{one}'}}",
        f"{{kind: blob, path: a, blob: 'sha256:{other}'}}",
    ]
    commit(ann, {"a": "a", f"{HOME}/c.md": concept(f"gitplus: {{evidence: [{', '.join(evidence)}]}}")})
    ann.git("update-index", "--add", "--cacheinfo", f"160000,{one},lib")
    ann.git("commit", "-qm", "Add a submodule")
    [checked] = checking.check(ann.store, revision="HEAD").concepts
    assert [item.state for item in checked.evidence] == ["unchanged", "missing", "unknown"]


def test_age(sandbox):
    write(
        sandbox,
        {f"{HOME}/c.md": CLEAN, f"{HOME}/old.md": concept("status: deprecated\nstale_after: 2001-01-01T00:00:00Z")},
    )
    sandbox.gitplus("knowledge", "check", "--strict", "--at", "2027-01-30T23:59:59Z")
    sandbox.gitplus("knowledge", "check", "--strict", "--at", "2027-01-31T00:00:00Z", status=1)
    write(sandbox, {f"{HOME}/broken.md": "No front matter"})
    assert "1 invalid" in sandbox.gitplus("knowledge", "check", status=1).stdout


def test_citations(ann, bob):
    good, redacted, revoked = ann.note("zanzibar"), ann.note("gone"), bob.note("bob's", "b")
    bob.sync(), ann.sync()
    ann.gitplus("knowledge", "new", "made", "--cite", good[:10])
    ann.redact(redacted)
    ann.revoke(bob, "compromised")
    commit(ann, {})
    astray = ann.git("commit-tree", ann.edited(good, "produced", "opened"), "-m", "on no ref")
    cited = {"made": good, "r": redacted, "v": revoked, "n": "3" * 40, "c": ann.git("rev-parse", "HEAD"), "a": astray}
    write(
        ann, {f"{HOME}/{n}.md": concept(f"sources: [{{resource: 'gitplus:record:sha1:{cited[n]}'}}]") for n in "rvnca"}
    )
    assert {c.id: (c.citations[0].state, c.standing) for c in checking.check(ann.store).concepts} == {
        "made": ("verified", "current"),
        "r": ("redacted", "stale"),
        "v": ("revoked", "invalid"),
        "n": ("not-here", "unknown"),
        "c": ("not-a-record", "invalid"),
        "a": ("not-here", "unknown"),
    }
    made = (ann.repo / HOME / "made.md").read_text()
    assert ids.qualify(good) in made
    assert "zanzibar" not in made
    assert "it is redacted" in ann.gitplus("knowledge", "new", "x", "--cite", redacted, status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["../out"], "cannot name a Concept"),
        (["index"], "cannot name a Concept"),
        (["taken"], "exists already"),
        (["x", "--bundle", "../out"], "inside the repository"),
        (["x", "--evidence", "nowhere"], "no tracked file"),
        (["x", "--evidence", "a:2-9"], "It has 1 lines"),
        (["x", "--body", "ghp_" + "a1" * 15], "credential"),
    ],
)
def test_new_refuses(sandbox, arguments, said):
    commit(sandbox, {"a": "a\n", f"{HOME}/taken.md": CLEAN})
    assert said in sandbox.gitplus("knowledge", "new", *arguments, status=2).stderr
    assert not sandbox.git("status", "--porcelain")


def test_context_offers_concepts_with_their_evidence_and_marks_the_stale(sandbox):
    commit(sandbox, {"policy.json": "{}\n", "auth.py": "def refresh_token(): ...\n"})
    sandbox.gitplus(
        "knowledge", "new", "fixture", "--title", "Token refresh needs a fixture", "--evidence", "policy.json"
    )
    old = concept("status: deprecated") + "Token refresh is by hand."
    commit(sandbox, {f"{HOME}/old.md": old, f"{HOME}/logo.md": concept("title: The logo is blue")})

    def items():
        pack = sandbox.json("context", "for", "--task", "Fix the token refresh")["pack"]
        return {item["path"].removeprefix(f"{HOME}/"): (item["reason"], item.get("stale")) for item in pack["items"]}

    found = items()
    assert (found["fixture.md"], found["policy.json"]) == (("concept", None), ("concept-evidence", None))
    assert found["old.md"] == ("text-match", True)
    assert "logo.md" not in found
    write(sandbox, {"policy.json": "[]\n"})
    assert items()["fixture.md"] == ("concept", True)
