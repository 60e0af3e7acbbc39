"""Claude Code. Its user settings beat the environment, and `--settings` beats both."""

import json
import re
from dataclasses import replace
from pathlib import Path

from gitplus.capture.harness import sdk, settings, tapping
from gitplus.capture.harness.backend import Route
from gitplus.capture.harness.base import Endpoint, Harness, Start, find_program
from gitplus.capture.harness.tapping import Redirect, Refusal, Routes
from gitplus.otlp.destination import HTTP_PROTOBUF, Destination
from gitplus.otlp.request import SIGNALS, Signal

TELEMETRY = "CLAUDE_CODE_ENABLE_TELEMETRY"
SPANS = "CLAUDE_CODE_ENHANCED_TELEMETRY_BETA"
LOGS = sdk.exporter_variable("logs")
BODIES = "OTEL_LOG_RAW_API_BODIES"
_BODY_EVENTS = ("api_request_body", "api_response_body")
_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
_POLICY_CACHES = ("remote-settings.json", "policy-limits.json")
_NO_POLICY = "with another base URL, Claude Code stops fetching your organization's settings and policy"


class Claude(Harness):
    name = "claude"
    title = "Claude Code"
    package = "@anthropic-ai/claude-code"
    signatures = ("claude-code", "com.anthropic.claude_code")
    when_silent = "managed settings that set OTEL_* variables win over ours; `/status` lists the settings in force"
    request_log = (BODIES, "file:")

    def tapped(self, start: Start, routes: Routes) -> Redirect:
        """Only a Claude Code that already goes through a gateway has nothing to lose."""
        _, environ = _in_force(start)
        folders = [folder / ".claude" for folder in (start.cwd, *start.cwd.parents) if folder != start.home]
        local = [settings.read(folder / f"settings{kind}.json") for folder in folders for kind in ("", ".local")]
        if any(tapping.ANTHROPIC in settings.table(own, "env") for own in local):
            raise Refusal("the repository's settings choose its base URL")
        if any(_on(environ.get(cloud)) for cloud in _CLOUDS) or environ.get("CLAUDE_CODE_CLIENT_CERT"):
            raise Refusal("it uses a cloud provider's API or a client certificate")
        if _is_first_party(environ):
            raise Refusal(_NO_POLICY)
        return Redirect({tapping.ANTHROPIC: routes.to(environ[tapping.ANTHROPIC])})

    def route(self, start: Start) -> Route | None:
        own, environ = _in_force(start)

        def destination(signal: Signal) -> Destination | None:
            on = _on(environ.get(TELEMETRY)) and (signal != "traces" or _on(environ.get(SPANS)))
            return Destination.from_environ(environ, signal) if on and sdk.names_otlp(environ, signal) else None

        route = sdk.route_to(destination, environ)
        withheld = () if environ.get(BODIES) else _BODY_EVENTS
        return route and replace(route, withheld=withheld, headers_helper=own.get("otelHeadersHelper") or None)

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
        env |= endpoint.redirect.env if endpoint.redirect else {}
        path = folder / "claude-settings.json"
        path.write_text(json.dumps(settings.merge([given, {"env": env, "otelHeadersHelper": ""}])))
        _, end = settings.option(start.args, "--settings")
        return [*start.args[:end], "--settings", str(path), *start.args[end:]]


def guard_policy(start: Start) -> None:
    """A program may start Claude Code out of our sight. Raises Refusal if that one is known to be under a policy."""
    folder = _folder(start)
    if _is_first_party(_in_force(start)[1]) and any(settings.read(folder / name) for name in _POLICY_CACHES):
        raise Refusal(f"the program may start Claude Code, and {_NO_POLICY}")


def _is_first_party(environ: dict[str, str]) -> bool:
    url = environ.get(tapping.ANTHROPIC, "").strip()
    return not url or bool(re.match(r"(?i)https?://api\.anthropic\.com\.?([:/?]|$)", url))


def _folder(start: Start) -> Path:
    return Path(start.environ.get("CLAUDE_CONFIG_DIR") or start.home / ".claude")


def _given(start: Start) -> settings.Table | None:
    """The user's `--settings`, inline or in a file; `None` if Claude Code is going to refuse it."""
    values, _ = settings.option(start.args, "--settings")
    if not values:
        return {}
    inline = values[-1].lstrip().startswith("{")
    return settings.parse_json(values[-1]) if inline else settings.read(start.cwd / values[-1])


def _in_force(start: Start) -> tuple[settings.Table, dict[str, str]]:
    """The user's settings and the environment under them. A repository's settings cannot switch telemetry on."""
    sources, _ = settings.option(start.args, "--setting-sources")
    user = settings.read(_folder(start) / "settings.json") if not sources or "user" in sources[-1] else None
    own = settings.merge([user, _given(start)])
    return own, {**start.environ, **settings.strings(settings.table(own, "env"))}


def _on(value: str | None) -> bool:
    return (value or "").strip().lower() in ("1", "true", "yes", "on")
