import json
import sqlite3
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitplus.errors import BadInput
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.session import SessionProduced
from gitplus.records.trace import Tool, ToolOperation
from gitplus.search import words
from gitplus.search.finder import Query, search
from tests.support import otlp
from tests.support.project import commit
from tests.support.sandbox import Sandbox


def found(person, text="", **filters):
    hits = search(Store.open(person.repo), Query(text, **filters), 100).results
    return sorted((hit.field, hit.excerpt) for hit in hits)


def say(person, text, session="one"):
    messages = json.dumps([{"role": "user", "parts": [{"type": "text", "content": text}]}])
    failing = otlp.chat(told={"error.type": "RateLimitError"}, status={"code": 2})
    request = otlp.traces(otlp.chat(told={"gen_ai.input.messages": messages}), failing, otlp.tool("read_file"))
    person.git("config", "gitplus.captureContent", "true")
    person.gitplus("ingest", "--session", session, "-", stdin=json.dumps(request))


def in_derived_state(person, text):
    return any(text.encode() in path.read_bytes() for path in person.store.state.rglob("*") if path.is_file())


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    sandbox = Sandbox.create(tmp_path_factory.mktemp("busy"))
    commit(sandbox, {"src/billing.py": "def invoice(): ...\n"})
    commit(sandbox, {"docs/guide.md": "Read me\n"})
    sandbox.gitplus(
        "session", "open", "--session", "one", "--agent", "claude", "--prompt", "Résumé 日本語の文書 auth policy"
    )
    sandbox.gitplus("session", "produce", "--commit", "HEAD", "--note", "gotcha: the policy of auth")
    sandbox.gitplus("session", "ask", "--question", "Which behaviour stays?", "--option", "strict,legacy")
    say(sandbox, "Why is the walrus \x1b[2J late?")
    sandbox.gitplus("context", "for", "--task", "Round each invoice", "--session", "two", "--retain-render")
    sandbox.gitplus("run", "--session", "three", "--", sys.executable, "-c", "open('made up.txt', 'w').write('x')")
    sandbox.gitplus("task", "open", "--title", "Rewrite the auth policy")
    return sandbox


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RESUME", [("prompt", "Résumé 日本語の文書 auth policy")]),
        ("本語", [("prompt", "Résumé 日本語の文書 auth policy")]),
        ('"policy of auth"', [("note", "gotcha: the policy of auth")]),
        ("legacy behav", [("question", "Which behaviour stays? · strict · legacy")]),
        ("rewrite", [("task", "Rewrite the auth policy")]),
        ("docs/guide.md", [("committed", "docs/guide.md")]),
        ("billing", [("shown", "src/billing.py")]),
        ("up.txt", [("changed", "made up.txt")]),
        ("read_file", [("tool", "read_file")]),
        ("openai gpt-4", [("model", "openai gpt-4o")]),
        ("limit", [("error", "RateLimitError in gpt-4o")]),
        ("invoice", [("render", "Round each invoice"), ("render", "def invoice(): ...")]),
        ("walrus", [("input", "Why is the walrus \x1b[2J late?")]),
        ("three", [("id", "three")]),
        ("walrus OR rewrite", []),
    ],
)
def test_each_kind_is_found(busy, text, expected):
    assert found(busy, text) == expected


def test_filters(busy):
    def kinds(*options):
        return sorted(hit["field"] for hit in busy.json("search", "auth", "policy", *options)["results"])

    assert kinds() == kinds("--since", "1h") == ["note", "prompt", "task"]
    assert kinds("--kind", "Task,tool") == ["task"]
    assert kinds("--agent", "claude", "--branch", "main") == ["note", "prompt"]
    assert kinds("--tool", "read_file", "--model", "gpt-4o", "--path", "docs") == ["note", "prompt"]
    assert kinds("--session", "two") == kinds("--until", "2020-01-01") == kinds("--tool", "walrus") == []
    assert found(busy, kinds=["error"]) == [("error", "RateLimitError in gpt-4o")]


def test_pages_and_marks(busy):
    store = Store.open(busy.repo)
    pages = [search(store, Query("auth"), 2, offset) for offset in (0, 2)]
    assert [(page.total, len(page.results)) for page in pages] == [(3, 2), (3, 1)]
    hits = [hit for page in pages for hit in page.results]
    assert [hit.field for hit in hits] == ["task", "note", "prompt"]
    assert {hit.excerpt[start:end] for hit in hits for start, end in hit.matches} == {"auth"}


def test_what_is_printed(busy):
    assert "input      Why is the walrus \\x1b[2J late?" in busy.gitplus("search", "walrus").stdout
    assert "The newest 1 of 3" in busy.gitplus("search", "auth", "-n", "1").stdout
    assert "nothing matches" in busy.gitplus("search", "unicorn").stderr
    for wrong in ([], ["***"], ["--kind", "nothing"], ["x" * 1001]):
        busy.gitplus("search", *wrong, status=2)


