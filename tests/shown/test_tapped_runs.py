"""`run --tap`, from the command line to the audit."""

import json
import shlex
import sys
from dataclasses import asdict
from pathlib import Path

import pytest

from demo.compare import differences
from demo.model_server import Reply, Tool
from tests.shown import example, reads

POST = """
import json, os, sys, urllib.request, urllib.error
for variable, path, body in json.loads(sys.argv[1]):
    request = urllib.request.Request(os.environ[variable] + path, json.dumps(body).encode())
    try:
        urllib.request.urlopen(request).read()
    except urllib.error.HTTPError:
        pass
"""
TEXT = example.FILES[example.TEST]


def shell(command, **more):
    return Reply("CANARY-output", Tool("shell", {"cmd": command}), **more)


def post(project, *requests, script=()):
    project.tap(script, "-c", POST, json.dumps(requests))
    return project.sandbox.audit()


def responses(**body):
    return "OPENAI_BASE_URL", "/responses", {"model": "gpt-5-mini", "tools": [{"name": "shell"}], **body}


def assert_ledger(project, audit):
    assert differences([asdict(call) for call in project.server.ledger], audit, []) == []


def test_a_plain_agent_reproduces_the_example(project):
    sandbox = project.sandbox
    project.commit(example.FILES)
    sandbox.git("config", "gitplus.limit.gpt-5-mini.input", "100000")
    script = [shell(f"cat {example.TEST}"), Reply("CANARY-error", status=503), shell("true", padding=90_500)]
    project.plain_agent([*script, Reply(example.SUMMARY), shell(example.EDIT), Reply("CANARY-output")])

    audit = example.check(sandbox.json, lambda *words: sandbox.gitplus(*words).stdout, project.commit())
    assert_ledger(project, audit)
    retried = audit["invocations"][1]
    assert [attempt["status"] for attempt in retried["runtime"]["attempts"]] == ["error", "ok"]
    assert (retried["capture"]["transport"], retried["context"]["joinedBy"]) == ("tap", "record")
    assert retried["evidence"]["attempts"] == retried["evidence"]["exposure"] == "observed"
    assert not sandbox.holds("CANARY")
    assert not sandbox.holds(example.SUMMARY)
    sandbox.fsck()

    below = sandbox.at(sandbox.repo / "tests").json("session", "show", "--file", "./auth.test.ts")
    assert below["file"] == audit["file"]
    assert "Nothing shows" in sandbox.gitplus("session", "show", "--file", example.SOURCE).stdout
    no_file = "no file of this repository"
    for wrong, reason in (("tests", no_file), ("../elsewhere", no_file), ("", "it is empty")):
        assert reason in sandbox.gitplus("session", "show", "--file", wrong, status=2).stderr


def test_known_reads_are_attributed_and_nothing_else(project):
    project.commit(reads.FILES | reads.IGNORED)
    project.plain_agent([*map(shell, reads.SHELL_READS), Reply()])
    share, false = reads.score(project.sandbox.audit(), set().union(*reads.SHELL_READS.values()))
    assert (share, false) == (1, [])


def test_a_version_that_has_changed_is_outdated_until_it_is_read_again_and_stays_private(project):
    sandbox = project.sandbox
    project.commit(example.FILES)
    read = shell(f"cat {example.TEST}")
    project.plain_agent([read, shell(f"echo 'uncommitted' 'thought' >> {example.TEST}"), read, Reply()])
    (row,) = sandbox.audit()["files"]
    assert [(cells["first"], len(cells["blobs"]), cells.get("outdated")) for cells in row["shown"]] == [
        (1, 1, None),
        (2, 1, True),
        (3, 2, None),
    ]
    assert [edit["after"] for edit in row["edits"]] == [1]
    assert "uncommitted thought" not in sandbox.git("cat-file", "--batch-all-objects", "--batch")


@pytest.mark.parametrize("stream", [False, True])
def test_each_api_gives_the_ledger_and_the_file(project, stream):
    project.commit(example.FILES)
    chat = {"model": "m", "messages": [{"role": "user", "content": TEXT}], "stream": stream}
    method = "streamGenerateContent?alt=sse&key=CANARY" if stream else "generateContent?key=CANARY"
    audit = post(
        project,
        ("ANTHROPIC_BASE_URL", "/v1/messages?beta=true", chat),
        ("ANTHROPIC_BASE_URL", "/v1/messages/count_tokens", chat),
        ("OPENAI_BASE_URL", "/chat/completions", chat),
        responses(input=TEXT, stream=stream),
        ("GOOGLE_GEMINI_BASE_URL", f"/v1beta/models/m:{method}", {"contents": [{"parts": [{"text": TEXT}]}]}),
    )
    assert_ledger(project, audit)
    assert [(row["path"], row["shown"][0]["first"], row["shown"][0]["last"]) for row in audit["files"]] == [
        (example.TEST, 0, 3)
    ]
    assert not project.sandbox.holds("CANARY")


