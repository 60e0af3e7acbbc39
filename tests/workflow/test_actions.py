"""Compiled files under actionlint, and run by `act` on this machine. See `make test-actions`."""

import json
import shutil
from pathlib import Path

import pytest

from gitplus.workflow.compiler.steps import CHECKOUT
from gitplus.workflow.validator.files import validate
from tests.support import otlp as built
from tests.support.sandbox import BIN
from tests.workflow.actions import act, lint
from tests.workflow.extended import AGENT
from tests.workflow.history import fresh_clone, with_origin
from tests.workflow.support import SECRET, compiled, decoded, in_file, markdown, named, write
from tests.workflow.test_compiler import LOCK, OTLP, PLAIN

pytestmark = pytest.mark.actions
SETUP_STAND_IN = """
inputs: {destination: {required: true}}
runs:
  using: composite
  steps:
    - shell: sh
      run: |
        env > "$KEPT/env-setup"
        mkdir -p "$GITPLUS_WORKFLOW_DIR"
        echo 'LINE' > "$GITPLUS_WORKFLOW_DIR/otel.jsonl"
        printf 'GITHUB_AW_OTEL_TRACE_ID=%s\\nGITHUB_AW_OTEL_PARENT_SPAN_ID=%s\\n' IDS >> "$GITHUB_ENV"
"""
LOCKED = """
    on: push
    env:
      OTEL_EXPORTER_OTLP_ENDPOINT: ADDRESS
      GH_AW_OTLP_ENDPOINTS: '[{"url":"ADDRESS","headers":"x-key=${{ secrets.TOKEN }}"}]'
    jobs:
      agent:
        runs-on: ubuntu-latest
        steps:
          - uses: github/gh-aw-actions/setup@v1
            with: {destination: unused}
          - id: agentic_execution
            run: |
              env > "$KEPT/env-engine"
              date +%s000 > "$GITPLUS_WORKFLOW_DIR/agent_cli_start_ms.txt"
              echo '{"input_tokens": 5, "output_tokens": 2}' > "$GITPLUS_WORKFLOW_DIR/agent_usage.json"
"""
CHILD = """
    on: workflow_call
    jobs:
      called:
        runs-on: ubuntu-latest
        steps:
          - run: env
"""


def test_compiled_files_pass_actionlint(sandbox):
    on = {"issues": {"types": ["opened"]}, "pull_request": None, "schedule": "daily", "workflow_call": None}
    app = {"app-id": "${{ vars.ID }}", "private-key": "${{ secrets.KEY }}"}
    settings = {
        "claude": None,
        "codex": OTLP,
        "copilot": OTLP | {"github-app": {}},
        "gemini": OTLP | {"github-app": app},
    }
    for engine, otlp in settings.items():
        body = "Look at ${{ github.event.issue.number }}."
        compiled(markdown(sandbox.repo, otlp, f"{engine}.md", body, engine=engine, on=on, model="${{ vars.MODEL }}"))
    compiled(write(sandbox.repo, "ci.yml", PLAIN.replace("&steps", "").replace("*steps", "[{run: make}]")))
    assert lint(sandbox) == []


def test_a_lock_file_gains_no_actionlint_finding(shared, sandbox):
    path = shutil.copyfile(shared / LOCK, write(sandbox.repo, "smoke.lock.yml", ""))
    before = lint(sandbox, path)
    compiled(path)
    assert lint(sandbox, path) == before