@given(text=st.text(st.sampled_from('"*^():-+ \0\x01\udc80aé日NEAROD'), max_size=20))
def test_no_query_is_syntax(text):
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE words USING fts5(text)")
    database.execute("INSERT INTO words VALUES (?)", [words.indexed(text)])
    try:
        expression = words.expression(text)
    except BadInput:
        assert not any(map(str.isalnum, text))
    else:
        assert not expression or database.execute("SELECT 1 FROM words(?)", [expression]).fetchall()


def test_a_damaged_index_costs_only_time(ann):
    assert found(ann, "first")
    for path in ann.store.state.glob("search-*"):
        path.write_bytes(b"no database" * 100)
    assert found(ann, "first")


def test_a_commit_that_is_fetched_later_gives_its_paths(ann, bob):
    commit(ann, {"late.py": "x"})
    ann.gitplus("session", "produce", "--commit", "HEAD")
    ann.sync(), bob.sync()
    assert found(bob, "late") == []
    bob.git("fetch", "-q", ann.repo, "main")
    assert found(bob, "late") == [("committed", "late.py")]


def test_only_trusted_records_are_found(ann, bob):
    for person, name in ((bob, "grep"), (bob, "sed"), (ann, "grep"), (bob, "grep")):
        person.sync()
        with person.writer() as writer:
            writer.append({ids.TRACE_REFS + "s": [ToolOperation(tool=Tool(name))]})
        person.sync()
    ann.sync()
    assert found(ann, kinds=["tool"]) == [("tool", "grep"), ("tool", "sed")]
    ann.revoke(bob, "compromised")
    assert found(ann, kinds=["tool"]) == [("tool", "grep")]


@pytest.mark.parametrize("way", ["record", "session", "expiry"])
def test_erased_text_is_in_no_index_of_any_clone(ann, bob, way):
    note = ann.note("call zanzibar", "one")
    say(ann, "zanzibar is late")
    ann.sync(), bob.sync()
    for person in (ann, bob):
        assert len(found(person, "zanzibar")) == 2
        assert "zanzibar" in person.gitplus("session", "memory").stdout
    if way == "expiry":
        ann.gitplus("gc", "--older-than", "0s")
    elif way == "session":
        ann.redact(session="one")
    else:
        ann.redact(note)
        ann.redact(ann.json("search", "zanzibar")["results"][0]["record"])
    ann.sync()
    bob.git("fetch", "-q", "origin", "refs/hub/session/*:refs/hub/session/*", "refs/hub/trace/*:refs/hub/trace/*")
    assert found(bob, "zanzibar") == []  # The tombstones are here, and so is the text.
    bob.sync()
    for person in (ann, bob):
        assert not person.holds("zanzibar")
        assert found(person, "zanzibar") == []
        assert "zanzibar" not in person.gitplus("session", "memory").stdout


def test_redacted_text_that_is_in_the_chain_leaves_the_indexes_too(ann, bob):
    inline = SessionProduced(commits=[], refs=[], pulls=[], note="call zanzibar")
    with ann.writer() as writer:
        writer.append({ids.SESSION_REFS + "s": [inline], ids.TRACE_REFS + "s": [ToolOperation(tool=Tool("zanzibar"))]})
    ann.sync(), bob.sync()
    for person in (ann, bob):
        assert len(found(person, "zanzibar")) == 2
        person.gitplus("session", "memory")
    for ref in (ids.SESSION_REFS, ids.TRACE_REFS):
        ann.redact(ann.git("rev-parse", ref + "s"))
    ann.sync(), bob.sync()
    for person in (ann, bob):
        assert not in_derived_state(person, "zanzibar")
        assert found(person, "zanzibar") == []
        assert not in_derived_state(person, "zanzibar")


def test_the_reference_fixture(upstream):
    assert found(upstream, "changelog") == [
        ("note", "convention: changelog entries are past tense"),
        ("prompt", "Tidy the changelog"),
    ]
    assert found(upstream, "revocation") == []
    results = upstream.json("search", "--kind", "session,decision,task", "-n", "100")["results"]
    assert results
    assert not [hit for hit in results if hit["record"].startswith("sha1:bad158ca")]


def test_a_linked_commit_gives_its_session_and_its_paths(ann):
    commit(ann, {"base": "x"})
    work = "echo 'total = price * quantity + shipping_fee' > sums.py; git add sums.py; git commit -qm Sum"
    ann.gitplus("run", "--session", "coder", "--", "sh", "-c", work)
    ann.git("push", "-q", "origin", "main")
    ann.sync()
    assert [field for field, _ in found(ann, "sums.py")] == ["changed", "committed", "written"]
    assert [session["id"] for session in ann.json("session", "list", "--range", "HEAD~..HEAD")["sessions"]] == ["coder"]
    assert ann.json("search", "first", "--range", "HEAD~..HEAD")["total"] == 0
