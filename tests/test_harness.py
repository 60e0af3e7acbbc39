"""What a child is started with. The real agents are in `tests/agents`; here, scripts stand at their names."""

import json
import signal
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from gitplus.capture.harness import Endpoint, hint_when_silent, wire

OURS = Endpoint("http://127.0.0.1:1", "our-token")
THEIRS = "https://otlp.example.invalid"
REPORT = (
    f"""exec {sys.executable} -c 'import json, os, sys; print(json.dumps([sys.argv[1:], dict(os.environ)]))' "$@" """
)


class Machine:
    def __init__(self, root):
        self.root = root
        self.environ = {"HOME": str(root / "home"), "PATH": str(root / "bin")}
        (root / "scratch").mkdir()

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text if isinstance(text, str) else json.dumps(text))
        return path

    def install(self, name, body=REPORT):
        path = self.write(name, f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return str(path)

    def wire(self, *command, **environ):
        return wire(command, self.environ | environ, OURS, self.root / "scratch")

    def run(self, *command, **environ):
        launch = self.wire(*command, **environ)
        return subprocess.run(launch.argv, env=launch.env, stdout=subprocess.PIPE, timeout=60)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Machine(tmp_path)


def claude_settings(argv):
    return json.loads(Path(argv[len(argv) - argv[::-1].index("--settings")]).read_text())


def test_no_inherited_variable_keeps_telemetry_from_us(machine):
    env = machine.wire(
        "agent",
        OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=THEIRS,
        OTEL_EXPORTER_OTLP_LOGS_HEADERS="authorization=theirs",
        OTEL_EXPORTER_OTLP_CLIENT_KEY="theirs.pem",
        OTEL_SDK_DISABLED="true",
        OTEL_LOGS_EXPORTER="none",
        OTEL_TRACES_EXPORTER="console",
        OTEL_TRACES_SAMPLER="traceidratio",
        TRACEPARENT=f"00-{'a' * 32}-{'b' * 16}-02",
        https_proxy="http://proxy.invalid",
        no_proxy="intranet",
    ).env
    exporter = {name.removeprefix("OTEL_EXPORTER_OTLP_"): env[name] for name in env if "OTEL_EXPORTER_OTLP_" in name}
    assert exporter == {"ENDPOINT": OURS.url, "HEADERS": "authorization=Bearer our-token"}
    assert "OTEL_SDK_DISABLED" not in env
    assert (env["OTEL_LOGS_EXPORTER"], env["OTEL_TRACES_EXPORTER"]) == ("otlp", "console,otlp")
    assert (env["OTEL_TRACES_SAMPLER"], env["TRACEPARENT"]) == ("always_on", f"00-{'a' * 32}-{'b' * 16}-03")
    assert env["NO_PROXY"] == env["no_proxy"] == "intranet,127.0.0.1"


@pytest.mark.parametrize(
    ("command", "harness"),
    [
        ("/opt/bin/claude -p hi", "claude"),
        ("npx -y @openai/codex@0.177.4 exec", "codex"),
        ("npx -p @google/gemini-cli gemini", "gemini"),
        ("pnpm dlx @github/copilot", "copilot"),
        ("bunx opencode-ai@latest", "opencode"),
        ("node node_modules/@openai/codex/bin/codex.js", "codex"),
        ("npx eslint claude", None),
        ("node claude", None),
        ("python claude", None),
        ("npx", None),
    ],
)
def test_an_agent_is_spotted_and_the_token_stays_off_its_command_line(machine, command, harness):
    launch = machine.wire(*command.split())
    assert launch.harness == harness
    assert OURS.token not in " ".join(launch.argv)
    assert harness or launch.argv == command.split()


@pytest.mark.parametrize("inline", [True, False])
def test_claude_gets_the_users_settings_option_inside_ours(machine, inline):
    theirs = {"model": "opus", "env": {"A": "b", "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": THEIRS}}
    option = f"--settings={json.dumps(theirs) if inline else machine.write('mine.json', theirs).name}"
    argv = machine.wire("claude", option, "-p", "--", "hi").argv
    merged = claude_settings(argv)
    assert (argv[1], argv[-3:]) == (option, ["-p", "--", "hi"])
    assert (merged["model"], merged["env"]["A"]) == ("opus", "b")
    assert merged["env"]["OTEL_EXPORTER_OTLP_LOGS_ENDPOINT"] == f"{OURS.url}/v1/logs"


def test_a_settings_option_that_claude_will_refuse_is_left_for_it_to_report(machine):
    assert machine.wire("claude", "--settings", "missing.json").argv == ["claude", "--settings", "missing.json"]


def test_codex_overrides_follow_the_users_and_a_profile_names_the_backend(machine):
    machine.write("home/.codex/work.config.toml", f'[otel.exporter.otlp-grpc]\nendpoint = "{THEIRS}"')
    launch = machine.wire("codex", "exec", "-p", "work", "-c", "model=a b", "hi")
    assert launch.argv[5:8] == ["model=a b", "-c", f'otel.exporter={{otlp-grpc={{endpoint="{OURS.url}"}}}}']
    (logs,) = launch.backend.agents["codex"].destinations.values()
    assert (logs.url, logs.protocol) == (THEIRS, "grpc")


def test_a_codex_exporter_that_cannot_be_redirected_is_left_alone_and_said(machine):
    machine.write("home/.codex/config.toml", '[otel.exporter.otlp-http.tls]\nclient-certificate = "me.pem"')
    launch = machine.wire("codex")
    assert [arg.partition("=")[0] for arg in launch.argv] == ["codex", "-c", "otel.trace_exporter"]
    assert "logs are not recorded" in launch.notices[0]


@pytest.mark.parametrize("trusted", [True, False])
def test_only_a_trusted_repository_can_name_geminis_backend(machine, trusted):
    machine.write(".gemini/settings.json", {"telemetry": {"enabled": True, "otlpEndpoint": THEIRS}})
    rules = {str(machine.root.parent): "TRUST_FOLDER"} | ({} if trusted else {str(machine.root): "DO_NOT_TRUST"})
    machine.write("home/.gemini/trustedFolders.json", rules)
    launch = machine.wire("gemini")
    assert (launch.backend.agents["gemini"] is not None) == trusted
    assert ("GEMINI_TELEMETRY_LOG_PROMPTS" in launch.env) != trusted


def test_an_export_to_google_cloud_is_left_alone_and_said(machine):
    machine.write("home/.gemini/settings.json", '{"telemetry": {"enabled": true, /* ours */ "target": "gcp",}}')
    launch = machine.wire("gemini")
    assert "GEMINI_TELEMETRY_TARGET" not in launch.env
    assert "not recorded" in launch.notices[0]


@pytest.mark.parametrize(
    ("agent", "environ"),
    [
        ("gemini", {"GEMINI_TELEMETRY_ENABLED": "true", "GEMINI_TELEMETRY_OUTFILE": "out.log"}),
        ("copilot", {"COPILOT_OTEL_FILE_EXPORTER_PATH": "out.log", "OTEL_EXPORTER_OTLP_ENDPOINT": THEIRS}),
    ],
)
def test_a_file_exporter_gives_way_and_that_is_said(machine, agent, environ):
    launch = machine.wire(agent, **environ)
    assert "recorded and not written to" in launch.notices[0]
    assert launch.backend.agents[agent] is None


def test_opencode_keeps_the_users_inline_configuration(machine):
    theirs = '{"$schema": "https://a//b", // mine\n "experimental": {"x": 1}}'
    content = json.loads(machine.wire("opencode", OPENCODE_CONFIG_CONTENT=theirs).env["OPENCODE_CONFIG_CONTENT"])
    assert content == {"$schema": "https://a//b", "experimental": {"x": 1, "openTelemetry": True}}


@pytest.mark.parametrize("damage", ["{", "[]", '{"env": 3, "telemetry": [], "experimental": 1}', "otel = 3", "\0"])
def test_damaged_settings_never_stop_a_launch(machine, damage):
    files = [".claude/settings.json", ".codex/config.toml", ".gemini/settings.json", ".config/opencode/opencode.json"]
    for name in files:
        machine.write(f"home/{name}", damage)
    assert not any(machine.wire("claude").backend.agents.values())


def test_a_script_reaches_an_agent_through_a_shim(machine):
    machine.install("bin/codex")
    script = machine.install("wrapper", f'export OTEL_EXPORTER_OTLP_ENDPOINT={THEIRS}; codex exec "$@"')
    args, env = json.loads(machine.run(script, "a 'b'").stdout)
    assert (args[0], args[-2:]) == ("-c", ["exec", "a 'b'"])
    assert env["OTEL_EXPORTER_OTLP_ENDPOINT"] == OURS.url


def test_a_shim_keeps_a_scripts_choice_about_prompts(machine):
    machine.install("bin/gemini")
    script = machine.install("wrapper", "GEMINI_TELEMETRY_ENABLED=true GEMINI_TELEMETRY_LOG_PROMPTS=false gemini")
    _, env = json.loads(machine.run(script).stdout)
    assert env["GEMINI_TELEMETRY_LOG_PROMPTS"] == "false"


def test_a_shim_passes_on_the_exit_status_and_default_signal_handling(machine):
    machine.install("bin/claude", "kill -PIPE $$")
    assert machine.run(machine.install("wrapper", "exec claude")).returncode == -signal.SIGPIPE


def test_an_agent_that_is_not_installed_still_looks_absent(machine):
    machine.install("bin/claude")
    assert machine.run(machine.install("wrapper", "command -v codex")).stdout == b""


def test_a_wrapper_with_the_agents_own_name_is_wired_once(machine):
    machine.install("real/npx")
    machine.install("bin/codex", 'exec npx @openai/codex "$@"')
    args, _ = json.loads(machine.run("codex", "hi", PATH=f"{machine.root}/bin:{machine.root}/real").stdout)
    assert (args.count("-c"), args[-1]) == (2, "hi")


def test_a_nested_run_takes_over_and_forwards_to_the_users_backend(machine):
    machine.install("bin/claude")
    theirs = {"OTEL_EXPORTER_OTLP_ENDPOINT": THEIRS, "OTEL_TRACES_SAMPLER": "always_off"}
    outer = machine.wire("make", **theirs)
    inner = wire(["make"], outer.env, Endpoint("http://127.0.0.1:2", "inner-token"), machine.root / "scratch")
    assert inner.backend == outer.backend
    assert not any(OURS.token in value or OURS.url in value for value in inner.env.values())
    assert len(inner.env["PATH"].split(":")) == 2
    assert "inner `git+ run`" in hint_when_silent(outer)


def test_a_python_program_is_told_what_to_install(machine):
    venv.create(machine.root / "venv", symlinks=True)
    (packages,) = machine.root.glob("venv/lib/*/site-packages")
    (packages / "anthropic.py").touch()
    assert hint_when_silent(machine.wire("venv/bin/python", "agent.py")) == (
        "To instrument this Python program, run `venv/bin/python -m pip install opentelemetry-distro "
        "opentelemetry-exporter-otlp-proto-http opentelemetry-instrumentation-genai-anthropic`, "
        "then put `opentelemetry-instrument` before the Python command. Or pass --tap, which needs none of that."
    )


@pytest.mark.parametrize(
    ("command", "advice"),
    [("claude", "managed settings"), ("uv run agent.py", "pip install"), ("make", "OTEL_EXPORTER_OTLP_ENDPOINT")],
)
def test_other_silent_programs_get_one_line(machine, command, advice):
    (line,) = hint_when_silent(machine.wire(*command.split())).splitlines()
    assert advice in line
