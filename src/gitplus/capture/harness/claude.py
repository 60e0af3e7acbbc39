"""Claude Code. Its user settings beat the environment, and `--settings` beats both."""

import json
from dataclasses import replace
from pathlib import Path

from gitplus.capture.harness import sdk, settings
from gitplus.capture.harness.backend import Route
from gitplus.capture.harness.base import Endpoint, Harness, Start, find_program
from gitplus.otlp.destination import HTTP_PROTOBUF, Destination
from gitplus.otlp.request import SIGNALS, Signal

TELEMETRY = "CLAUDE_CODE_ENABLE_TELEMETRY"
SPANS = "CLAUDE_CODE_ENHANCED_TELEMETRY_BETA"
LOGS = sdk.exporter_variable("logs")


class Claude(Harness):
    name = "claude"
    title = "Claude Code"
    package = "@anthropic-ai/claude-code"
    signatures = ("claude-code", "com.anthropic.claude_code")
    when_silent = "managed settings that set OTEL_* variables win over ours; `/status` lists the settings in force"

    def route(self, start: Start) -> Route | None:
        own, environ = _in_force(start)

        def destination(signal: Signal) -> Destination | None:
            on = _on(environ.get(TELEMETRY)) and (signal != "traces" or _on(environ.get(SPANS)))
            return Destination.from_environ(environ, signal) if on and sdk.names_otlp(environ, signal) else None

        route = sdk.route_to(destination, environ)
        return route and replace(route, headers_helper=own.get("otelHeadersHelper") or None)

    def environment(self, start: Start, endpoint: Endpoint) -> dict[str, str]:
        """A shim must be able to tell what a wrapper script switched on from what we did.

        So the flags are not the customary "1", and where there will be a shim, the logs are left to it.
        """
        flags = {TELEMETRY: "yes", SPANS: "yes"}
        shimmed = find_program(self.name, start.environ)
        return flags if shimmed else flags | {LOGS: sdk.with_otlp(start.environ, "logs")}

    def arguments(self, start: Start, endpoint: Endpoint, folder: Path) -> list[str]:
        """Only the last `--settings` counts, so ours follows the user's and holds all that theirs did."""
        given = _given(start)
        if given is None:
            return list(start.args)
        _, environ = _in_force(start)
        # Settings cannot remove a variable, but an empty one reads as unset.
        env = {name: value or "" for name, value in sdk.redirect(environ, endpoint).items()}
        env |= {TELEMETRY: "yes", SPANS: "yes", LOGS: sdk.with_otlp(environ, "logs")}
        for signal in SIGNALS:
            env[f"OTEL_EXPORTER_OTLP_{signal.upper()}_ENDPOINT"] = f"{endpoint.url}/v1/{signal}"
            env[f"OTEL_EXPORTER_OTLP_{signal.upper()}_PROTOCOL"] = HTTP_PROTOBUF
        for signal in sdk.RECORDED:
            env[f"OTEL_{signal.upper()}_EXPORT_INTERVAL"] = sdk.BATCH_DELAY_MS
        path = folder / "claude-settings.json"
        path.write_text(json.dumps(settings.merge([given, {"env": env, "otelHeadersHelper": ""}])))
        _, end = settings.option(start.args, "--settings")
        return [*start.args[:end], "--settings", str(path), *start.args[end:]]


def _given(start: Start) -> settings.Table | None:
    """The user's `--settings`, inline or in a file; `None` if Claude Code is going to refuse it."""
    values, _ = settings.option(start.args, "--settings")
    if not values:
        return {}
    inline = values[-1].lstrip().startswith("{")
    return settings.parse_json(values[-1]) if inline else settings.read(start.cwd / values[-1])


def _in_force(start: Start) -> tuple[settings.Table, dict[str, str]]:
    """The user's settings and the environment under them. A repository's settings cannot switch telemetry on."""
    folder = Path(start.environ.get("CLAUDE_CONFIG_DIR") or start.home / ".claude")
    sources, _ = settings.option(start.args, "--setting-sources")
    user = settings.read(folder / "settings.json") if not sources or "user" in sources[-1] else None
    own = settings.merge([user, _given(start)])
    return own, {**start.environ, **settings.strings(settings.table(own, "env"))}


def _on(value: str | None) -> bool:
    return (value or "").strip().lower() in ("1", "true", "yes", "on")
