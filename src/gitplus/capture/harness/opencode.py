"""opencode. The standard endpoint variable switches it on; its model calls need `experimental.openTelemetry` too."""

import json
from dataclasses import replace
from pathlib import Path

from gitplus.capture.harness import sdk, settings
from gitplus.capture.harness.backend import Route
from gitplus.capture.harness.base import Endpoint, Harness, Start
from gitplus.otlp.destination import HTTP_JSON, Destination
from gitplus.otlp.request import Signal

CONTENT = "OPENCODE_CONFIG_CONTENT"
MODEL_SPANS = "ai."
"""The name prefix of the spans that `experimental.openTelemetry` adds. They hold prompts and tool results."""


class OpenCode(Harness):
    name = "opencode"
    title = "opencode"
    package = "opencode-ai"
    signatures = ("opencode",)
    when_silent = "with `attach`, the model is called by the server, so start `opencode serve` under `git+ run`"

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
        return {CONTENT: json.dumps(settings.merge([content, {"experimental": {"openTelemetry": True}}]))}

    def own_environment(self, start: Start, endpoint: Endpoint) -> dict[str, str]:
        return sdk.HURRIED

    def notices(self, start: Start) -> list[str]:
        return [f"{CONTENT} is not a JSON object, so model calls are not recorded."] if _content(start) is None else []


def _content(start: Start) -> settings.Table | None:
    return settings.parse_json(start.environ.get(CONTENT) or "{}")


def _reports_model_calls(start: Start) -> bool:
    """Whether the user's own configuration asks for those spans. A project's ends at the root of its work tree."""
    project = []
    for folder in (start.cwd, *start.cwd.parents):
        project += [folder / ".opencode", folder]
        if (folder / ".git").exists():
            break
    user = Path(start.environ.get("XDG_CONFIG_HOME") or start.home / ".config") / "opencode"
    files = [folder / name for folder in (user, *reversed(project)) for name in ("opencode.json", "opencode.jsonc")]
    if custom := start.environ.get("OPENCODE_CONFIG"):
        files.insert(2, Path(custom))
    config = settings.merge([*map(settings.read, files), _content(start)])
    return settings.table(config, "experimental").get("openTelemetry") is True
