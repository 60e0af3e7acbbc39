import json
import re

import pytest

from gitplus.capture.events import TYPES

TREE = "sha1:" + "a" * 40
EXAMPLES = {
    "invocation-telemetry": {"model": {"requested": "m"}, "usage": {"source": "provider", "inputTokens": 1}},
    "invocation-attempt": {"outcome": {"status": "error", "errorType": "429"}},
    "tool-operation": {"tool": {"name": "edit", "type": "function"}, "mutation": {"paths": 2}},
    "agent-operation": {"operation": {"name": "invoke_agent"}, "agent": {"name": "coder"}},
    "retrieval-diagnostic": {"dataSource": "docs"},
    "context-compaction": {"evidence": "observed", "strategy": "summary"},
    "context-truncation": {"evidence": "reported"},
    "workspace-transition": {"beforeTree": TREE, "afterTree": TREE},
    "context-exposure": {"pack": TREE, "renderFormat": "git+context-render/v1", "renderDigest": "sha256:" + "b" * 64},
    "span-link": {"traceId": "a" * 32, "spanId": "b" * 16},
    "trace-health": {"source": "otel", "sampling": "none", "transformed": False, "dropped": 0},
    "batch": {"entries": [{"type": "tool-operation", "tool": {"name": "read"}}]},
}
RECORD = ("trace", "record", "--session", "s")


def tool(name, **fields):
    return {"type": "tool-operation", "tool": {"name": name}} | fields


def test_every_type_is_recorded_verified_and_shown(sandbox):
    assert EXAMPLES.keys() == TYPES.keys()
    printed = sandbox.record(*({"type": kind} | fields for kind, fields in EXAMPLES.items()))
    assert all(re.fullmatch("sha1:[0-9a-f]{40}", line) for line in printed[:-1])
    audit = sandbox.audit()
    assert (audit["verifiedRecords"], audit["problems"]) == (len(EXAMPLES), [])
    shown = sandbox.gitplus("session", "show", "--audit").stdout
    for words in ("tool edit", "retrieval · docs", "compaction (observed)", "truncation", "never reported"):
        assert words in shown


def test_a_file_as_windows_saves_it_and_another_key_are_taken(sandbox):
    sandbox.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "../mine")
    text = "\r\n" + json.dumps(tool("é"), indent=2, ensure_ascii=False).replace("\n", "\r\n") + "\r\n\r\n"
    (sandbox.home / "event.json").write_text(text, encoding="utf-8-sig")
    printed = sandbox.gitplus(*RECORD, "--key=../mine", "--event=../event.json").stdout
    [operation] = sandbox.audit()["operations"]
    assert (operation["id"] + "\n", operation["tool"]) == (printed, {"name": "é"})


def test_emoji_and_whole_numbers_in_other_spellings_are_taken(sandbox):
    name = "\U0001f469\u200d\U0001f4bb\u00a0edit"
    sandbox.record(tool(name, result={"bytes": 12.0}, mutation={"paths": "3"}))
    [found] = sandbox.audit()["operations"]
    assert (found["tool"], found["result"], found["mutation"]) == ({"name": name}, {"bytes": 12}, {"paths": 3})


def test_batched_detail_is_located_by_record_and_index(sandbox):
    [call] = sandbox.record({"type": "invocation-telemetry"})
    locators = list(map(json.loads, sandbox.record([tool("read"), tool("edit", invocation=call[5:13])])))
    assert locators == [{"record": locators[0]["record"], "index": index} for index in (0, 1)]
    sandbox.record({"type": "workspace-transition", "operation": locators[1]} | EXAMPLES["workspace-transition"])
    edit, transition = sandbox.audit()["invocations"][0]["operations"]
    assert (edit["locator"], edit["invocation"], transition["operation"]) == (locators[1], call, locators[1])


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        ("{", "not UTF-8 JSON"),
        ("[" * 100_000, "nested too deeply"),
        ({"type": "prompt"}, "no known `type`"),
        ({"type": "writer-closed", "records": 1}, "no known `type`"),
        (tool("a", arguments="CANARY"), "`$.arguments` is not a field"),
        (tool("a", session="other"), "`$.session` is not a field"),
        (tool("sk-CANARY0123456789abcdef"), "looks like a secret"),
        (tool("x" * 300), "over 256 characters"),
        (tool(3), "Expected `str`"),
        (tool("a", result={"bytes": -1}), ">= 0"),
        (tool("a", invocation="HEAD"), "names no invocation-telemetry record"),
        (tool("a", capture={"transport": "hook", "stage": "later"}), "unknown stage"),
        ({"type": "invocation-telemetry", "usage": {"source": "estimated"}}, "estimator"),
        (
            {
                "type": "invocation-telemetry",
                "usage": {"source": "provider", "inputTokens": 1, "cacheReadInputTokens": 9},
            },
            "cached",
        ),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_event_is_named_by_line_and_nothing_is_recorded(sandbox, event, reason):
    lines = f"{json.dumps(tool('good'))}\n{event if isinstance(event, str) else json.dumps(event)}\n"
    stderr = sandbox.gitplus(*RECORD, stdin=lines, status=2).stderr
    assert reason in stderr
    assert ":2:" in stderr
    assert "CANARY" not in stderr
    assert sandbox.git("for-each-ref") == ""


@pytest.mark.parametrize("name", ["a/b", "../x", "-x", "a b", "a.lock", "x" * 129, "a\nb"])
def test_a_name_that_git_would_refuse_names_no_session(sandbox, name):
    assert "cannot name a session" in sandbox.gitplus("trace", "record", f"--session={name}", status=2).stderr
