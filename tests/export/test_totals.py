"""Whatever reads an export arrives at the sums of `usage`."""

import json
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import gitplus
from gitplus.audit.totals import TOKEN_FIELDS, Totals
from gitplus.audit.usage import GROUPINGS
from gitplus.capture.ingest import ingest
from gitplus.records import ids, trace
from tests.export import history
from tests.support.sandbox import Sandbox

FIXTURES = Path(__file__).parents[1] / "fixtures"
KEYS = {"day": "day::VARCHAR", "model": "coalesce(model, 'unknown model')"}
SUMS = f"""
SELECT {{key}}, count(*), {", ".join(f"sum({name})" for name in TOKEN_FIELDS)}, sum(cost_usd),
    list_sort(list_distinct(list(price_source))),
    list_sort(list_distinct(list({KEYS["model"]}) FILTER (usage_source IS NOT NULL AND cost_usd IS NULL))),
    count(*) FILTER (usage_source IS NULL AND status IS DISTINCT FROM 'error'),
    count(*) FILTER (usage_source = 'estimated')
FROM '{{path}}' GROUP BY 1
"""


def summed(path, by):
    found = duckdb.sql(SUMS.format(key=KEYS.get(by, by), path=path)).fetchall()
    return {
        key: Totals(*counts, None if cost is None else float(cost), sources, unpriced or [], without, estimated)
        for key, *counts, cost, sources, unpriced, without, estimated in found
    }


def ingested(folder, *paths):
    sandbox = Sandbox.create(folder)
    with sandbox.writer(lasting=True) as writer:
        assert ingest(writer, list(map(str, paths)), pytest.fail).faults == 0
    return sandbox


@settings(max_examples=8)
@given(history.scenes, st.none() | st.integers(0, 200_000))
@example(history.EVERY_CASE, None)
@example(history.EVERY_CASE, 72_000)
def test_duckdb_and_a_second_ingest_agree_with_usage(tmp_path_factory, scenes, start):
    folder = tmp_path_factory.mktemp("totals")
    history.play(sandbox := Sandbox.create(folder / "home"), scenes)
    asked = {"repo": sandbox.repo, "since": start and datetime.fromtimestamp(history.NEW_YEAR + start, UTC)}
    gitplus.write_export(folder / "calls.parquet", **asked)
    for by in GROUPINGS:
        assert summed(folder / "calls.parquet", by) == gitplus.usage(by, **asked).rows, by
    if gitplus.write_export(folder / "spans.otlp.jsonl", **asked).rows:
        again = ingested(folder / "again", folder / "spans.otlp.jsonl")
        assert gitplus.usage("model", repo=again.repo).rows == gitplus.usage("model", **asked).rows


def test_the_history_has_every_case(every_case):
    everything = list(gitplus.rows(repo=every_case.repo, uncounted=True))
    reasons = sorted(row["uncounted"] for row in everything if row["uncounted"])
    assert reasons == ["copy", "copy", "no-call", "signer-not-admitted"]
    assert (len(everything), sum(row["aggregate"] for row in everything)) == (19, 1)
    problems = {p.kind for name in history.SESSIONS for p in gitplus.read_session(name, every_case.repo).problems}
    assert problems >= {"redacted", "unknown-signer", "signer-not-admitted"}
    total = gitplus.usage(repo=every_case.repo).total
    assert (total.invocations, total.without_usage, total.estimated) == (15, 1, 1)
    assert (total.unpriced_models, total.reasoning_output_tokens) == (["=home-made", "unknown model"], None)


@pytest.mark.parametrize("name", ["calls.csv.gz", "calls.jsonl", "calls.parquet"])
def test_each_format_has_the_days_of_usage_in_local_time(every_case, tmp_path, name):
    zone = {"TZ": "EST5"}
    every_case.gitplus("export", "-o", tmp_path / name, env=zone)
    found = duckdb.sql(f"SELECT day::VARCHAR, sum(input_tokens) FROM '{tmp_path / name}' GROUP BY 1 ORDER BY 1")
    told = json.loads(every_case.gitplus("usage", "--json", env=zone).stdout)["rows"]
    assert found.fetchall() == [(row["day"], row["inputTokens"]) for row in told]
    assert told[0]["day"] == "2025-12-31"


def test_windows_that_meet_hold_each_row_once(every_case):
    for table in ("invocations", "operations"):
        cut = datetime.fromtimestamp(history.NEW_YEAR + 63_000, UTC)
        halves = [list(gitplus.rows(table, repo=every_case.repo, **{side: cut})) for side in ("since", "until")]
        assert all(halves)
        whole = gitplus.rows(table, repo=every_case.repo)
        assert sorted(row["id"] for half in halves for row in half) == sorted(row["id"] for row in whole)


def test_a_call_from_a_clock_that_is_ahead_is_not_skipped(sandbox):
    history.play(sandbox, [("plain", "a", None, 3 * 10**9, history.EVERY_CASE[0][4])])
    assert len(list(gitplus.rows(repo=sandbox.repo, since="2100-01-01"))) == 1


def test_a_copy_that_arrives_during_the_export_is_not_counted(sandbox):
    def call(name, made):
        response = trace.Response(id=f"chatcmpl-{name * 24}")
        return trace.InvocationTelemetry(
            response=response, usage=trace.Usage("provider", 9, made), timing=trace.Timing(1, 2)
        )

    with sandbox.writer() as writer:
        writer.append({ids.TRACE_REFS + name: [call(name, 5)] for name in "ab"})
        rows = gitplus.rows(repo=sandbox.repo)
        first = next(rows)["session"]
        writer.append({ids.TRACE_REFS + "ab".replace(first, ""): [call(first, 4)]})
    assert [row["output_tokens"] for row in rows] == [5]


def check_real(folder, capture):
    first = ingested(folder / "first", *sorted(capture.glob("[0-9]*")))
    gitplus.write_export(folder / "calls.parquet", repo=first.repo)
    gitplus.write_export(folder / "spans.pb", repo=first.repo)
    again, told = ingested(folder / "again", folder / "spans.pb"), gitplus.usage("model", repo=first.repo).rows
    assert summed(folder / "calls.parquet", "model") == told, capture.name
    assert gitplus.usage("model", repo=again.repo).rows == told, capture.name
    assert tools(first) == tools(again), capture.name


def tools(sandbox):
    found = gitplus.rows("operations", repo=sandbox.repo)
    return Counter((row["name"], row["status"]) for row in found if row["type"] == "tool-operation")


@pytest.mark.parametrize("agent", ["claude", "codex", "copilot", "gemini", "opencode"])
def test_what_real_agents_sent(tmp_path, agent):
    check_real(tmp_path, FIXTURES / agent)
