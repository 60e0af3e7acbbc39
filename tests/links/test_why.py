"""What `why` prints, in each of its forms."""

import json
import os
from pathlib import Path

import jsonschema
import pytest

from gitplus.audit.projection import project
from gitplus.audit.sightings import Seen
from gitplus.links.askers import Askers
from gitplus.records import trace
from tests.support.pilot import Desk, Pilot
from tests.support.why import START, function

QUESTION = "Sum | `round`?\n# @everyone <b>\x1b[31m"


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """Lines 7 to 11 of src/app.py are the agent's, and those after them a person's."""
    desk = Desk.create(tmp_path_factory.mktemp("story") / "home")
    desk.write("src/app.py", START)
    desk.commit("Start")
    with Pilot(desk, "s") as pilot:
        exposure = desk.json("context", "for", "--task", "main argv", "--session", "s")["exposure"]
        pilot.use("Edit", lambda: desk.append("src/app.py", function("agent")), exposure=exposure)
    desk.invocation = desk.audit("s")["invocations"][0]["id"]
    desk.gitplus("session", "ask", "--session", "s", "--question", QUESTION, "--option", "sum,round")
    desk.gitplus("session", "answer", "--session", "s", "--chose", "sum")
    desk.commit("Work")
    desk.append("src/app.py", function("person"))
    desk.commit("By hand")
    return desk


def test_a_line_has_its_session_invocation_model_context_and_decisions(story):
    answer = story.json("why", "src/app.py:10")
    [session], [line] = answer["sessions"], answer["lines"]
    assert (session["id"], session["evidence"], session["models"]) == ("s", "matched", ["gpt-4o"])
    assert (line["invocation"], line["commit"]) == (story.invocation, story.git("rev-parse", "HEAD~"))
    assert (session["steps"][0]["shown"], session["decisions"][0]["chose"]) == (["src/app.py"], "sum")
    shown = story.at(story.repo / "src").gitplus("why", "app.py:10").stdout
    for words in ("matched content", f"Invocation {story.invocation[:17]}", "gpt-4o", "tool Edit", "chose sum"):
        assert words in shown
    assert "\x1b" not in shown


def test_a_persons_line_has_no_session(story):
    assert story.json("why", "src/app.py:14")["sessions"] == []
    assert "No recorded session wrote this." in story.gitplus("why", "src/app.py:14").stdout


def test_a_file_and_a_range(story):
    lines = story.json("why", "src/app.py")["lines"]
    assert [line["line"] for line in lines if "session" in line] == [7, 8, 9, 10, 11]
    assert len(story.json("why", "src/app.py:9-11", "--rev", "HEAD~")["lines"]) == 3
    for target, share in (("src/app.py", "3 of 10 lines"), ("HEAD~2..", "3 of 6 added lines")):
        shown = story.gitplus("why", target).stdout
        assert f"{share} from sessions" in shown
        assert max(map(len, shown.splitlines())) <= 80


def test_markdown_keeps_recorded_text_as_text(story):
    shown = story.gitplus("why", "HEAD~2..HEAD", "--markdown").stdout
    assert "1 session worked on 1 of 2 commits: 3 of 6 added lines from sessions." in shown
    assert "| `s` | `claude` | `gpt-4o` | 3 added | matched content |" in shown
    assert "- Decision: `` Sum | `round`? # @everyone <b>\\x1b[31m `` → `sum`\n" in shown
    assert "- Shown: `src/app.py`" in shown


@pytest.mark.parametrize(
    ("finish", "conversation", "named"), [("tool_use", None, True), ("stop", "c", True), ("stop", None, False)]
)
def test_an_invocation_that_the_trace_does_not_name_is_inferred_but_never_from_time_alone(finish, conversation, named):
    def at(start):
        return {
            "timing": trace.Timing(start, start + 1),
            "conversation": conversation and trace.Conversation(conversation),
        }

    calls = [trace.InvocationTelemetry(response=trace.Response([finish], f"r{n}"), **at(n)) for n in (10, 20, 40)]
    facts = [*calls, trace.ToolOperation(tool=trace.Tool("edit"), **at(30))]
    projection = project([Seen(fact, f"record{n}", None, n, "writer", "") for n, fact in enumerate(facts)])
    askers = Askers(projection)
    assert askers.of("record3") == (projection.invocations[1] if named else None, "edit", named)
    assert askers.of("").invocation is None


TARGETS = ["HEAD~", "HEAD~2..HEAD", "src/app.py"]


@pytest.mark.parametrize("target", TARGETS)
def test_agent_trace(story, target):
    [file] = json.loads(story.gitplus("why", target, "--agent-trace").stdout)["files"]
    [conversation] = file["conversations"]
    assert (file["path"], conversation["ranges"]) == ("src/app.py", [{"start_line": 7, "end_line": 11}])
    assert conversation["contributor"] == {"type": "ai", "model_id": "openai/gpt-4o"}


@pytest.mark.skipif("AGENT_TRACE_SCHEMA" not in os.environ, reason="AGENT_TRACE_SCHEMA names no copy of the schema")
@pytest.mark.parametrize("target", [*TARGETS, "HEAD", "src/app.py:10"])
def test_agent_trace_against_the_published_schema(story, target):
    schema = json.loads(Path(os.environ["AGENT_TRACE_SCHEMA"]).read_text())
    validator = jsonschema.Draft202012Validator(schema, format_checker=jsonschema.FormatChecker())
    record = json.loads(story.gitplus("why", target, "--agent-trace").stdout)
    validator.validate(record)
    assert not any(validator.is_valid(record | {key: "wrong"}) for key in ("version", "id", "timestamp"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nothing"], "names no file, commit or range"),
        (["a..b"], "names no range"),
        (["src"], "is a folder"),
        (["src/app.py:0"], "count from 1"),
        (["src/app.py:99"], "has only 16 lines"),
        (["--json", "--markdown"], "More than one format"),
    ],
)
def test_wrong_use(story, arguments, words):
    assert words in story.gitplus("why", *arguments, status=2).stderr


def test_a_listed_commit_whose_lines_are_unknown_gives_no_line_away(desk):
    desk.git("commit", "-q", "--amend", "-m", "Start\n\nSession: elsewhere")
    desk.gitplus("session", "open", "--session", "told", "--prompt", "Start it")
    desk.gitplus("session", "produce", "--session", "told", "--commit", "HEAD")
    answer = desk.json("why", "app.py:1")
    assert {one["id"]: (one["evidence"], one["doubts"][0]["kind"]) for one in answer["sessions"]} == {
        "told": ("recorded", "lines-unknown"),
        "elsewhere": ("trailer", "no-records"),
    }
    assert "session" not in answer["lines"][0]


def test_a_merge_stands_for_its_branch_and_a_bare_repository_answers(desk):
    desk.git("switch", "-qc", "topic")
    with Pilot(desk, "s") as pilot:
        pilot.append("app.py", function("agent"))
    desk.commit("Work")
    desk.git("switch", "-q", "main")
    desk.git("merge", "-q", "--no-ff", "--no-edit", "topic")
    desk.publish()
    desk.gitplus("sync")
    for target in ("HEAD", "app.py:9"):
        assert [one["id"] for one in desk.json("why", target, "--repo", desk.home / "origin.git")["sessions"]] == ["s"]
