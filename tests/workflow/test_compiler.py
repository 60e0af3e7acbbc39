"""What the compiler writes, read back as data."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitplus.errors import BadInput
from gitplus.workflow.compiler import emit, splice
from gitplus.workflow.contract.document import parse
from gitplus.workflow.validator.files import validate
from tests.workflow.support import compiled, markdown, step, write

URL, OTHER = "https://otel.example.com", "https://other.example.com"
OTLP = {"endpoint": [{"url": URL, "headers": {"b": "2", "Authorization": "${{ secrets.TOKEN }}"}}, {"url": OTHER}]}
PLAIN = """
    # About this file.
    name: CI
    on: [push, workflow_dispatch, workflow_call]  # Why.
    env:
      OTEL_EXPORTER_OTLP_ENDPOINT: https://otel.example.com
      OTEL_EXPORTER_OTLP_HEADERS: a=${{ secrets.TOKEN }}
    jobs:
      build:
        runs-on: ubuntu-latest
        outputs: {version: "3.10"}
        steps: &steps
        # First.
        - run: |
            make

      # Between.
      again: {runs-on: ubuntu-latest, needs: build, steps: *steps}
"""
LOCK = "fixtures/workflows/github-gh-aw-firewall/.github/workflows/smoke-otel-tracing.lock.yml"


def holders(workflow, secret):
    """Each place whose environment reads `secret`."""
    places = {"workflow": workflow} | workflow["jobs"]
    steps = [(one.get("id") or one.get("name"), one) for job in workflow["jobs"].values() for one in job["steps"]]
    return {name for name, place in [*places.items(), *steps] if secret in json.dumps(place.get("env", {}))}


def test_t_ot_001_endpoint_is_in_the_environment(tmp_path):
    env = compiled(markdown(tmp_path, {"endpoint": URL, "resource-attributes": {"team": "a b"}}, "My Bot.md"))["env"]
    assert (env["OTEL_EXPORTER_OTLP_ENDPOINT"], env["OTEL_SERVICE_NAME"]) == (URL, "gh-aw.my-bot")
    assert env["OTEL_RESOURCE_ATTRIBUTES"].endswith(
        "github.run_id=${{ github.run_id }},gh-aw.engine.id=copilot,team=a%20b"
    )


def test_t_ot_003_endpoints_keep_their_order(tmp_path):
    workflow = compiled(markdown(tmp_path, OTLP))
    listed = json.loads(step(workflow["jobs"]["agent"], "gitplus-setup")["env"]["GH_AW_OTLP_ENDPOINTS"])
    assert [entry["url"] for entry in listed] == [URL, OTHER]
    assert workflow["env"]["OTEL_EXPORTER_OTLP_ENDPOINT"] == URL


@pytest.mark.parametrize("engine", ["claude", "codex", "copilot", "gemini"])
def test_t_ot_007_headers_reach_trusted_steps_only(tmp_path, engine):
    path = markdown(tmp_path, OTLP, engine=engine, steps=[{"run": "env"}], jobs={"lint": {"steps": [{"run": "env"}]}})
    workflow = compiled(path)
    assert list(workflow["jobs"]) == ["activation", "lint", "agent", "conclusion"]
    assert holders(workflow, "secrets.TOKEN") == {"gitplus-setup", "gitplus-conclusion"}
    env = step(workflow["jobs"]["agent"], "gitplus-setup")["env"]
    assert env["OTEL_EXPORTER_OTLP_HEADERS"] == "Authorization=${{ secrets.TOKEN }},b=2"
    assert env["GITPLUS_PARENT"].startswith("${{ needs.activation.outputs.setup-traceparent")
    assert all("upload-artifact" in job["steps"][-1]["uses"] for job in workflow["jobs"].values())
    assert validate(path.with_suffix(".lock.yml")) == []


def test_the_users_variable_wins_once(tmp_path):
    workflow = compiled(
        markdown(tmp_path, OTLP, env={"OTEL_SERVICE_NAME": "mine", "OTEL_EXPORTER_OTLP_HEADERS": "k=own"})
    )
    assert workflow["env"]["OTEL_SERVICE_NAME"] == "mine"
    assert holders(workflow, "k=own") == {"gitplus-setup", "gitplus-conclusion"}


@pytest.mark.parametrize(
    ("endpoint", "headers", "status"), [("true", "false", 1), ("true", "true", 0), ("false", "false", 0)]
)
def test_the_default_has_a_guard(sandbox, endpoint, headers, status):
    guard = compiled(markdown(sandbox.repo))["jobs"]["conclusion"]["steps"][-1]
    done = sandbox.run("sh", "-ec", guard["run"], env={"HAS_ENDPOINT": endpoint, "HAS_HEADERS": headers}, status=status)
    assert ("GH_AW_DEFAULT_OTLP_HEADERS" in done.stdout) == bool(status)


@pytest.mark.parametrize(
    "front",
    [
        {"safe-outputs": {"create-issue": None}},
        {"sandbox": {"agent": "awf"}},
        {"network": {"allowed": ["defaults"]}},
        {"tools": {"bash": True}},
        {"mcp-servers": {"a": {"container": "a"}}},
        {"on": {"slash_command": "go"}},
        {"on": {"pull_request": {"names": ["a"]}}},
        {"engine": {"id": "claude", "max-turns": 3}},
        {"imports": ["unsafe.md"]},
        {"body": "{{#runtime-import a.md}}"},
    ],
)
def test_what_needs_gh_aw_is_refused(tmp_path, front):
    markdown(tmp_path, name="unsafe.md", on=None, **{"safe-outputs": {}})
    with pytest.raises(BadInput, match=r"\.md:\d+: .*gh aw compile.*lock\.yml"):
        compiled(markdown(tmp_path, **front))
    assert not list(tmp_path.rglob("*.yml"))


@pytest.mark.parametrize(
    "front",
    [
        {"body": "${{ secrets.A }}"},
        {"body": "${{ toJSON(github) }}"},
        {"body": "${{ github.event.issue.body }}"},
        {"env": {"A": "${{ secrets.TOKEN }}"}},
    ],
)
def test_no_secret_or_outsiders_text_reaches_the_agent(tmp_path, front):
    with pytest.raises(BadInput, match=r"prompt|credential"):
        compiled(markdown(tmp_path, OTLP, **front))


@pytest.mark.parametrize(("role", "activated"), [("echo write", True), ("echo read", False), ("exit 1", False)])
def test_an_outsider_cannot_start_the_agent(sandbox, role, activated):
    gate = step(compiled(markdown(sandbox.repo, on="issues"))["jobs"]["activation"], "activate")
    env = gate["env"] | {"GITHUB_EVENT_NAME": "issues", "GITHUB_OUTPUT": "/dev/stdout"}
    assert (
        "activated=true" in sandbox.run("sh", "-ec", f"gh() {{ {role}; }}\n{gate['run']}", env=env).stdout
    ) == activated


def test_a_bare_name_is_never_installed(sandbox):
    path = markdown(sandbox.repo)
    sandbox.gitplus("workflow", "compile", path, "--source", "gitplus", status=2)
    install = step(compiled(path)["jobs"]["agent"], "gitplus-install")["run"]
    done = sandbox.run("sh", "-ec", f"python3() {{ echo installing; }}\n{install}", env={"GITPLUS_SOURCE": "gitplus"})
    assert done.stdout.startswith("::warning::")


def test_compile_is_deterministic_and_check_sees_a_change(sandbox):
    path = markdown(sandbox.repo, OTLP, on={"schedule": "weekly on monday"})
    sandbox.gitplus("workflow", "compile", "--check", status=1)
    sandbox.gitplus("workflow", "compile", "--source", "https://git.example.com/gitplus@v1")
    sandbox.gitplus("workflow", "compile", "--check")
    assert compiled(path)["on"]["schedule"][0]["cron"].endswith("* * 1")
    path.write_text(path.read_text() + "More.\n")
    assert "out of date" in sandbox.gitplus("workflow", "compile", "--check", status=1).stdout


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_ordinary_file_keeps_its_text(tmp_path, newline):
    path = write(tmp_path, "ci.yml", PLAIN)
    path.write_bytes(own := path.read_bytes().replace(b"\n", newline.encode()))
    workflow, once = compiled(path), path.read_bytes()
    assert holders(workflow, "secrets.TOKEN") == {"gitplus-setup", "gitplus-conclusion"}
    assert "aw_context" in workflow["on"]["workflow_call"]["inputs"]
    assert workflow["jobs"]["build"]["outputs"]["version"] == "3.10"
    assert splice.restore(once.decode(), "")[0].encode() == own
    compiled(path)
    assert path.read_bytes() == once
    assert validate(path) == []


def test_settings_come_from_a_config_file_and_can_change(tmp_path):
    path = write(
        tmp_path, "ci.yml", "on: push\npermissions: {}\njobs:\n  a:\n    runs-on: x\n    steps:\n      - run: make"
    )
    config = markdown(tmp_path, {"endpoint": URL, "github-app": {}}, "otlp.md", on=None)
    assert compiled(path, config=str(config))["jobs"]["a"]["permissions"] == {"id-token": "write"}
    markdown(tmp_path, {"endpoint": OTHER}, "otlp.md", on=None)
    workflow = compiled(path)
    assert (workflow["env"]["OTEL_EXPORTER_OTLP_ENDPOINT"], workflow["jobs"]["a"].get("permissions")) == (OTHER, None)


def test_a_real_lock_file(shared, tmp_path):
    path = write(tmp_path, "smoke-otel-tracing.lock.yml", "")
    shutil.copyfile(shared / LOCK, path)
    assert {finding.section for finding in validate(path) if finding.severity == "error"} == {"6.2"}
    workflow, once = compiled(path), path.read_text()
    trusted = {"gitplus-setup", "gitplus-conclusion", "start-mcp-gateway", "Mask OTLP telemetry headers"}
    assert holders(workflow, "SENTRY_AUTHORIZATION") == trusted
    assert splice.restore(once, "")[0] == (shared / LOCK).read_text()
    compiled(path)
    assert path.read_text() == once
    assert validate(path) == []


def test_a_loopback_collector_still_reaches_the_gateway_of_a_lock_file(tmp_path):
    text = """
        on: push
        env: {OTEL_EXPORTER_OTLP_ENDPOINT: "http://127.0.0.1:4318", OTEL_EXPORTER_OTLP_HEADERS: a=local}
        jobs:
          agent:
            steps:
              - uses: github/gh-aw-actions/setup@v1
                with: {destination: x, otlp-oidc-token: minted}
              - id: start-mcp-gateway
              - id: agentic_execution
    """
    workflow = compiled(write(tmp_path, "a.lock.yml", text))
    job = workflow["jobs"]["agent"]
    assert workflow["env"]["OTEL_EXPORTER_OTLP_ENDPOINT"] == "http://127.0.0.1:4318"
    assert step(job, "start-mcp-gateway")["env"] == {"OTEL_EXPORTER_OTLP_HEADERS": "a=local"}
    assert step(job, "agentic_execution")["env"] == {"OTEL_EXPORTER_OTLP_ENDPOINT": ""}
    assert job["steps"][0]["with"] == {"destination": "x"}
    assert holders(workflow, "minted") == {"gitplus-setup", "gitplus-conclusion"}
    with pytest.raises(BadInput, match="not written by Git"):
        compiled(markdown(tmp_path, name="a.md"))


TEXT = st.text(st.sampled_from("a1 :#'\"\n\t-{$\\.\u2028é"), max_size=12) | st.sampled_from(["on", "3.10", "null", ""])
VALUES = st.recursive(
    TEXT | st.booleans() | st.none(), lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=8
)


@given(st.dictionaries(TEXT, VALUES, max_size=3))
def test_text_stays_text(document):
    assert parse("".join(line + "\n" for line in emit.mapping(document)), "f") == document


def test_a_condition_that_is_text_around_expressions_is_refused(tmp_path):
    with pytest.raises(BadInput, match=r"demo\.md:3: `if` has text outside"):
        compiled(markdown(tmp_path, **{"if": "${{ vars.A }} && ${{ vars.B }}"}))
