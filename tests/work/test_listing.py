from datetime import UTC, datetime

import pytest

from gitplus.audit.documents import audit_document
from gitplus.audit.listing import Filter, list_sessions
from gitplus.audit.reader import Reader
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.session import DecisionRequested, SessionProduced
from gitplus.work.gists import list_decisions
from gitplus.work.opening import open_session
from gitplus.work.writing import write
from tests.support.project import commit


def named(day):
    return ids.derived_id(int(datetime(2024, 3, day, 12, tzinfo=UTC).timestamp() * 1000), b"")


FIRST, SECOND, THIRD = map(named, (1, 2, 3))


@pytest.fixture
def busy(sandbox):
    commit(sandbox, {"a": "a"})
    with sandbox.writer() as writer:
        open_session(writer, FIRST, "claude", "refs/heads/feature/auth")
        open_session(writer, SECOND, "codex", "refs/heads/main")
        open_session(writer, THIRD, "claude", "refs/heads/main")
        write(writer, SECOND, SessionProduced(commits=[], refs=["feature/auth"], pulls=[]))
        write(writer, FIRST, DecisionRequested(question="Which?", options=["a", "b"], refs=[]))
    return sandbox


def test_filters(busy):
    def listed(*options):
        return [session["id"] for session in busy.json("session", "list", *options)["sessions"]]

    assert listed("--branch", "refs/heads/feature/auth") == [SECOND, FIRST]
    assert listed("--branch", "HEAD", "--agent", "Claude") == [THIRD]
    assert listed("--since", "2024-03-02", "--until", "2024-03-02") == [SECOND]
    assert listed("--until", "2024-03-02T11:00") == [FIRST]
    assert listed("-n", "1") == [THIRD]
    assert "no session matches" in busy.gitplus("session", "list", "--branch", "auth").stderr
    assert "is not a time" in busy.gitplus("session", "list", "--since", "03/02/2024", status=2).stderr


def test_pages(busy):
    page = list_sessions(Store.open(busy.repo), Filter(agent="claude"), limit=1, offset=1)
    assert ([summary.id for summary in page.sessions], page.total) == ([FIRST], 2)


@pytest.mark.parametrize("name", ["feature/auth", "refs/heads/feature/auth", "origin/feature/auth"])
def test_show_a_branch(busy, name):
    busy.git("update-ref", "refs/remotes/origin/feature/auth", "HEAD")
    shown = busy.json("session", "show", "--branch", name)
    assert (shown["session"], shown["otherSessions"]) == (SECOND, [FIRST])


def test_decisions_across_sessions(busy):
    store = Store.open(busy.repo)
    assert [(a.session, a.decision.question) for a in list_decisions(store, only_open=True)] == [(FIRST, "Which?")]
    busy.gitplus("session", "answer", "--session", FIRST, "--chose", "b")
    assert list_decisions(store, only_open=True) == []
    assert list_decisions(store)[0].decision.chose == "b"


def test_a_branch_of_the_reference_fixture(upstream):
    assert upstream.json("session", "show", "--branch", "feature/docs")["session"].startswith("01a2d540-0e98")


def test_many_sessions_read_at_once_as_they_do_alone(ann):
    names = [f"s{number}" for number in range(12)]
    records = [ann.note(f"note {name}", name) for name in names[1:]]
    for name in names[::4]:
        ann.record({"type": "tool-operation", "tool": {"name": name}}, session=name)
    ann.redact(records[1])
    ann.git("update-ref", "-d", ids.TRACE_REFS + "s4")
    with Reader(ann.store) as reader:
        alone, at_once = list(map(reader.session, names)), list(reader.sessions(names))
    assert list(map(audit_document, at_once)) == list(map(audit_document, alone))
    assert (at_once[1].work.notes, [len(session.problems) for session in at_once[1:5]]) == (["note s1"], [0, 1, 0, 1])
