"""Codex. Only its configuration switches telemetry on, but its exporters take our token from the environment."""

import json
import os
from pathlib import Path

from gitplus.capture.harness import sdk, settings, tapping
from gitplus.capture.harness.backend import Route
from gitplus.capture.harness.base import Endpoint, Harness, Start
from gitplus.capture.harness.tapping import Redirect, Refusal, Routes
from gitplus.otlp.destination import GRPC, HTTP_JSON, HTTP_PROTOBUF, Destination
from gitplus.otlp.request import Signal

EXPORTERS: dict[Signal, str] = {"logs": "exporter", "traces": "trace_exporter", "metrics": "metrics_exporter"}


class Codex(Harness):
    name = "codex"
    title = "Codex"
    package = "@openai/codex"
    signatures = ("codex_", "codex-")
    when_silent = "a managed `[otel]` section wins over ours, and `--remote` or `--cloud` runs the model elsewhere"
    request_log = ("CODEX_ROLLOUT_TRACE_ROOT", "")

    def tapped(self, start: Start, routes: Routes) -> Redirect:
        """A ChatGPT login has another upstream, and we do not look in Codex's credentials to find which it has."""
        config = _config(start)
        provider = config.get("model_provider", "openai")
        if "--oss" in start.args:
            raise Refusal("with --oss it finds its server itself")
        if provider == "openai":
            key, upstream = "openai_base_url", config.get("openai_base_url")
            has_key = config.get("forced_login_method") == "api" or (
                start.environ.get("CODEX_API_KEY") and "exec" in start.args
            )
            upstream = upstream or (has_key and tapping.DEFAULTS[tapping.OPENAI])
        else:
            key = f"model_providers.{provider}.base_url"
            upstream = settings.table(config, "model_providers", str(provider)).get("base_url")
        if not upstream:
            raise Refusal('a redirect could replace a ChatGPT subscription. With a key, set forced_login_method="api"')
        return Redirect(overrides=[f"{key}={json.dumps(routes.to(str(upstream)))}"])

    def route(self, start: Start) -> Route | None:
        config = _config(start)
        return sdk.route_to(lambda signal: _destination(start, config, signal), start.environ)

    def own_environment(self, start: Start, endpoint: Endpoint) -> dict[str, str]:
        return sdk.HURRIED

    def arguments(self, start: Start, endpoint: Endpoint, folder: Path) -> list[str]:
        """An override is merged into the user's table, so it must keep their kind of exporter."""
        config = _config(start)
        ours = [word for one in (endpoint.redirect or Redirect()).overrides for word in ("-c", one)]
        for signal, key in EXPORTERS.items():
            if _https_only(config, key):
                continue
            if settings.table(config, "otel", key, "otlp-grpc"):
                ours += ["-c", f'otel.{key}={{otlp-grpc={{endpoint="{endpoint.url}"}}}}']
            elif signal in sdk.RECORDED or settings.table(config, "otel", key, "otlp-http"):
                ours += ["-c", f'otel.{key}={{otlp-http={{endpoint="{endpoint.url}/v1/{signal}",protocol="binary"}}}}']
        _, end = settings.option(start.args, "-c", "--config")
        return [*start.args[:end], *ours, *start.args[end:]]

    def notices(self, start: Start) -> list[str]:
        config = _config(start)
        return [
            f"Codex's {signal} are not recorded: with a client certificate, otel.{EXPORTERS[signal]} cannot be "
            "redirected. Use otlp-grpc, or a collector on this machine."
            for signal in sdk.RECORDED
            if _https_only(config, EXPORTERS[signal])
        ]


def _https_only(config: settings.Table, key: str) -> bool:
    """With a client certificate, Codex refuses plain HTTP, and no override can take the certificate away."""
    return "client-certificate" in settings.table(config, "otel", key, "otlp-http", "tls")


def _home(start: Start) -> Path:
    return Path(start.environ.get("CODEX_HOME") or start.home / ".codex")


def _config(start: Start) -> settings.Table:
    """The system's and the user's files, the profile, then each `-c`. A repository cannot switch telemetry on."""
    profiles, _ = settings.option(start.args, "-p", "--profile")
    overrides, _ = settings.option(start.args, "-c", "--config")
    files = [Path("/etc/codex/config.toml")]
    if "--ignore-user-config" not in start.args:
        files += [_home(start) / "config.toml", *(_home(start) / f"{name}.config.toml" for name in profiles[-1:])]
    return settings.merge([*(settings.read(path, _toml) for path in files), *map(_override, overrides)])


def _toml(text: str) -> settings.Table | None:
    import tomllib

    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None


def _override(assignment: str) -> settings.Table | None:
    """A value that is not TOML is a literal string."""
    key, _, value = assignment.partition("=")
    return _toml(assignment) or _toml(f"{key}='''{value}'''")


def _destination(start: Start, config: settings.Table, signal: Signal) -> Destination | None:
    grpc = settings.table(config, "otel", EXPORTERS[signal], "otlp-grpc")
    exporter = grpc or settings.table(config, "otel", EXPORTERS[signal], "otlp-http")
    if "endpoint" not in exporter:
        return None
    headers = {name.lower(): value for name, value in settings.strings(settings.table(exporter, "headers")).items()}
    tls = settings.strings(settings.table(exporter, "tls"))
    files = {name: str(_home(start) / os.path.expanduser(path)) for name, path in tls.items()}
    return Destination(
        url=str(exporter["endpoint"]),
        exact=True,
        protocol=GRPC if grpc else HTTP_JSON if exporter.get("protocol") == "json" else HTTP_PROTOBUF,
        headers=headers | Destination.from_environ(start.environ, signal).headers,
        certificate=files.get("ca-certificate"),
        client_certificate=files.get("client-certificate"),
        client_key=files.get("client-private-key"),
    )