def test_a_run_under_act_is_one_trace_at_two_endpoints(sandbox, backend, second, down):
    headers = {"Authorization": "Bearer ${{ secrets.TOKEN }}"}
    otlp = {"endpoint": [{"url": url, "headers": headers} for url in (backend.url, down, second.url)]}
    dump = {"run": 'env | tee "$KEPT/env-$GITHUB_JOB"\ngit+ workflow span probe'}
    jobs = {
        "test": {"strategy": {"matrix": {"n": [1, 2]}}, "steps": [dump]},
        "skipped": {"needs": "agent", "if": "github.run_id == 'never'", "steps": [dump]},
        "child": {"needs": "agent", "uses": "./.github/workflows/child.yml", "secrets": "inherit"},
    }
    engine = {"id": "copilot", "command": "sh", "args": ["-c", 'cat > "$KEPT/prompt"; env > "$KEPT/env-engine"']}
    config = markdown(sandbox.repo, otlp, "otlp.md", "", on=None)
    compiled(write(sandbox.repo, "child.yml", CHILD), config=str(config))
    main = markdown(
        sandbox.repo,
        body="Say `$(id)` of ${{ github.job }}.",
        imports=["otlp.md"],
        engine=engine,
        steps=[dump],
        jobs=jobs,
    )
    compiled(main)
    log, kept = act(sandbox, main.with_suffix(".lock.yml"))
    ran = ["activation", "test", "test", "agent", "called", "conclusion"]
    expected = sorted(
        [f"gh-aw.{job}.{phase}" for job in ran for phase in ("setup", "conclusion")]
        + ["gh-aw.agent.agent", *["probe.run"] * 3]
    )
    mirrors = list(kept.glob("otel-*/otel.jsonl"))
    for spans in (
        decoded(backend.requests),
        decoded(second.requests),
        [span for path in mirrors for span in in_file(path)],
    ):
        assert sorted(span.name for span in spans) == expected
        assert len({span.trace for span in spans}) == 1
        assert [span.name for span in spans if span.parent not in {other.id for other in spans}] == [
            "gh-aw.activation.setup"
        ]
    assert backend.deliveries[0].headers["authorization"] == f"Bearer {SECRET}"
    assert "did not reach endpoint 2" in log
    assert (kept / "prompt").read_text() == "Say `$(id)` of agent.\n"
    assert "TRACEPARENT=00-" in (kept / "env-agent").read_text()
    assert not any(SECRET in path.read_text() for path in kept.rglob("*") if path.is_file())
    assert [finding for path in mirrors for finding in validate(path)] == []


def test_a_lock_file_under_act_sends_each_span_once(sandbox, backend):
    """A local action stands in for gh-aw's: it writes the setup span and the two ids, as that one does."""
    span, action = built.span("gh-aw.agent.setup"), sandbox.home / "setup"
    line = json.dumps(built.traces(span, scope="gh-aw", version="v1"))
    (action / "setup").mkdir(parents=True)
    text = SETUP_STAND_IN.replace("IDS", f"{span['traceId']} {span['spanId']}").replace("LINE", line)
    (action / "setup" / "action.yml").write_text(text)
    path = write(sandbox.repo, "a.lock.yml", LOCKED.replace("ADDRESS", backend.url))
    compiled(path)
    _, kept = act(sandbox, path, "--local-repository", f"github/gh-aw-actions@v1={action}")
    spans = named(decoded(backend.requests))
    assert spans.keys() == {f"gh-aw.agent.{phase}" for phase in ("setup", "agent", "conclusion")}
    assert spans["gh-aw.agent.agent"].told["gen_ai.usage.total_tokens"] == 7
    assert spans["gh-aw.agent.conclusion"].parent == span["spanId"]
    assert backend.url not in (kept / "env-setup").read_text()
    assert not any(SECRET in path.read_text() for path in kept.rglob("*") if path.is_file())


def test_the_action_traces_in_one_job_and_signs_in_another(sandbox):
    """Each job installs nothing here, since `program` names this Git+."""
    origin, key = with_origin(sandbox)
    (sandbox.home / "agent.py").write_text(AGENT)
    (sandbox.home / "sent.json").write_text(json.dumps(built.traces(built.chat(100, 10))))
    (action := sandbox.home / "action").mkdir()
    shutil.copy(Path(__file__).parents[2] / "action.yml", action)

    def job(**inputs):
        uses = {"uses": "example/gitplus@v1", "with": {"program": str(BIN / "git+"), **inputs}}
        return {"runs-on": "ubuntu-latest", "steps": [{"uses": CHECKOUT}, uses]}

    command = f"python {sandbox.home}/agent.py {sandbox.home}/sent.json 0 timely"
    jobs = {"agent": job(run=command), "record": job(key="${{ secrets.GITPLUS_KEY }}") | {"needs": "agent"}}
    path = write(sandbox.repo, "any.yml", json.dumps({"on": "push", "jobs": jobs}))
    log, _ = act(sandbox, path, "--local-repository", f"example/gitplus@v1={action}", "-s", f"GITPLUS_KEY={key}")
    assert "no damage" in log
    reader = fresh_clone(sandbox, origin, "reader")
    reader.gitplus("sync", "--fetch-only")
    assert reader.audit()["usage"]["inputTokens"] == 100
