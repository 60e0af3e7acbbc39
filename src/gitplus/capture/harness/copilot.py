"""Copilot CLI. The standard endpoint variable switches it on, unless its file exporter is chosen."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

from gitplus.capture.harness import sdk, settings
from gitplus.capture.harness.backend import Route
from gitplus.capture.harness.base import Endpoint, Harness, Start, light_command
from gitplus.capture.harness.tapping import Redirect, Refusal, Routes
from gitplus.otlp.destination import HTTP_JSON, HTTP_PROTOBUF, Destination
from gitplus.otlp.request import Signal

FILE = "COPILOT_OTEL_FILE_EXPORTER_PATH"
TYPE = "COPILOT_OTEL_EXPORTER_TYPE"
PROVIDER = "COPILOT_PROVIDER_BASE_URL"
_HOOKS = ("postToolUse", "postToolUseFailure")  # Not preToolUse: if that one fails, the tool is denied.


class Copilot(Harness):
    name = "copilot"
    title = "Copilot CLI"
    package = "@github/copilot"
    signatures = ("github-copilot", "github.copilot")
    when_silent = "an enterprise telemetry policy wins over ours; see `copilot help monitoring`"

    def tapped(self, start: Start, routes: Routes) -> Redirect:
        if not start.environ.get(PROVIDER):
            raise Refusal("a redirect would replace your Copilot subscription")
        return Redirect({PROVIDER: routes.to(start.environ[PROVIDER])})

    def route(self, start: Start) -> Route | None:
        environ = start.environ
        on = environ.get("OTEL_EXPORTER_OTLP_ENDPOINT") or environ.get("COPILOT_OTEL_ENABLED") == "true"

        def destination(signal: Signal) -> Destination | None:
            found = Destination.from_environ(environ, signal)
            protocol = HTTP_PROTOBUF if found.protocol == HTTP_PROTOBUF else HTTP_JSON
            return None if signal == "logs" else replace(found, protocol=protocol)

        route = sdk.route_to(destination, environ) if on and not _to_file(start) else None
        return route and replace(route, headers_helper=_headers_helper(start))

    def environment(self, start: Start, endpoint: Endpoint) -> dict[str, str]:
        return {TYPE: "otlp-http"} if _to_file(start) else {}

    def own_environment(self, start: Start, endpoint: Endpoint) -> dict[str, str]:
        """A helper's headers replace ours, so then the token goes in the path."""
        return {"OTEL_EXPORTER_OTLP_ENDPOINT": f"{endpoint.url}/t/{endpoint.token}"} if _headers_helper(start) else {}

    def arguments(self, start: Start, endpoint: Endpoint, folder: Path) -> list[str]:
        """Its telemetry lacks the arguments of tool calls, which show the lines that each wrote. Hooks have them."""
        report, plugin = f"{light_command('gitplus.cli.main')} hook {self.name}", folder / "copilot-plugin"
        hooks = {hook: [{"type": "command", "bash": f"{report} {hook}"}] for hook in _HOOKS}
        plugin.mkdir()
        (plugin / "plugin.json").write_text(json.dumps({"name": "gitplus", "hooks": "hooks.json"}))
        (plugin / "hooks.json").write_text(json.dumps({"version": 1, "hooks": hooks}))
        return ["--plugin-dir", str(plugin), *start.args]

    def notices(self, start: Start) -> list[str]:
        lost = _to_file(start)
        return [f"Copilot CLI has one exporter, so this run is recorded and not written to ${FILE}."] if lost else []


def _headers_helper(start: Start) -> str | None:
    """The user's `telemetry.headersProvider` as a shell command. Copilot runs it from the home folder."""
    folder = Path(start.environ.get("COPILOT_HOME") or start.home / ".copilot")
    provider = settings.table(settings.read(folder / "settings.json"), "telemetry", "headersProvider")
    path, args = provider.get("path"), provider.get("args", [])
    if not isinstance(path, str) or not isinstance(args, list):
        return None
    command = [str(start.home / path[2:]) if path.startswith("~/") else path, *map(str, args)]
    return f"cd {shlex.quote(str(start.home))} && exec {shlex.join(command)}"


def _to_file(start: Start) -> bool:
    return start.environ.get(TYPE, "file" if start.environ.get(FILE) else "") == "file"
