"""Workflow files on disk, and a runner small enough to run a job's steps as Actions does."""

import json
import socket
import textwrap
from itertools import count

from gitplus.otlp.recode import to_message
from gitplus.otlp.request import Request
from gitplus.workflow.compiler.files import compile_all
from gitplus.workflow.compiler.steps import Options
from gitplus.workflow.contract.document import parse

SECRET = "made-up-credential-0123"
TRACE, SPAN = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
GITHUB = {
    "GITHUB_ACTIONS": "true",
    "GITHUB_REPOSITORY": "example/demo",
    "GITHUB_RUN_ID": "1001",
    "GITHUB_RUN_ATTEMPT": "1",
    "GITHUB_ACTOR": "someone",
    "GITHUB_EVENT_NAME": "push",
    "GITHUB_WORKFLOW": "Demo",
    "OTEL_SERVICE_NAME": "gh-aw.demo",
}
_numbers = count()


def write(root, name, text):
    path = root / ".github" / "workflows" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"))
    return path


def markdown(root, otlp=None, name="demo.md", body="Do the work.", **front):
    front = {"on": "push", **front} | ({} if otlp is None else {"observability": {"otlp": otlp}})
    lines = [f"{key}: {json.dumps(value)}" for key, value in front.items() if value is not None]
    return write(root, name, "\n".join(["---", *lines, "---", body, ""]))


def compiled(path, **options):
    """Compile and write, and return the result as data."""
    (result,) = compile_all([path], Options(**options))
    result.write()
    return parse(result.text, "compiled")


def step(job, step_id):
    return next(step for step in job["steps"] if step.get("id") == step_id)


def endpoints(*entries):
    listed = [
        {"url": entry} if isinstance(entry, str) else dict(zip(("url", "headers"), entry, strict=True))
        for entry in entries
    ]
    return {"GH_AW_OTLP_ENDPOINTS": json.dumps(listed)}


def closed_port():
    """A socket of ours that is bound and never listens, and its URL."""
    held = socket.socket()
    held.bind(("127.0.0.1", 0))
    return held, f"http://127.0.0.1:{held.getsockname()[1]}"


def decoded(requests):
    """Spans as the official protobuf classes read them, with `told`, `resource` and `scope` beside each."""
    return [
        Decoded(span, _told(span.attributes), _told(source.resource.attributes), scoped.scope)
        for request in requests
        for source in to_message(request).resource_spans
        for scoped in source.scope_spans
        for span in scoped.spans
    ]


def in_file(path):
    return decoded(Request("traces", "json", line) for line in path.read_bytes().splitlines())


def named(spans):
    found = {span.name: span for span in spans}
    assert len(found) == len(spans), [span.name for span in spans]
    return found


class Decoded:
    def __init__(self, span, told, resource, scope):
        self.raw, self.told, self.resource, self.scope = span, told, resource, scope
        self.name, self.trace, self.id, self.parent = (
            span.name,
            span.trace_id.hex(),
            span.span_id.hex(),
            span.parent_span_id.hex(),
        )


def _told(attributes):
    def plain(value):
        held = getattr(value, value.WhichOneof("value"))
        return [plain(item) for item in held.values] if value.HasField("array_value") else held

    return {pair.key: plain(pair.value) for pair in attributes}


class Job:
    """`trusted` reaches setup and conclusion only. `log` is all that the steps printed."""

    def __init__(self, sandbox, name="agent", trusted=None, **env):
        self.sandbox, self.trusted, self.outputs, self.log = sandbox, trusted or {}, {}, ""
        self.temp, self.folder = sandbox.home / f"runner-{next(_numbers)}", sandbox.home / "gh-aw"
        self.mirror = self.folder / "otel.jsonl"
        self.temp.mkdir()
        places = {"RUNNER_TEMP": str(self.temp), "GITPLUS_WORKFLOW_DIR": str(self.folder)}
        self.env = GITHUB | {"GITHUB_JOB": name} | places | env

    def run(self, *command, env=None, status=0):
        files = {name: self.temp / name for name in ("GITHUB_ENV", "GITHUB_OUTPUT")}
        for path in files.values():
            path.write_text("")
        env = self.env | {name: str(path) for name, path in files.items()} | (env or {})
        done = self.sandbox.run(*command, env=env, status=status)
        for values, path in zip((self.env, self.outputs), files.values(), strict=True):
            values.update(line.split("=", 1) for line in path.read_text().splitlines())
        self.log += done.stdout + done.stderr
        return done

    def setup(self, status=0, **env):
        self.run("git+", "workflow", "job", "setup", env=self.trusted | env, status=status)
        return self

    def conclude(self, status="success", **env):
        self.run("git+", "workflow", "job", "conclude", env=self.trusted | {"GITPLUS_JOB_STATUS": status} | env)
        return self

    def file(self, name, content):
        """One of gh-aw's files."""
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(content if isinstance(content, str) else json.dumps(content))

    @property
    def artifact(self):
        return self.temp / self.outputs["artifact-path"]

    @property
    def spans(self):
        return named(in_file(self.artifact / "otel.jsonl"))

    @property
    def manifest(self):
        return json.loads((self.artifact / "manifest.json").read_text())

    @property
    def events(self):
        return [told["event"] for told in self.manifest["diagnostics"]]
