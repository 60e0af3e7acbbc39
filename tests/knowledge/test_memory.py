import pytest

from gitplus.knowledge import memory
from gitplus.records import ids
from gitplus.records.session import SessionProduced
from tests.support.project import commit, write


def texts(person):
    return [(entry.kind, entry.text, entry.observations) for entry in memory.distill(person.store).entries]


def test_notes_are_merged_ranked_and_sourced(ann):
    record = ann.note("Gotcha: needs  the fixture", "c")
    for session, note in [
        ("a", "gotcha: needs the\nfixture"),
        ("c", "gotcha: needs the fixture"),
        ("z", "see https://x.invalid"),
    ]:
        ann.note(note, session)
    assert texts(ann) == [
        ("Gotcha", "needs the fixture", 2),
        ("note", "see https://x.invalid", 1),
        ("note", "first", 1),
    ]
    before = ann.git("for-each-ref")
    shown = ann.json("session", "memory", "--distill")
    assert shown["entries"][0]["sources"][0] == {"session": "c", "record": ids.qualify(record)}
    assert ann.git("for-each-ref") == before


def test_it_is_bounded_in_utf_16_units(ann):
    for number in range(3):
        ann.note(f"{number}" + "🙂" * 3000)
    found = memory.distill(ann.store)
    assert (len(found.entries), found.omitted) == (3, 1)
    assert len("\n".join(found.lines()).encode("utf-16-le")) <= 2 * memory.MAX_UNITS


def test_only_trusted_notes_count(team, ann, bob):
    stranger = team.clone("cy")
    stranger.sync()
    stranger.note("not admitted")
    bob.note("from bob")
    stranger.sync(), bob.sync(), ann.sync()
    assert {text for _, text, _ in texts(ann)} == {"first", "from bob"}
    ann.revoke(bob, "compromised")
    assert {text for _, text, _ in texts(ann)} == {"first"}


def test_the_references_note_goes_when_it_repeats_what_was_redacted(ann):
    with ann.writer() as writer:
        inline = SessionProduced(commits=[], refs=[], pulls=[], note="gotcha: zanzibar")
        [[record]] = writer.append({ids.SESSION_REFS + "old": [inline]}).values()
    text = "\n".join(memory.distill(ann.store).lines())
    ann.git("notes", "--ref", memory.REFERENCE_NOTE, "add", "-m", text, ids.GENESIS_REF)
    ann.redact(ann.note("never distilled"))
    assert ann.git("for-each-ref", memory.REFERENCE_NOTE)
    ann.redact(record)
    assert not ann.git("for-each-ref", memory.REFERENCE_NOTE)
    assert texts(ann) == [("note", "first", 1)]


@pytest.fixture
def noted(sandbox):
    commit(sandbox, {"src/auth.py": "def refresh(): ...\n"})
    sandbox.gitplus("session", "open")
    note = "gotcha: token refresh in src/auth.py calls zanzibar"
    return sandbox.gitplus("session", "produce", "--commit", "HEAD", "--note", note).stdout.strip()


def test_context_recalls_what_bears_on_the_task_and_marks_it_stale(sandbox, noted):
    task = ("context", "for", "--task", "Fix the token refresh")
    [aside] = sandbox.json(*task)["memory"]
    assert (aside["records"], aside["stale"]) == ([noted], False)
    assert "memory" not in sandbox.json("context", "for", "--task", "Paint the logo")
    write(sandbox, {"src/auth.py": "def refresh(): pass\n"})
    assert "calls zanzibar (stale)" in sandbox.gitplus(*task, "--text").stdout


def test_no_exposure_keeps_a_notes_text(sandbox, noted):
    task = ("context", "for", "--task", "Fix the token refresh", "--session", "next", "--text")
    assert "zanzibar" in sandbox.gitplus(*task).stdout
    retained = sandbox.gitplus(*task, "--retain-render", "--share")
    assert "zanzibar" not in retained.stdout
    assert "Memory is left out" in retained.stderr
    sandbox.gitplus("context", "audit", "next")
    sandbox.gitplus("redact", noted, "--reason", "private")
    assert not sandbox.holds("zanzibar")


def test_the_reference_fixture(upstream, shared):
    expected = (shared / "fixtures/upstream/show-after-gc/memory.txt").read_text()
    assert upstream.gitplus("session", "memory").stdout.rstrip() == expected.rstrip()


def test_a_session_past_the_readers_bound_comes_back_when_that_is_raised(ann):
    for text in ("one", "two", "three"):
        ann.note(text, "long")
    ann.git("config", "gitplus.maxRecords", "2")
    assert "three" not in [entry.text for entry in memory.distill(ann.store).entries]
    ann.git("config", "gitplus.maxRecords", "3")
    assert "three" in [entry.text for entry in memory.distill(ann.store).entries]
