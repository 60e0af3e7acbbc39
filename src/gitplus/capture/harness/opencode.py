"""opencode. The standard endpoint variable switches it on; its model calls need `experimental.openTelemetry` too."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gitplus.capture.harness import sdk, settings, tapping
from gitplus.capture.harness.backend import Route
from gitplus.capture.harness.base import Endpoint, Harness, Start
from gitplus.capture.harness.tapping import Redirect, Refusal, Routes
from gitplus.otlp.destination import HTTP_JSON, Destination
from gitplus.otlp.request import Signal

CONTENT = "OPENCODE_CONFIG_CONTENT"
MODEL_SPANS = "ai."
"""The name prefix of the spans that `experimental.openTelemetry` adds. They hold prompts and tool results."""
_SPANS_ON = {"experimental": {"openTelemetry": True}}


class OpenCode(Harness):
    name = "opencode"
    title = "opencode"
    package = "opencode-ai"
    signatures = ("opencode",)
    when_silent = "with `attach`, the model is called by the server, so start `opencode serve` under `git+ run`"

    def tapped(self, start: Start, routes: Routes) -> Redirect:
        """Each provider that has a plain `baseURL`, and the two whose SDKs read the standard variables."""
        providers = {}
        env: dict[str, str] = {}
        for name, provider in settings.table(_config(start), "provider").items():
            if (url := settings.table(provider, "options").get("baseURL")) and "{" not in str(url):
                providers[name] = {"options": {"baseURL": routes.to(str(url))}}
        for variable in (tapping.ANTHROPIC, tapping.OPENAI):
            with suppress(Refusal):
                env |= tapping.standard(variable, dict(start.environ), start.cwd, routes)
        if _content(start) is None:
            return Redirect(env)
        return Redirect(
            env | {CONTENT: json.dumps(settings.merge([_content(start), _SPANS_ON, {"provider": providers}]))}
        )

    def route(self, start: Start) -> Route | None:
        url = start.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT")

        def destination(signal: Signal) -> Destination | None:
            if not url or signal == "metrics":
                return None
            return replace(Destination.from_environ(start.environ, signal), url=url, exact=False, protocol=HTTP_JSON)

        route = sdk.route_to(destination, start.environ)
        return route and replace(route, withheld=() if _reports_model_calls(start) else (MODEL_SPANS,))

    def environment(self, start: Start, endpoint: Endpoint) -> dict[str, str]:
        content = _content(start)
        if content is None:
            return {}
        return {CONTENT: json.dumps(settings.merge([content, _SPANS_ON]))}

    def own_environment(self, start: Start, endpoint: Endpoint) -> dict[str, str]:
        return sdk.HURRIED

    def notices(self, start: Start) -> list[str]:
        return [f"{CONTENT} is not a JSON object, so model calls are not recorded."] if _content(start) is None else []


def _content(start: Start) -> settings.Table | None:
    return settings.parse_json(start.environ.get(CONTENT) or "{}")


def _reports_model_calls(start: Start) -> bool:
    """Whether the user's own configuration asks for those spans."""
    return settings.table(_config(start), "experimental").get("openTelemetry") is True


def _config(start: Start) -> settings.Table:
    """The user's configuration. A project's ends at the root of its work tree."""
    project = []
    for folder in (start.cwd, *start.cwd.parents):
        project += [folder / ".opencode", folder]
        if (folder / ".git").exists():
            break
    user = Path(start.environ.get("XDG_CONFIG_HOME") or start.home / ".config") / "opencode"
    files = [folder / name for folder in (user, *reversed(project)) for name in ("opencode.json", "opencode.jsonc")]
    if custom := start.environ.get("OPENCODE_CONFIG"):
        files.insert(2, Path(custom))
    return settings.merge([*map(settings.read, files), _content(start)])
