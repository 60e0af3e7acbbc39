"""Gemini CLI. Each `GEMINI_TELEMETRY_*` variable beats the setting of the same name."""

import re
from dataclasses import replace
from pathlib import Path

from gitplus.capture.harness import sdk, settings, tapping
from gitplus.capture.harness.backend import Route
from gitplus.capture.harness.base import Endpoint, Harness, Start
from gitplus.capture.harness.tapping import Redirect, Refusal, Routes
from gitplus.otlp.destination import GRPC, HTTP_JSON, Destination, parse_headers
from gitplus.otlp.request import Signal

_VARIABLES = {
    "enabled": "GEMINI_TELEMETRY_ENABLED",
    "target": "GEMINI_TELEMETRY_TARGET",
    "useCollector": "GEMINI_TELEMETRY_USE_COLLECTOR",
    "outfile": "GEMINI_TELEMETRY_OUTFILE",
    "otlpProtocol": "GEMINI_TELEMETRY_OTLP_PROTOCOL",
    "otlpEndpoint": "GEMINI_TELEMETRY_OTLP_ENDPOINT",
}


class Gemini(Harness):
    name = "gemini"
    title = "Gemini CLI"
    package = "@google/gemini-cli"
    signatures = ("gemini-cli",)
    when_silent = "inside a container (`--sandbox`) it cannot reach our loopback receiver"

    def tapped(self, start: Start, routes: Routes) -> Redirect:
        if settings.table(_settings(start), "security", "auth").get("selectedType") != "gemini-api-key":
            raise Refusal("its saved login is not an API key, and a redirect could replace a subscription")
        return Redirect(tapping.standard(tapping.GEMINI, dict(start.environ), start.cwd, routes))

    def route(self, start: Start) -> Route | None:
        telemetry = _telemetry(start)
        if not _on(telemetry, "enabled") or telemetry.get("outfile") or _to_google_cloud(telemetry):
            return None

        def destination(signal: Signal) -> Destination:
            standard = Destination.from_environ(start.environ, signal)
            return replace(
                standard,
                url=telemetry.get("otlpEndpoint", "http://localhost:4317"),
                exact=False,
                protocol=HTTP_JSON if telemetry.get("otlpProtocol") == "http" else GRPC,
                headers=_headers(telemetry.get("otlpHeaders", ""))
                | standard.headers
                | _headers(start.environ.get("GEMINI_TELEMETRY_OTLP_HEADERS", "")),
            )

        return None if sdk.disabled(start.environ) else sdk.route_to(destination, start.environ)

    def environment(self, start: Start, endpoint: Endpoint) -> dict[str, str]:
        """The values are not the customary "true" and "false", so that a shim can tell a script's from ours."""
        if _to_google_cloud(_telemetry(start)):
            return {}
        environment = {
            "GEMINI_TELEMETRY_ENABLED": "1",
            "GEMINI_TELEMETRY_TARGET": "local",
            "GEMINI_TELEMETRY_USE_CLI_AUTH": "off",
            "GEMINI_TELEMETRY_OUTFILE": "",
            "GEMINI_TELEMETRY_OTLP_ENDPOINT": endpoint.url,
            "GEMINI_TELEMETRY_OTLP_HEADERS": endpoint.headers,
        }
        # Its prompts are its request log.
        keeps_prompts = endpoint.logs or self.route(start)
        return environment if keeps_prompts else environment | {"GEMINI_TELEMETRY_LOG_PROMPTS": "off"}

    def own_environment(self, start: Start, endpoint: Endpoint) -> dict[str, str]:
        return {_VARIABLES["otlpProtocol"]: "http"}

    def notices(self, start: Start) -> list[str]:
        telemetry = _telemetry(start)
        if _to_google_cloud(telemetry):
            return [
                "Gemini CLI exports straight to Google Cloud, so it is not recorded. "
                "Export through a collector, or set GEMINI_TELEMETRY_ENABLED=false to record it instead."
            ]
        if _on(telemetry, "enabled") and telemetry.get("outfile"):
            return [f"Gemini CLI has one exporter, so this run is recorded and not written to {telemetry['outfile']}."]
        return []


def _settings(start: Start) -> settings.Table:
    environ = start.environ
    home = Path(environ.get("GEMINI_CLI_HOME") or start.home) / ".gemini"
    system = Path(environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or "/etc/gemini-cli/settings.json")
    defaults = Path(environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system.with_name("system-defaults.json"))
    workspace = [start.cwd / ".gemini" / "settings.json"] if _trusted(start, home) else []
    return settings.merge(map(settings.read, [defaults, home / "settings.json", *workspace, system]))


def _telemetry(start: Start) -> dict[str, str]:
    """The `telemetry` settings in force, with their variables expanded and the environment laid over them."""
    environ, merged = start.environ, _settings(start)
    telemetry = {
        key: re.sub(r"\$(\w+)|\$\{(\w+)\}", lambda match: environ.get(match[1] or match[2], match[0]), value)
        for key, value in settings.strings(settings.table(merged, "telemetry")).items()
    }
    overrides = [("otlpEndpoint", "OTEL_EXPORTER_OTLP_ENDPOINT"), *_VARIABLES.items()]
    return telemetry | {key: environ[name] for key, name in overrides if name in environ}


def _trusted(start: Start, home: Path) -> bool:
    """Whether the folder's own settings count. An untrusted repository must not choose where prompts are sent."""
    if "GEMINI_CLI_TRUST_WORKSPACE" in start.environ:
        return start.environ["GEMINI_CLI_TRUST_WORKSPACE"] == "true"
    listed = settings.read(home / "trustedFolders.json") or {}
    rules = [
        (len(folder), rule in ("TRUST_FOLDER", "TRUST_PARENT"))
        for folder, rule in listed.items()
        if start.cwd.is_relative_to(Path(folder).parent if rule == "TRUST_PARENT" else folder)
    ]
    return bool(rules) and max(rules)[1]


def _to_google_cloud(telemetry: dict[str, str]) -> bool:
    return _on(telemetry, "enabled") and telemetry.get("target") == "gcp" and not _on(telemetry, "useCollector")


def _on(telemetry: dict[str, str], key: str) -> bool:
    return telemetry.get(key) in ("true", "1")


def _headers(text: str) -> dict[str, str]:
    as_json = settings.strings(settings.parse_json(text) or {})
    return {name.lower(): value for name, value in as_json.items()} or parse_headers(text)
