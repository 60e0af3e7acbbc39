"""What the real agents showed the model."""

import json

import pytest

from demo.model_server import Reply, Tool
from tests.agents.drivers import AGENTS, LAST_WORDS, NOTES
from tests.shown import example, reads

pytestmark = pytest.mark.agents

SHELLS = {"claude": ("Bash", "command"), "codex": ("exec_command", "cmd"), "gemini": ("run_shell_command", "command")}
ALLOWED = {"claude": ["--allowedTools=Bash"], "codex": [], "gemini": ["--yolo"]}


def shell(name, command, **more):
    tool, argument = SHELLS[name]
    return Reply(tool=Tool(tool, {argument: command}), **more)


def prepare(flight, files, script):
    for path, text in files.items():
        flight.workspace.write(flight.workspace.repo / path, text)
    commit(flight.workspace)
    flight.server.thinking_seconds = example.THINKING
    flight.server.script.clear()
    flight.server.script.extend([*script, Reply(LAST_WORDS)])


def commit(workspace):
    workspace.output("git", "add", "-A")
    workspace.output("git", "commit", "-qm", "Change")
    return workspace.output("git", "rev-parse", "HEAD").decode().strip()


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_the_specifications_example(flight, name):
    """Claude Code compacts near 167,000 tokens, and offers tools when it asks for the summary. Codex does not."""
    filling = [shell(name, f"cat {example.TEST}"), shell(name, "true", padding=162_000)]
    summary = [Reply(f"<summary>{example.SUMMARY}</summary>")] * (name == "claude")
    prepare(flight, example.FILES, [*filling, *summary, shell(name, example.EDIT)])
    flight.headless(*(ALLOWED[name] or ["-c", "model_context_window=180000"]))
    flight.assert_recorded()

    def text(*words):
        return flight.workspace.output("git+", *words).decode()

    audit = example.check(lambda *words: json.loads(text(*words, "--json")), text, commit(flight.workspace))
    sent = ["in its last second" in json.dumps(request) for request in flight.server.requests]
    for row, held in zip(audit["invocations"], sent, strict=True):
        assert row["context"].get("files", held) == held
        assert row["context"].get("source", "request-log") == "request-log"


@pytest.mark.parametrize("mode", ["run"], indirect=True)
@pytest.mark.parametrize("name", SHELLS)
def test_known_reads_are_attributed_and_nothing_else(flight, name):
    path = str(flight.workspace.repo / reads.PARTLY)
    partial = {
        "claude": Tool("Read", {"file_path": path, "offset": 20, "limit": 41}),
        "codex": Tool("exec_command", {"cmd": f"head -60 {path} | tail -41"}),
        "gemini": Tool("read_file", {"file_path": path, "start_line": 20, "end_line": 60}),
    }
    script = [*(shell(name, command) for command in reads.SHELL_READS), Reply(tool=partial[name])]
    prepare(flight, reads.FILES | reads.IGNORED, script)
    flight.headless(*ALLOWED[name])
    flight.assert_recorded()
    sent = reads.span(reads.PARTLY, 20, 60).union(*reads.SHELL_READS.values())
    share, false = reads.score(flight.workspace.audit(), sent)
    print(f"{name}: {share:.1%} of the text in {len(sent)} lines is attributed")
    assert share >= 0.95
    assert false == []


@pytest.mark.parametrize("mode", ["run"], indirect=True)
@pytest.mark.parametrize("name", SHELLS)
def test_instruction_files_and_attachments_are_found(flight, name):
    instructions = {"claude": "CLAUDE.md", "codex": "AGENTS.md", "gemini": "GEMINI.md"}[name]
    prepare(flight, example.FILES | {instructions: "# Rules\n\nRun the linter before every commit.\n"}, [])
    flight.run(name, flight.agent.headless_word, f"Compare @{example.TEST} with {example.SOURCE}")
    context = flight.workspace.audit()["invocations"][-1]["context"]
    expected = {instructions} if name == "codex" else {instructions, example.TEST}
    if name == "gemini" and instructions not in context["entered"]:
        assert context["unseen"] == ["system-prompt"]
        expected.remove(instructions)
    assert set(context["entered"]) == expected


@pytest.mark.parametrize("mode", ["run"], indirect=True)
@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.parametrize("name", AGENTS)
def test_through_the_tap_each_call_is_one_invocation(flight, name, fails):
    flight.prefix.insert(2, "--tap")
    if fails:
        flight.server.script.pop()
        flight.server.script[-1] = Reply(status=403 if name == "claude" else 400)
    flight.headless(succeeds=not fails)
    flight.assert_recorded()
    audit = flight.workspace.audit()
    assert audit["invocations"][-1]["context"]["source"] == "tap"
    assert [row["path"] for row in audit["files"]] == [NOTES]
