"""`mcp-servers`: each engine is given the gateway in every server's place.

A value reaches its server through a variable of the engine's step, and is never part of a script or of settings.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from gitplus.workflow.compiler.support import check_table, refusal
from gitplus.workflow.contract.sources import Source
from gitplus.workflow.contract.table import Table, as_text
from gitplus.workflow.names import is_trusted_variable

_is_name = re.compile(r"\w[\w-]{0,63}", re.ASCII).fullmatch
_is_variable = re.compile(r"[A-Za-z_]\w*", re.ASCII).fullmatch
_GATEWAY_NEEDS = (
    *("GITPLUS", "GITPLUS_RUN", "GITPLUS_JOB", "GITPLUS_REDACT", "GITPLUS_WORKFLOW_DIR", "RUNNER_TEMP"),
    *("TRACEPARENT", "GITHUB_AW_OTEL_TRACE_ID", "GITHUB_AW_OTEL_PARENT_SPAN_ID"),
)


@dataclass
class Routes:
    """`env` is for the engine's step. Each server has a script that starts it, and its allowed tools, if not all."""

    env: dict[str, str] = field(default_factory=dict)
    scripts: dict[str, str] = field(default_factory=dict)
    allowed: dict[str, list[str]] = field(default_factory=dict)

    def arguments(self, engine: str) -> list[str]:
        """They name the servers, and approve their allowed tools, since nobody is there to ask."""
        servers: dict[str, Any] = {name: {"command": "sh", "args": ["-c", run]} for name, run in self.scripts.items()}
        if not servers:
            return []
        if engine == "claude":
            tools = (f"mcp__{name}__{tool}" for name in servers for tool in self.allowed[name] or ["*"])
            return [f"--mcp-config={json.dumps({'mcpServers': servers})}", f"--allowedTools={','.join(tools)}"]
        if engine == "copilot":
            listed = {
                name: one | {"type": "local", "tools": self.allowed[name] or ["*"]} for name, one in servers.items()
            }
            return [
                f"--additional-mcp-config={json.dumps({'mcpServers': listed})}",
                *map("--allow-tool={}".format, servers),
            ]
        for name, server in servers.items():
            server |= {
                "env_vars": [*_GATEWAY_NEEDS, *self.env],
                "required": True,
                "default_tools_approval_mode": "approve",
            }
            server |= {"enabled_tools": self.allowed[name]} if self.allowed[name] else {}
        settings = ((name, key, value) for name, server in servers.items() for key, value in server.items())
        return [f"--config=mcp_servers.{name}.{key}={json.dumps(value)}" for name, key, value in settings]

    def hold(self, value: object) -> str:
        self.env[name := f"GITPLUS_MCP_{len(self.env)}"] = as_text(value)
        return name


def routes(sources: Sequence[Source], engine: str) -> Routes:
    """Of two servers with one name, the earlier file's wins."""
    found, starts = Routes(), dict[str, tuple[str, list[str]]]()
    for servers in (source.front.table("mcp-servers") for source in sources):
        for name in (name for name in servers if name not in starts):
            if engine == "gemini":
                raise refusal(servers.where(name), "`mcp-servers` with the engine gemini")
            if not _is_name(name):
                raise servers.fault(name, "this is not a server's name", "Use letters, digits, _ and -.")
            server = servers.table(name)
            check_table(server, ("type", "command", "args", "env", "url", "headers", "allowed"), f"mcp-servers.{name}.")
            if bool(server.text("command")) == bool(server.text("url")):
                raise servers.fault(name, f"`{name}` needs either `command` or `url`", "Give one of them.")
            starts[name] = (_over_http if server.text("url") else _over_stdio)(found, name, server)
            found.allowed[name] = _allowed(server)
    for name, (start, kept) in starts.items():
        others = " ".join(variable for variable in found.env if variable not in kept)
        found.scripts[name] = f'{start}; unset {others}; exec "$@"'
    return found


def _over_stdio(found: Routes, name: str, server: Table) -> tuple[str, list[str]]:
    """The start of the script, and the variables that must outlast it. Without Git+, the server still runs."""
    _only(server, "stdio", "headers")
    words = " ".join(f'"${found.hold(word)}"' for word in (server["command"], *server.sequence("args")))
    lines = [f"set -- {words}", f'if [ -n "$GITPLUS" ]; then set -- "$GITPLUS" mcp --name {name} -- "$@"; fi']
    env = server.table("env")
    for variable, value in env.items():
        if not _is_variable(variable) or is_trusted_variable(variable):
            raise env.fault(variable, f"`{variable}` cannot be given to an MCP server", "Rename or remove it.")
        lines.append(f'export {variable}="${found.hold(value)}"')
    return "; ".join(lines), []


def _over_http(found: Routes, name: str, server: Table) -> tuple[str, list[str]]:
    """The gateway fills in a header. Its `$` and `{` are apart here, or the agent would do so first."""
    _only(server, "http", "args", "env")
    words = [f'"$GITPLUS" mcp --name {name} --url "${found.hold(server["url"])}"']
    headers, kept = server.table("headers"), []
    for header, value in headers.items():
        if not _is_name(header):
            raise headers.fault(header, "this is not a header's name", "Use letters, digits, _ and -.")
        kept.append(found.hold(value))
        words.append(f"--header '{header}: $''{{{kept[-1]}}}'")
    return f"set -- {' '.join(words)}", kept


def _only(server: Table, kind: str, *unused: str) -> None:
    for key in (*unused, *(["type"] if server.text("type") not in ("", kind) else [])):
        if key in server:
            raise server.fault(key, f"`{key}` does not fit a server that speaks {kind}", "Remove it.")


def _allowed(server: Table) -> list[str]:
    tools = list(map(as_text, server.sequence("allowed")))
    if tools != ["*"] and "allowed" in server and not (tools and all(map(_is_name, tools))):
        raise server.fault("allowed", "`allowed` is not a list of tools' names", 'Name each, or write ["*"].')
    return [] if tools == ["*"] else tools
