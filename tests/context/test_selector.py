import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitplus import progress
from gitplus.context.briefing import brief
from gitplus.context.selector import counting
from gitplus.context.selector.excerpts import allowances, excerpt
from gitplus.context.selector.selection import Budget
from gitplus.ledger.store import Store
from gitplus.records.context_pack import raw_path
from gitplus.records.context_render import decode_render, render_digest
from tests.support.project import commit, write

TASK = "Fix refreshing tokens"


def selected(sandbox, task=TASK, items=32, size=65536, **options):
    return brief(Store.open(sandbox.repo), task, Budget(items, size), print, **options)


def reasons(briefing):
    return [(item.path, item.reason) for item in briefing.pack.items]


def omitted(briefing):
    return {omission.path: omission.reason for omission in briefing.pack.omissions or ()}


def test_instructions_come_first_and_each_item_has_a_reason(project):
    found = selected(project)
    assert reasons(found) == [
        ("AGENTS.md", "instruction"),
        ("src/auth.py", "text-match"),
        ("tests/test_auth.py", "counterpart"),
    ]
    assert [segment.placement for segment in found.segments] == ["system", "developer", "developer", "user"]
    assert found.pack.items[0].authority.root == found.pack.view.tree == "sha1:" + project.git("rev-parse", "HEAD:")


@pytest.mark.parametrize(
    ("task", "first"),
    [
        ("see ./src/billing.py:12, about the refresh token", ("src/billing.py", "named")),
        ("Look at `BILLING.PY`.", ("src/billing.py", "named")),
        ("billing", ("src/billing.py", "path-match")),
        ("refreshToken", ("src/auth.py", "text-match")),
        ("修复登录问题", ("notes.txt", "text-match")),
        ("GRÖSSE Übergröße", ("sizes.txt", "text-match")),
    ],
)
def test_the_best_file_leads(project, task, first):
    commit(project, {"notes.txt": "用户登录的说明\n", "sizes.txt": "die übergröße\n"})
    assert reasons(selected(project, task))[1] == first


def test_nested_and_linked_instructions(project):
    (project.repo / "CLAUDE.md").symlink_to("AGENTS.md")
    (project.repo / "GEMINI.md").symlink_to("../.gitconfig")
    commit(project, {"src/agents.md": "Use tabs.\n", "docs/AGENTS.md": "Be brief.\n"})
    found = selected(project)
    assert [item.path for item in found.pack.items if item.authority] == ["AGENTS.md", "src/agents.md"]
    assert omitted(found) == {"GEMINI.md": "symlink"}


def test_the_pack_does_not_depend_on_the_index_or_the_clone(project):
    for number in range(6):
        commit(project, {f"src/part{number % 4}.py": "token " * (number + 1) + "refresh\n" * (number % 3)})
        warm = selected(project)
    project.git("clone", "-q", ".", "../other")
    assert selected(project.at(project.home / "other")) == warm
    [index] = (project.repo / ".git/gitplus/selector").glob("*.sqlite")
    index.write_bytes(b"not a database" * 100)
    assert selected(project) == warm
    shutil.rmtree(project.repo / ".git/gitplus")
    assert selected(project, revision="main") == warm


def test_a_dirty_view_is_the_tracked_files_on_disk(project):
    project.git("mv", "src/auth.py", "src/login.py")
    write(project, {"src/billing.py": "refresh = 'edited'\n", "untracked.py": "refresh token\n"})
    (project.repo / "AGENTS.md").unlink()
    before = project.git("status", "--porcelain"), project.git("count-objects")
    found = selected(project)
    assert [item.path for item in found.pack.items] == ["src/login.py", "src/billing.py"]
    assert found.segments[1].body == b"refresh = 'edited'\n"
    assert (project.git("status", "--porcelain"), project.git("count-objects")) == before
    assert not project.holds("blob 19\0refresh = 'edited'")
    assert reasons(selected(project, revision="HEAD"))[1][0] == "src/auth.py"


def test_what_cannot_be_shown_is_listed(project):
    (project.repo / "token-link").symlink_to("src/auth.py")
    files = {"token.png": b"\0", "token.txt": b"caf\xe9", "token.log": b"x" * (2**20 + 1), ".env": "TOKEN=1\n"}
    commit(project, files | {"token.csv": "small\n"})
    write(project, {"token.csv": b"x" * 6 * 2**20})
    assert omitted(selected(project)) == {
        "token-link": "symlink",
        "token.png": "binary",
        "token.txt": "not-utf-8",
        "token.log": "too-large",
        "token.csv": "too-large",
        ".env": "credentials",
        None: "not-in-view",
    }


