"""What `links` reads from Git and from other clones, and the Agent Trace that it writes."""

import os
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitplus.git.repository import Repository
from gitplus.links import agent_trace, commits, strokes, trailer
from gitplus.links.answers import Account, Answer, Line, Link
from gitplus.links.blame import blame
from gitplus.links.files import Files
from gitplus.links.text import Text
from tests.fuzz.bending import torn
from tests.support.sandbox import Sandbox

with_git = settings(max_examples=max(15, settings().max_examples // 8))
paths = st.lists(
    st.sampled_from([b"a", b" ", b"\t", b"\n", b'"', b"\\", b":", b"-", b"*", b"\xff", "é".encode()]),
    min_size=1,
    max_size=4,
).map(b"".join)
rows = st.sampled_from([b"", b"\tx", b"filename a", b"previous 0 a", b"0" * 40 + b" 1 1", b"\r", b"\xff", b"a\rb"])
words = st.sampled_from(
    [
        "Session: a",
        "session:b",
        "Session:  a \r",
        "Session: a b",
        " Session: c",
        "Session:",
        "é",
        "",
        "Session: d\u00a0e",
        "Session: \x0cf",
    ]
)
_NUMBERS = count()


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    return Sandbox.create(tmp_path_factory.mktemp("links"))


def commit(sandbox, *versions, message=b"Work"):
    """A new branch on which each version, a path and its text, is one commit. Returns their ids."""
    script, branch = b"", f"refs/heads/b{next(_NUMBERS)}"
    for path, text in versions:
        quoted = b"".join(b"\\%03o" % byte for byte in path)
        script += b"commit %b\ncommitter A <a> 1 +0000\ndata %d\n%b\n" % (branch.encode(), len(message), message)
        script += b'deleteall\nM 644 inline "%b"\ndata %d\n%b\n' % (quoted, len(text), text)
    checkout = Repository.discover(sandbox.repo)
    checkout.git("fast-import", "--quiet", stdin=script)
    return checkout, checkout.git("rev-list", "--reverse", branch).decode().split()


@with_git
@given(paths, paths, st.lists(rows, max_size=5), st.booleans())
def test_diffs_and_blame_give_back_any_name_and_line(sandbox, old, new, lines, quoting):
    sandbox.git("config", "core.quotePath", quoting)
    text = b"".join(line + b"\n" for line in [b"a first line " * 40, *lines])
    checkout, [first, second] = commit(sandbox, (old, text), (new, text + b"last"))
    with Files(checkout) as files:
        assert {path for path, _, _ in files.in_commits([second])[second]} == {old, new}
        [blob] = [after for path, _, after in files.between(first, second) if path == new]
        assert files.blobs([(second, new), (second, b"none")]) == ["" if b"\n" in new else blob, ""]
    *kept, last = blame(checkout, new, second, None)
    assert [(one.text, one.origin[:2]) for one in kept] == [(line, (first, old)) for line in text.split(b"\n")[:-1]]
    assert (last.text, last.origin) == (b"last", (second, new, (first, old)))


@with_git
@given(st.lists(words, max_size=4))
def test_the_hook_leaves_a_message_with_one_trailer(sandbox, lines):
    (message := sandbox.home / "message").write_bytes("\n".join(["Work", "", *lines, ""]).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(sandbox.repo)
        told = {trailer.SESSION_VARIABLE: "ours", trailer.REPOSITORY_VARIABLE: ".git", "GIT_EDITOR": ":"}
        for name, value in (sandbox.env | told).items():
            patch.setenv(name, value)
        trailer._add_trailer(os.fspath(message), "HEAD")
    checkout, made = commit(sandbox, (b"a", b""), message=message.read_bytes())
    assert len(commits.listed(checkout, made)[0].trailers) == 1


def written():
    stroke = strokes.Stroke(strokes.ADDED, strokes.TOOL, 5, 7, "sha1:ab", b"a.py")
    stroke.marks = list(Text(b"one\ntwo\n").marks({0, 1}).values())
    return strokes.encode([stroke, stroke])


@given(torn(written()))
def test_what_is_read_of_damaged_fingerprints_survives_storage(data):
    def fields(found):
        return [[getattr(stroke, name) for name in stroke.__slots__] for stroke in found]

    found = strokes.decode(data, "s")
    assert fields(strokes.decode(strokes.encode(found), "s")) == fields(found)
    assert all(stroke.cause.isprintable() for stroke in found)


@given(st.lists(st.sampled_from([None, "a", "b c/é"]), max_size=12))
def test_agent_trace_ranges_cover_each_sessions_lines_and_no_other(owners):
    lines = [Line(number, "", None, owner) for number, owner in enumerate(owners, 1)]
    accounts = [Account(Link(name, True), None) for name in dict.fromkeys(filter(None, owners))]
    told = agent_trace._conversations(Answer(accounts, [], None, "a", lines), lines)
    for account, conversation in zip(accounts, told, strict=True):
        covered = [n for span in conversation["ranges"] for n in range(span["start_line"], span["end_line"] + 1)]
        assert covered == [line.number for line in lines if line.session == account.link.session]
        assert conversation["url"].isascii()