def test_what_the_provider_holds_is_unknown_and_never_absent(project):
    project.commit(example.FILES)
    audit = post(project, responses(input=TEXT), responses(input="Go on", previous_response_id="resp_1"))
    later = audit["invocations"][1]["context"]
    assert (later["unseen"], later["unlisted"], later["maybeHeld"]) == (["provider-history"], "unknown", 1)
    assert "left" not in later
    story = project.sandbox.json("session", "show", "--file", example.TEST)["file"]
    assert ([event["kind"] for event in story["events"]], story["unknownIn"]) == (["shown", "held"], 1)


def test_a_side_errand_does_not_make_files_leave(project):
    project.commit(example.FILES)
    said = [{"role": "user", "content": TEXT}]
    more = [*said, {"role": "assistant", "content": "Yes"}, {"role": "user", "content": "Go on"}]
    audit = post(project, responses(input=said), responses(input="Name this session", tools=[]), responses(input=more))
    first, errand, second = (row["context"] for row in audit["invocations"])
    assert second["previous"] == audit["invocations"][0]["id"]
    assert not {"left", "entered"} & (errand.keys() | second.keys())
    assert first["entered"] == [example.TEST]


def test_an_edit_goes_with_the_conversation_that_went_on_and_not_with_a_later_errand(project):
    project.commit(example.FILES)
    said = [{"role": "user", "content": TEXT}]
    more = [*said, {"role": "assistant", "content": "Yes"}, {"role": "user", "content": "Go on"}]
    steps = [[responses(input=said), responses(input="Name this session", tools=[])], [responses(input=more)]]
    first, second = (shlex.join([sys.executable, "-c", POST, json.dumps(step)]) for step in steps)
    project.tap([], "-c", "import os, sys; os.system(sys.argv[1])", f"{first}; {example.EDIT}; {second}")
    events = project.sandbox.json("session", "show", "--file", example.TEST)["file"]["events"]
    assert [(event["number"], event["context"]) for event in events if event["kind"] == "edited"] == [(1, "present")]


def test_failed_calls_are_invocations_and_only_the_same_request_is_a_retry(project):
    script = [Reply(status=400), Reply(status=429), Reply(status=500), Reply(status=500)]
    audit = post(project, *(responses(input=words) for words in "abbc"), script=script)
    attempts = [[one["errorType"] for one in row["runtime"]["attempts"]] for row in audit["invocations"]]
    assert attempts == [["400"], ["429", "500"], ["500"]]


def test_a_call_that_telemetry_reports_too_is_one_invocation(project):
    project.commit({"CHANGES.md": "# Changes\n\nThe queue now survives a restart of its host.\n"})
    read = Reply("Reading", Tool("read_file", {"path": "CHANGES.md"}))
    project.tap([read, Reply(status=429), Reply()], Path(__file__).parents[2] / "demo/agent.py")
    audit = project.sandbox.audit()
    assert [row["runtime"]["outcome"]["status"] for row in audit["invocations"]] == ["ok", "error", "ok"]
    assert audit["usage"]["inputTokens"] == sum(call.usage.input for call in project.server.ledger if call.usage)
    assert audit["invocations"][-1]["context"]["entered"] == ["CHANGES.md"]
    assert "also seen by the tap" in project.sandbox.gitplus("session", "show", "--audit").stdout


def test_a_failure_to_record_never_fails_the_call(project):
    project.commit(example.FILES)
    breaks = "import os; os.rename('.git/objects/pack', '.git/gone'); open('.git/objects/pack', 'w')\n"
    done = project.tap([], "-c", breaks + POST + "print('answered')", json.dumps([responses(input=TEXT)]))
    assert (done.stdout, len(project.server.ledger)) == ("answered\n", 1)
    assert "1 tapped call not recorded" in done.stderr


def test_it_says_when_it_saw_nothing(project):
    assert "The tap saw no model call" in project.tap([], "-c", "").stderr