def test_gitlinks_and_odd_names_are_exposed_and_verified(project):
    names = [b"token \xff.py", b'"token".py', "token é\n\x1b[31m.py".encode(), b"-token*.py", b"empty-token"]
    write(project, {name: "" if b"empty" in name else "refresh\n" for name in names})
    project.git("add", "--all")
    (project.repo / "lib/token").mkdir(parents=True)
    project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib/token")
    done = project.run("git+", "context", "for", "--task", TASK, "--session", "s", "--render")
    segments = decode_render(os.fsencode(done.stdout))
    items = [why["item"] for why in project.json("context", "why", "s")["reasons"]]
    assert {raw_path(item["path"]) for item in items} >= {*names, b"lib/token"}
    assert f"lib/token @ sha1:{'1' * 40}\n".encode() in [segment.body for segment in segments]
    [exposure] = project.json("context", "audit")["exposures"]
    assert exposure["view"] == {"state": "verified"}
    assert exposure["renderDigest"] == render_digest(os.fsencode(done.stdout))
    assert "\x1b" not in project.gitplus("context", "why", "s").stdout
    assert project.gitplus("context", "why", "s", os.fsdecode(names[0])).stdout.count("in the view") == 1


@pytest.mark.parametrize(("items", "size"), [(1, 10), (3, 100), (5, 3000), (100, 20_000), (10, 2**22)])
def test_budgets_hold_and_every_match_is_accounted_for(project, items, size):
    body = "filler = 'é'\n" * 200
    commit(project, {f"lib/m{n}.py": body + "refresh_token()\n" + body for n in range(40)})
    found = selected(project, items=items, size=size)
    assert 0 < len(found.pack.items) <= items
    assert sum(len(segment.body) for segment in found.segments[:-1]) <= size
    assert len(found.pack.items) + sum(omission.count or 1 for omission in found.pack.omissions) in (42, 43)
    for item, segment in zip(found.pack.items, found.segments, strict=False):
        assert segment.body == (project.repo / item.path).read_bytes()[slice(*item.range or [None])]
        assert b"refresh_token" in segment.body or not item.path.startswith("lib/")


def test_a_repository_with_no_commit(sandbox):
    assert sandbox.json("context", "for", "--task", TASK, "--session", "s")["pack"]["items"] == []
    write(sandbox, {"token.py": "x\n"})
    sandbox.git("add", ".")
    assert json.dumps(sandbox.json("context", "for", "--task", TASK, "--session", "s")).count("token.py") == 1
    assert {exposure["view"]["state"] for exposure in sandbox.json("context", "audit")["exposures"]} == {"verified"}


@given(st.lists(st.integers(0, 5000), max_size=20), st.integers(0, 20_000))
def test_shares_fit_the_budget_and_cut_nothing_needlessly(sizes, budget):
    shares = allowances(sizes, budget)
    assert sum(shares) <= budget
    assert all(share <= size for share, size in zip(shares, sizes, strict=False))
    assert shares == sizes or sum(sizes) > budget


@given(st.lists(st.sampled_from(["token", " ", "\n", "\r\n", "é", "other"]), min_size=1), st.integers(2, 40))
def test_an_excerpt_is_whole_characters_within_its_allowance(words, allowance):
    text = "".join(words).encode()
    start, stop = excerpt(text, allowance, {"token": 1})
    assert 0 < stop - start <= allowance
    assert text[start:stop].decode()


def test_old_versions_are_dropped_from_the_index(project, monkeypatch):
    monkeypatch.setattr("gitplus.context.selector.word_index._SLACK", 1)
    for number in range(8):
        commit(project, {f"lib/{name}.py": f"{name} version{number} " + "token " * number for name in "abcd"})
        warm = selected(project)
    [index] = (project.repo / ".git/gitplus/selector").glob("*.sqlite")
    with closing(sqlite3.connect(index)) as database:
        assert database.execute("SELECT count(*) FROM blobs").fetchone()[0] < 4 + 8 * 4
    shutil.rmtree(index.parent)
    assert selected(project) == warm


def test_first_calls_at_the_same_time_agree(project):
    commit(project, {f"lib/m{n}.py": f"token{n} " + "refresh " * (n % 9) for n in range(1200)})
    started = [project.start("git+", "context", "for", "--task", TASK, "--session", "s", "--json") for _ in range(3)]
    assert len({json.loads(process.communicate()[0])["packId"] for process in started}) == 1
    assert [found["view"]["state"] for found in project.json("context", "audit")["exposures"]] == ["verified"] * 3


@pytest.mark.parametrize("python", [sys.executable, "false", "/no/such/python"])
def test_other_processes_count_as_this_one_does_and_it_does_what_they_fail_to(project, monkeypatch, python):
    commit(project, {"empty": "", "binary": b"\0token", "large": "token " * 2**18})
    repository = Store.open(project.repo).checkout
    oids = [*{line.split()[2] for line in project.git("ls-tree", "-r", "HEAD").splitlines()}, "0" * 39 + "1"]
    alone = sorted(counting.rows(repository, oids))
    monkeypatch.setattr(counting, "_BLOBS_A_PROCESS", 1)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    monkeypatch.setattr("sys.executable", python)
    if python == sys.executable and os.path.exists(python):
        monkeypatch.setattr(counting, "count_terms", None)
    shared = sorted(row._replace(tokens=sorted(row.tokens.split())) for row in counting.rows(repository, oids))
    assert shared == [row._replace(tokens=sorted(row.tokens.split())) for row in alone]
    assert len(shared) == len(oids) - 1


def test_indexing_says_how_far_it_is(project):
    told = []
    with progress.watched(told.append):
        selected(project)
    last = [step for step in told if step and step.name == "Indexing files"][-1]
    assert last.done == last.total > 0
