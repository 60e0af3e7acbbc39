"""`git+ export`: its choices, its files and its refusals."""

import csv
import io
import json
import os
import re
import sys
from datetime import date
from pathlib import Path

import duckdb
import pytest

import gitplus
from gitplus.cli.commands.export import command
from gitplus.errors import GitPlusError
from gitplus.export import formats, parquet
from gitplus.export.rows import TABLES
from gitplus.export.selection import Selection
from gitplus.export.text import cell
from gitplus.ledger.store import Store
from gitplus.progress import watched

PAGE = (Path(__file__).parents[2] / "docs/export.md").read_text()


def test_csv_keeps_text_as_text_and_says_what_it_left_out(every_case):
    done = every_case.gitplus("export", "--csv")
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert {row["cost_usd"] for row in rows if row["model"] == "'=home-made"} == {""}
    first = min(rows, key=lambda row: row["time"])
    assert (first["time"], first["cost_usd"], first["aggregate"]) == ("2026-01-01T00:00:00.000001Z", "0.0032", "false")
    for words in ("2 invocations counted in another session", "1 invocation of a signer who", "git+ verify"):
        assert words in done.stderr


def test_cells():
    given = ["=1+1", " @x", "\t+1", "\r-1", "a\x1b[2J", "é", -1, 1e-7, 1234.567, 0.0]
    wanted = ["'=1+1", "' @x", "'\\t+1", "'\\r-1", "a\\x1b[2J", "é", -1, "0.0000001", 1234.567, "0"]
    assert list(map(cell, given)) == wanted


@pytest.mark.parametrize(
    ("filters", "sessions"),
    [
        ({"sessions": "b"}, "b"),
        ({"sessions": []}, ""),
        ({"agent": "Claude"}, "a"),
        ({"branch": "topic"}, "b"),
        ({"until": date(2025, 12, 30)}, ""),
    ],
)
def test_filters(every_case, filters, sessions):
    assert {row["session"] for row in gitplus.rows(repo=every_case.repo, **filters)} == set(sessions)


def test_a_tool_names_its_invocation(every_case):
    lines = every_case.gitplus("export", "--jsonl", "--table", "operations", "b", "--until", "2026-01-01").stdout
    [tool] = [row for row in map(json.loads, lines.splitlines()) if row["type"] == "tool-operation"]
    [call] = [row for row in gitplus.rows(repo=every_case.repo) if row["id"] == tool["invocation"]]
    assert (tool["name"], tool["exit_code"], tool["trace_id"]) == ("Bash", None, call["trace_id"])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("-o x.txt", "No format"),
        ("--csv --parquet", "Both"),
        ("--csv --content", "--content does not go with --csv"),
        ("--html --since 7d", "--since does not go with --html"),
        ("--otlp --uncounted", "--uncounted does not go"),
        ("--csv --endpoint x", "--endpoint does not go"),
        ("--html a b", "one session"),
        ("--csv nobody", "No session"),
        ("--csv --since today --until 2020-01-01", "ends before"),
        ("--endpoint file:x", "not an http"),
        ("--endpoint http://[", "not an http"),
        ("--endpoint x --header key:value", "NAME=VALUE"),
        ("--csv -o nowhere/x.csv", "cannot be written"),
        ("--csv -o .", "cannot be written"),
    ],
)
def test_wrong_use(every_case, monkeypatch, capsys, arguments, words):
    monkeypatch.chdir(every_case.repo)
    with pytest.raises(GitPlusError, match=re.escape(words)) as raised:
        command.main(arguments.split(), standalone_mode=False)
    assert (raised.value.exit_status, capsys.readouterr().out, os.listdir()) == (2, "", [".git"])


def test_parquet_without_its_library_names_the_extra(every_case, monkeypatch, tmp_path):
    monkeypatch.delitem(sys.modules, parquet.__name__)
    monkeypatch.setitem(sys.modules, "arro3.io", None)
    with pytest.raises(GitPlusError, match=r"\[parquet\]"):
        gitplus.write_export(tmp_path / "x.parquet", repo=every_case.repo)


@pytest.mark.parametrize("name", ["x.parquet", "x.csv", "x.otlp.jsonl"])
def test_an_interrupted_export_leaves_the_old_file(every_case, tmp_path, name):
    def interrupt(step):
        if step and step.name.startswith("Exporting") and step.done == 2:
            raise KeyboardInterrupt

    (target := tmp_path / "target").write_text("old")
    target.chmod(0o600)
    (link := tmp_path / name).symlink_to(target)
    with watched(interrupt), pytest.raises(KeyboardInterrupt):
        gitplus.write_export(link, repo=every_case.repo)
    assert (target.read_text(), len(os.listdir(tmp_path))) == ("old", 2)
    gitplus.write_export(link, repo=every_case.repo)
    assert (link.is_symlink(), target.stat().st_mode & 0o777, target.stat().st_size > 1000) == (True, 0o600, True)


def test_parquet_is_written_as_it_is_read(every_case, monkeypatch, tmp_path):
    monkeypatch.setattr(parquet, "_ROWS_A_BATCH", 2)
    monkeypatch.setattr(parquet, "_ROWS_A_GROUP", 1)
    file, sizes = io.BytesIO(), []
    with watched(lambda step: sizes.append(file.tell())):
        formats.write(Store.open(every_case.repo), Selection(), "parquet", "invocations", file)
    assert sizes[-1] > 1000
    (tmp_path / "x.parquet").write_bytes(file.getvalue())
    assert duckdb.sql(f"SELECT count(DISTINCT id) FROM '{tmp_path}/x.parquet'").fetchall() == [(15,)]


@pytest.mark.parametrize("form", ["--parquet", "--csv"])
def test_a_closed_pipe_ends_it_quietly(every_case, form):
    reading, writing = os.pipe()
    os.close(reading)
    process = every_case.start("git+", "export", form, "a", stdout=writing)
    os.close(writing)
    assert all(line.startswith(("git+: left out", "git+: only")) for line in process.communicate()[1].splitlines())
    assert process.returncode == 141


def test_the_manual_has_every_column_and_its_queries_run(every_case, tmp_path, monkeypatch):
    assert [name for kind in TABLES.values() for name in kind.__struct_fields__ if f"`{name}`" not in PAGE] == []
    monkeypatch.chdir(tmp_path)
    gitplus.write_export("calls.parquet", repo=every_case.repo)
    gitplus.write_export("tools.parquet", table="operations", repo=every_case.repo)
    queries = "".join(re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)).split(";")[:-1]
    assert [bool(duckdb.sql(query).fetchall()) for query in queries] == [True] * 3
