"""`git+ usage`, and the index behind it."""

import csv
import shutil
import sqlite3
from contextlib import closing

import pytest

from gitplus.records import ids, trace
from gitplus.work.opening import open_session

DAY, NEW_YEAR = 86_400, 1_767_225_600


def call(second, model="gpt-4o", span=None, taken=1000, producer="sdk"):
    return trace.InvocationTelemetry(
        capture=trace.Capture("otel", None, "a" * 32, f"{span or second + 1:016x}", None, "span", producer),
        model=trace.Model("openai", model),
        response=trace.Response(id="chatcmpl-the0same0id0every0time"),
        usage=trace.Usage("provider", taken, 100),
        timing=trace.Timing((NEW_YEAR + second) * 10**9, (NEW_YEAR + second + 1) * 10**9),
    )


def add(sandbox, session, *calls, agent="claude", branch="main"):
    with sandbox.writer() as writer:
        open_session(writer, session, agent, f"refs/heads/{branch}")
        writer.append({ids.TRACE_REFS + session: calls})


@pytest.fixture
def used(sandbox):
    add(sandbox, "a", call(0), call(DAY))
    add(sandbox, "b", call(DAY + 10, "=home-made"), agent="codex", branch="topic")
    return sandbox


def calls(sandbox, *options):
    return sandbox.json("usage", *options)["total"].get("invocations")


def test_every_grouping(used):
    for by, expected in {
        "day": {"2026-01-01": 1, "2026-01-02": 2},
        "model": {"gpt-4o": 2, "=home-made": 1},
        "agent": {"claude": 2, "codex": 1},
        "session": {"a": 2, "b": 1},
        "branch": {"main": 2, "topic": 1},
    }.items():
        assert {row[by]: row["invocations"] for row in used.json("usage", "--by", by)["rows"]} == expected


def test_since_and_days_are_in_local_time(used):
    assert (calls(used, "--since", "2026-01-02"), calls(used, "--since", "1h")) == (2, None)
    used.env["TZ"] = "EST5"
    assert (calls(used, "--since", "2026-01-01"), used.json("usage")["rows"][0]["day"]) == (2, "2025-12-31")
    assert "is not a time" in used.gitplus("usage", "--since", "soon", status=2).stderr


def test_an_unpriced_model_is_named_and_never_zero_until_it_gets_a_price(used):
    rows = list(csv.DictReader(used.gitplus("usage", "--by", "model", "--csv").stdout.splitlines()))
    assert [(row["model"], row["inputTokens"], row["costUsd"]) for row in rows] == [
        ("'=home-made", "1000", ""),
        ("gpt-4o", "2000", "0.007"),
    ]
    assert "=home-made" in used.gitplus("usage").stdout
    for kind in ("input", "output"):
        used.git("config", f"gitplus.price.=home-made.{kind}", "10")
    total = used.json("usage")["total"]
    assert (total["costUsd"], total.get("unpricedModels")) == (0.018, None)


def test_a_call_in_two_sessions_counts_once_and_a_reused_id_does_not_merge(sandbox):
    add(sandbox, "a", call(0), call(10))
    add(sandbox, "b", call(0), call(10, span=99, producer="other"), call(20))
    assert calls(sandbox) == 3
    for prefix in (ids.SESSION_REFS, ids.TRACE_REFS):
        sandbox.git("update-ref", "-d", prefix + "a")
    assert calls(sandbox) == 3


def test_huge_counts_do_not_overflow(sandbox):
    add(sandbox, "a", *(call(2 * second, taken=2**52) for second in range(2050)))
    assert sandbox.json("usage")["total"]["inputTokens"] == 2050 * 2**52


@pytest.mark.parametrize("harm", ["stale", "corrupt", "locked", "unwritable"])
def test_a_bad_index_changes_no_answer(used, harm):
    assert calls(used) == 3
    add(used, "c", call(50))
    [index] = (used.repo / ".git" / "gitplus").glob("audit-*.sqlite")
    with closing(sqlite3.connect(index if harm == "locked" else ":memory:")) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        if harm == "corrupt":
            index.write_bytes(index.read_bytes()[:4096] + b"x" * 50_000)
        elif harm == "unwritable":  # Permissions would not stop root.
            shutil.rmtree(index.parent)
            index.parent.touch()
        assert calls(used) == 4
        assert len(used.json("session", "list")["sessions"]) == 3
