"""A person types while an agent runs, and two agents share a work tree."""

import sys

import pytest

from tests.links.test_living_with_git import AGENT
from tests.support.pilot import Pilot
from tests.support.why import function, linked, writers


def type_at(desk, pilots, after, name, path="app.py"):
    desk.now += after
    desk.append(path, function(name))
    for pilot in pilots:
        pilot.look()


def test_lines_typed_before_between_and_after_tool_calls(desk):
    desk.append("app.py", function("before"))
    with Pilot(desk, "s") as pilot:
        pilot.append("app.py", function("first"))
        type_at(desk, [pilot], 0, "between")
        pilot.append("app.py", function("second"))
        type_at(desk, [pilot], 0, "after")
    expected = {"before": None, "first": "s", "between": None, "second": "s", "after": None}
    assert writers(desk) == expected
    desk.commit("Mixed")
    assert writers(desk) == expected


def test_a_line_typed_during_a_long_command_is_in_doubt(desk):
    with Pilot(desk, "s") as pilot:
        pilot.use("Bash", lambda: type_at(desk, [pilot], 9000, "typed"), lasts=30_000)
    desk.commit("A person's")
    assert (writers(desk), linked(desk)) == ({"typed": "s?"}, {})
    shown = " ".join(desk.gitplus("why", "app.py:9").stdout.split())
    assert "Possibly session s" in shown
    assert "a person or another session may have written them" in shown


def test_an_editor_that_waits_for_permission_writes_last(desk):
    with Pilot(desk, "s") as pilot:
        pilot.use("Edit", lambda: [type_at(desk, [pilot], 5000, name) for name in ("typed", "agent")])
    assert writers(desk) == {"typed": "s?", "agent": "s"}


@pytest.mark.parametrize(("path", "agents"), [("app.py", "s"), ("other.py", "s?")])
def test_a_save_just_before_an_editor_writes_is_not_the_editors(desk, path, agents):
    with Pilot(desk, "s") as pilot:
        type_at(desk, [pilot], 1000, "earlier")
        saves = ((5000, "typed", path), (200, "agent", "app.py"))
        pilot.use("Edit", lambda: [type_at(desk, [pilot], *save) for save in saves])
    assert writers(desk) | writers(desk, path) == {"earlier": None, "typed": "s?", "agent": agents}


def test_arguments_tell_apart_lines_that_one_snapshot_caught_together(desk):
    with Pilot(desk, "s") as pilot:
        both = function("typed") + function("agent")
        pilot.use("Edit", lambda: desk.append("app.py", both), words=["app.py", function("agent")])
        script = f"sleep 9; cat >> app.py <<EOF\n{function('scripted')}EOF\npytest"
        pilot.use("Bash", lambda: type_at(desk, [pilot], 9000, "scripted"), lasts=30_000, words=[script])
    assert writers(desk) == {"typed": "s?", "agent": "s", "scripted": "s"}


def test_an_editor_has_the_line_that_it_changes_in_part_and_none_that_it_does_not_spell(desk):
    desk.append("app.py", function("helo"))
    with Pilot(desk, "s") as pilot:
        text = (desk.repo / "app.py").read_text().replace("def helo", "def hello")
        pilot.use("Edit", lambda: desk.write("app.py", text), words=["app.py", "helo", "hello"])
        removed = text.replace("import sys\n", "") + function("typed")
        pilot.use("Edit", lambda: desk.write("app.py", removed), words=["app.py", "import sys"])
    assert writers(desk) == {"hello": "s", "typed": "s?"}


def test_arguments_are_heard_in_telemetry_and_never_stored(sandbox):
    sandbox.gitplus(
        "run",
        "--",
        sys.executable,
        AGENT,
        "text = 'spelled' + ' out'; span = tool('edit', 'typed by a person\\n' + text, 'a')",
        "given = {'gen_ai.tool.call.id': 'c', 'gen_ai.tool.call.arguments': json.dumps([text, 'CAN' + 'ARY'])}",
        "given['gen_ai.tool.call.arguments'] = '{\"a\": %s}' % given['gen_ai.tool.call.arguments']",
        "send(otlp.tool('edit', given, **{key: span[key] for key in ('startTimeUnixNano', 'endTimeUnixNano')}))",
    )
    assert [bool(line.get("session")) for line in sandbox.json("why", "a")["lines"]] == [False, True]
    assert not sandbox.holds("CANARY")


@pytest.mark.parametrize(("tool", "lasts", "expected"), [("Bash", 20_000, "one"), ("Edit", 40, "one?two?")])
def test_a_change_during_two_sessions_calls(desk, tool, lasts, expected):
    with Pilot(desk, "one") as one, Pilot(desk, "two") as two:
        start = desk.now
        type_at(desk, [one, two], 20, "either")
        desk.now += lasts
        one.report("Edit", start, start + 40)
        two.report(tool, start, start + lasts)
    assert writers(desk) == {"either": expected}


def test_a_coding_agent_that_told_nothing_gets_no_line(sandbox):
    (program := sandbox.home / "opencode").write_text("#!/bin/sh\necho 'typed meanwhile' > a\n")
    program.chmod(0o755)
    sandbox.gitplus("run", "--session", "s", "--", program)
    answer = sandbox.json("why", "a:1")
    assert (answer["sessions"], answer["lines"][0]["possible"]) == ([], ["s"])
