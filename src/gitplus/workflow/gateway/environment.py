"""What the gateway learns from its environment, and what of it a server may inherit (sections 6.5 and 15.1)."""

import re
from collections.abc import Mapping

from gitplus.capture.harness.trail import Trail
from gitplus.errors import BadInput
from gitplus.workflow.headers import is_header_name
from gitplus.workflow.names import is_trusted_variable

_EXPORTER = "OTEL_EXPORTER_OTLP_"
_REFERENCE = re.compile(r"\$\{(\w+)\}")


def enclosing_run(environ: Mapping[str, str]) -> Trail | None:
    return Trail.find(environ) or Trail.on_path(environ)


def for_server(environ: Mapping[str, str], run: Trail | None) -> dict[str, str]:
    """No exporter credential, nor the way to one. An exporter that takes none, such as a local Collector, stays."""
    own = dict(environ)
    if run:
        own = {name: value for name, value in run.undo(environ).items() if run.token not in value}
    guarded = any(name.startswith(_EXPORTER) and _is_credential(name, value) for name, value in own.items())
    dropped = {name for name in own if is_trusted_variable(name) or (guarded and name.startswith(_EXPORTER))}
    return {name: value for name, value in own.items() if name not in dropped}


def server_headers(given: list[str], environ: Mapping[str, str]) -> dict[str, str]:
    """Read `Name: value`, where `${VARIABLE}` keeps a secret off the command line. No message holds a value."""

    def value_of(reference: re.Match[str]) -> str:
        if is_trusted_variable(reference[1]):
            raise BadInput(f"{reference[1]} is an exporter's credential, which no MCP server is given")
        if not (value := environ.get(reference[1], "").strip()):
            raise BadInput(f"A --header reads {reference[1]}, which is not set", "Set it for this command.")
        return value

    headers = {}
    for line in given:
        name, colon, value = (part.strip() for part in line.partition(":"))
        value = _REFERENCE.sub(value_of, value)
        if not (colon and is_header_name(name) and value.isascii() and value.isprintable()):
            raise BadInput("A --header is not `Name: value` in one line of ASCII", "Write 'X-Key: ${KEY}'.")
        headers[name.lower()] = value
    return headers


def _is_credential(name: str, value: str) -> bool:
    if name.endswith("ENDPOINT"):
        return "@" in value or "?" in value
    return bool(value.strip()) and name.endswith(("HEADERS", "CLIENT_KEY"))
