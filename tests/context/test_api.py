import sys

import pytest

from demo.model_server import ModelServer, Reply
from gitplus.api import context
from gitplus.errors import BadInput
from tests.context.exposures import TASK, states
from tests.support.project import write

SETUP = f"""
import asyncio, gitplus
from gitplus.api import context
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(gitplus.LedgerExporter(session="s")))
trace.set_tracer_provider(provider)
def start(operation, model="m"):
    told = {{"gen_ai.operation.name": operation, "gen_ai.request.model": model}}
    return provider.get_tracer("app").start_span("span", attributes=told if operation else None)
def briefing():
    found = context.for_task({TASK!r}, session="s")
    print(found.exposure)
    return found
"""
AFTER_RETRIEVAL = """
with context.bind(briefing()):
    start("embeddings", "embedder").end(); start("retrieval").end(); start("execute_tool").end()
    first, second = start("chat", "first"), start("chat", "beside")
    second.end(); first.end()
    start("chat", "later").end()
"""
TOLD_LATE = """
with context.bind(briefing()):
    start(None).end()
    span = start(None)
    span.set_attributes({"gen_ai.operation.name": "chat", "gen_ai.request.model": "first"})
    span.end()
    start("chat", "later").end()
"""
IN_TASKS = """
async def work(model):
    with context.bind(briefing()):
        await asyncio.sleep(0)
        start("chat", model).end()
async def main():
    await asyncio.gather(work("first"), work("second"))
asyncio.run(main())
start("chat", "later").end()
"""
REAL_SDK = """
import sys, openai
from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor
OpenAIInstrumentor().instrument()
client, found = openai.OpenAI(base_url=sys.argv[1], api_key="made-up"), briefing()
messages = [{"role": segment.placement, "content": segment.body.decode()} for segment in found.segments]
with context.bind(found):
    for model in ("first", "later"):
        client.chat.completions.create(model=model, messages=messages)
"""


def bindings(sandbox, body, *arguments):
    """For each model that was called, the place of its exposure among those that the program made."""
    done = sandbox.run(sys.executable, "-c", SETUP + body, *arguments)
    assert done.stderr == ""
    places = {exposure: place for place, exposure in enumerate(done.stdout.split())}
    return {
        row.get("runtime", {}).get("model", {}).get("requested"): places.get(row["context"].get("exposure"))
        for row in sandbox.audit("s")["invocations"]
    }


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (AFTER_RETRIEVAL, {"embedder": None, "first": 0, "beside": None, "later": None}),
        (TOLD_LATE, {"first": 0, "later": None}),
        (IN_TASKS, {"first": 0, "second": 1, "later": None}),
        ("with context.bind(briefing()): start('retrieval').end()\nstart('chat').end()", {None: 0, "m": None}),
    ],
    ids=["after retrieval", "told late", "in tasks", "retrieval alone"],
)
def test_only_the_next_model_call_is_bound(project, body, expected):
    assert bindings(project, body) == expected


def test_the_real_openai_instrumentation_is_bound(project):
    with ModelServer([Reply("One."), Reply("Two.")]) as server:
        assert bindings(project, REAL_SDK, server.url + "/v1") == {"first": 0, "later": None}


def test_a_harness_declares_its_own_choice(project):
    write(project, {"notes.md": "untracked\n"})
    with project.writer():
        options = {"session": "s", "repo": project.repo, "key": project.home / ".config/gitplus/key"}
    segments = [context.Segment("user", context.PLAIN_TEXT, b"def untracked")]
    found = context.expose(
        [context.Shown("./src/auth.py", (0, 3)), "notes.md"], segments, retain_render=True, **options
    )
    assert [(item.path, item.range) for item in found.pack.items] == [("src/auth.py", (0, 3)), ("notes.md", None)]
    assert states(project) == [("verified",) * 4]
    assert context.audit(found.exposure, repo=project.repo).ok
    assert context.why(found.exposure, "src/auth.py", repo=project.repo)[0].lines == (1, 1)
    for bad in (
        "absent",
        "../.gitconfig",
        "src",
        context.Shown("notes.md", (0, 99)),
        context.Shown("notes.md", (2, 2)),
    ):
        with pytest.raises(BadInput):
            context.expose([bad], segments, **options)
    assert len(states(project)) == 1


def test_a_failure_to_record_still_gives_the_context(project):
    (project.repo / ".git/objects/gitplus-staging").write_text("in the way")
    done = project.run(sys.executable, "-c", SETUP + "print(len(briefing().pack.items))")
    assert done.stdout.split() == ["None", "3"]
    assert "the exposure was not recorded" in done.stderr
