"""Adds what the MCP gateway saw to the tool calls that the agent reported, so that each call appears once."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from gitplus.audit.duplicates import identify
from gitplus.audit.merging import merged
from gitplus.audit.pairing import LOG_SLACK, Offer, nearest, overlap, pair_off
from gitplus.audit.sightings import Seen, Thing, duration, end_of
from gitplus.records.trace import GATEWAY_SCOPE, ToolOperation

Tool = Thing[ToolOperation]
_NEIGHBOURS = 32
_SLACK = 50_000_000  # Agents round their times, and their clocks drift from the system's.
_UNNAMED = ("mcp_tool", "unknown")
"""Claude Code hides the names of MCP tools by default."""


def tool_calls(sightings: Sequence[Seen[ToolOperation]]) -> list[Tool]:
    """Every tool call. One that only the gateway saw stands on its own."""
    passed = identify([seen for seen in sightings if _from_gateway(seen)])
    tools = identify([seen for seen in sightings if not _from_gateway(seen)])
    if not passed:
        return tools
    twins = pair_off(_offers(tools, passed))
    taken = set(twins.values())
    found = [_united(tool, twins[tool]) if tool in twins else tool for tool in tools]
    return sorted([*found, *(call for call in passed if call not in taken)], key=lambda tool: tool.first.position)


def _from_gateway(seen: Seen[ToolOperation]) -> bool:
    return seen.fact.capture is not None and seen.fact.capture.producer == GATEWAY_SCOPE


def _offers(tools: list[Tool], passed: list[Tool]) -> Iterator[Offer[Tool, Tool]]:
    """By the model's id for the call, then by name, then as having none; always overlapping, and closest first."""
    holders: defaultdict[tuple[int, str], list[Tool]] = defaultdict(list)
    for tool in sorted(tools, key=lambda tool: end_of(tool.fact)):
        told = tool.fact.tool
        keys = [(2, "")] if told.name in _UNNAMED else [(1, ending) for ending in _endings(told.name)]
        for key in [*keys, (0, told.call_id or "")]:
            holders[key].append(tool)
    for call in passed:
        told = call.fact.tool
        names = [(1, "_".join(_words(told.name))), (1, _digest(told.name)), (2, "")]
        for key in [(0, told.call_id), *names] if told.call_id else names:
            for tool in nearest(holders.get(key, []), call.fact, _NEIGHBOURS):
                named = key[0] == 0
                if overlap(
                    tool.fact, call.fact, _SLACK if duration(tool.fact) and not named else LOG_SLACK, untimed=named
                ):
                    gap = abs(end_of(tool.fact) - end_of(call.fact))
                    yield Offer((key[0], gap, tool.first.position, call.first.position), tool, call)


def _digest(name: str) -> str:
    """Copilot CLI reports the digests of a server's name and of its tool's."""
    return hashlib.sha256(name.encode()).hexdigest()


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", name.lower()) or [name]


def _endings(name: str) -> list[str]:
    """Agents put the server in front, as in `mcp__files__read`, `files-read` and `files/read`."""
    words = _words(name)
    return ["_".join(words[first:]) for first in range(len(words))]


def _united(tool: Tool, call: Tool) -> Tool:
    """The agent's account places the call in its trace. The gateway adds what that lacks, and any failure."""
    own, seen = tool.fact, call.fact
    outcome = merged([replace(tool.first, fact=own), replace(call.first, fact=seen)]).fact.outcome
    hidden = own.tool.name in _UNNAMED or own.tool.name.endswith(_digest(seen.tool.name))
    name = seen.tool.name if hidden else own.tool.name
    told = replace(own.tool, name=name, kind=own.tool.kind or seen.tool.kind)
    fact = replace(own, tool=told, outcome=outcome, result=own.result or seen.result)
    return Thing(fact, sorted([*tool.sightings, *call.sightings], key=lambda one: one.position))
