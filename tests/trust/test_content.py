import pytest

from gitplus.errors import BadInput
from gitplus.ledger.content import Contents, State
from gitplus.ledger.parcel import Parcel
from gitplus.records import ids
from gitplus.records.payload import Expired, Redacted
from gitplus.records.session import SessionProduced

REF = ids.SESSION_REFS + "s"
TOKEN = "ghp_" + "madeup0123456789" * 2


def produced(**fields):
    return SessionProduced(commits=[], refs=[], pulls=[], **fields)


def note(writer, text):
    parcel = Parcel(writer.store)
    return writer.append({REF: [parcel.veil(produced(note=text), "note")]}, parcel=parcel)[REF][0]


def test_text_is_salted_and_hangs_from_one_parentless_ref(sandbox):
    with sandbox.writer() as writer:
        records = [note(writer, "the same words") for _ in range(2)]
    assert sandbox.json("session", "show")["notes"] == ["the same words"] * 2
    assert "the same words" not in sandbox.git("show", f"{records[0]}:event.json")
    assert sandbox.git("rev-list", "--count", "refs/hub/content/s") == "1"
    assert len(set(sandbox.git("ls-tree", "-r", "--object-only", "refs/hub/content/s").split())) == 2
    sandbox.fsck()


def test_reads_tell_the_four_states_apart(sandbox):
    with sandbox.writer() as writer:
        parcel = Parcel(writer.store)
        names = [parcel.blob(b"bytes %d" % n) for n in range(3)] + [Parcel(writer.store).blob(b"kept private")]
        oids = writer.append({REF: [produced(content={"x": name}) for name in names]}, parcel=parcel)[REF]
        redacted = Redacted(target="", target_commit=ids.qualify(oids[1]), reason="mistake")
        writer.append({REF: [redacted, Expired([ids.qualify(oids[2])])]})
        with Contents(writer.store, "s") as contents:
            assert list(map(contents.read, oids, names)) == [
                (State.PRESENT, b"bytes 0"),
                (State.REDACTED, None),
                (State.EXPIRED, None),
                (State.NOT_SHARED, None),
            ]
        again = writer.append({REF: [produced(content={"x": name}) for name in names[1:3]]}, parcel=parcel)[REF]
        with Contents(writer.store, "s") as contents:
            assert [found.state for found in map(contents.read, again, names[1:3])] == [State.NOT_SHARED, State.PRESENT]


def test_a_tree_is_copied_from_another_store(sandbox, tmp_path):
    other = sandbox.create(tmp_path / "other")
    (other.repo / "file").write_text("dirty work")
    other.git("add", "file")
    with sandbox.writer() as writer, other.writer() as source:
        parcel = Parcel(writer.store)
        view = parcel.copy(source.store.records, other.git("write-tree"))
        writer.append({REF: [produced(content={"view": view})]}, parcel=parcel)
    assert sandbox.git("show", f"{ids.bare(view)}:file") == "dirty work"
    sandbox.fsck()


@pytest.mark.parametrize("saved", ["ACME-\\d+\n", "\ufeffACME-\\d+\r\n", "# ours\n\n  ACME-\\d+  \n\n"])
def test_credentials_and_the_repositorys_own_patterns_are_scrubbed(sandbox, saved):
    (sandbox.repo / ".gitplus").mkdir()
    (sandbox.repo / ".gitplus/secret-patterns").write_bytes(saved.encode())
    sandbox.git("config", "gitplus.secretPattern", "badge [a-z]{4}")
    with sandbox.writer() as writer:
        note(writer, f"use\\n{TOKEN} or ACME-4711 or badge wxyz")
    assert sandbox.json("session", "show")["notes"] == ["use\\n[redacted] or [redacted] or [redacted]"]
    assert not sandbox.holds(TOKEN)


def test_a_bad_pattern_stores_nothing(sandbox):
    sandbox.git("config", "gitplus.secretPattern", "(")
    with sandbox.writer() as writer, pytest.raises(BadInput, match="no regular expression"):
        note(writer, "words")


@pytest.mark.parametrize(
    "words",
    [
        ("session", "open", "--agent"),
        ("session", "produce", "--pull"),
        ("session", "produce", "--ref"),
        ("task", "open", "--title", "Fix it", "--pull"),
    ],
)
def test_the_repositorys_own_patterns_guard_typed_names_too(sandbox, words):
    sandbox.git("config", "gitplus.secretPattern", "ACME-[0-9]+")
    sandbox.gitplus("session", "open")
    assert "could never be erased" in sandbox.gitplus(*words, "ACME-4711", status=2).stderr
    assert not sandbox.holds("ACME-4711")
