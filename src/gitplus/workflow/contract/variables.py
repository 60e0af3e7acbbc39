"""The compatibility variables of section 6, and which steps may see each."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from gitplus.workflow.contract import expressions
from gitplus.workflow.contract.entries import HIDDEN, Entry, hidden, read_entry
from gitplus.workflow.contract.settings import Settings
from gitplus.workflow.contract.table import Table, as_text
from gitplus.workflow.names import (
    ALL_HEADERS,
    ATTRIBUTES,
    ENDPOINT,
    ENDPOINTS,
    HEADERS,
    IF_MISSING,
    KEY,
    RESOURCE,
    is_trusted_variable,
)


@dataclass(frozen=True)
class Identity:
    """What a workflow is called: `id` comes from its file's name."""

    id: str
    name: str
    engine: str = ""

    @classmethod
    def of(cls, path: Path, name: str, engine: str = "") -> "Identity":
        stem = path.stem.removesuffix(".lock")
        return cls(re.sub(r"[^a-z0-9._]+", "-", stem.lower()).strip("-"), name or stem, engine)


def variables(settings: Settings, identity: Identity, own: Mapping[str, Any]) -> dict[str, Any]:
    """Each variable once. A value from `own`, the workflow's `env`, wins over ours."""
    resource = ",".join(f"{key}={_encoded(value)}" for key, value in resource_attributes(settings, identity).items())
    entries = settings.entries
    ours = {
        ENDPOINT: entries[0].url if entries else "",
        "OTEL_SERVICE_NAME": f"gh-aw.{identity.id}" if identity.id else "gh-aw",
        RESOURCE: resource,
        HEADERS: entries[0].headers if entries else "",
        ALL_HEADERS: ",".join(entry.headers for entry in entries if entry.headers) if len(entries) > 1 else "",
        ENDPOINTS: _json([_listed(entry) for entry in entries]) if entries else "",
        IF_MISSING: "" if settings.policy == "error" else settings.policy,
        ATTRIBUTES: _json(dict(sorted(settings.attributes.items()))) if settings.attributes else "",
        **settings.extended.variables,
    }
    theirs = {name: value for name, value in own.items() if name in ours or is_trusted_variable(name)}
    return {name: value for name, value in ours.items() if value} | theirs


def shown(settings: Settings, identity: Identity, own: Mapping[str, Any]) -> dict[str, str]:
    """The variables, with every header's value left out."""
    entries = [replace(entry, headers=hidden(entry.headers)) for entry in settings.entries]
    safe = replace(settings, entries=entries, if_missing=settings.policy)
    theirs = {name: HIDDEN if is_trusted_variable(name) else value for name, value in own.items()}
    return {name: as_text(value) for name, value in variables(safe, identity, theirs).items()}


def resource_attributes(settings: Settings, identity: Identity) -> dict[str, str]:
    stable = {
        "gh-aw.workflow.name": identity.name,
        "gh-aw.repository": "${{ github.repository }}",
        "gh-aw.run.id": "${{ github.run_id }}",
        "github.run_id": "${{ github.run_id }}",
    } | ({"gh-aw.engine.id": identity.engine} if identity.engine else {})
    return stable | {key: value for key, value in sorted(settings.resource_attributes.items()) if key not in stable}


def entries_in(env: Table, notices: list[str]) -> list[Entry]:
    """The endpoints that an Actions file already names in its `env`."""
    if not env.text(ENDPOINTS):
        entry = read_entry(env, ENDPOINT, HEADERS, notices) if env.text(ENDPOINT) else None
        return [entry] if entry else []
    if expressions.EXPRESSION.fullmatch(env.text(ENDPOINTS)):
        return [Entry(env.text(ENDPOINT) or env.text(ENDPOINTS), where=env.where(ENDPOINTS))]
    try:
        items = [dict(item) for item in json.loads(env.text(ENDPOINTS))]
    except (ValueError, TypeError, RecursionError):
        raise env.fault(ENDPOINTS, f"{ENDPOINTS} is not valid", 'Write [{"url":"...","headers":"k=v"}].') from None
    entries = (read_entry(env.made(item, ENDPOINTS), "url", "headers", notices) for item in items)
    return [entry for entry in entries if entry]


def exposed(settings: Settings, env: Mapping[str, Any]) -> list[str]:
    """The variables of `env` that hand one of the exporter's secrets to every step, under a name of their own."""
    texts = [entry.headers for entry in settings.entries]
    texts += [settings.github_app.private_key] if settings.github_app else []
    held = {name for text in texts for name in expressions.secrets_in(text)} | ({KEY} if settings.record else set())
    others = {name: as_text(value) for name, value in env.items() if not is_trusted_variable(name)}
    return [name for name, value in others.items() if held.intersection(expressions.secrets_in(value))]


def _listed(entry: Entry) -> dict[str, str]:
    return {"url": entry.url} | ({"headers": entry.headers} if entry.headers else {})


def _encoded(value: str) -> str:
    return expressions.map_literals(value, lambda literal: quote(literal, safe=""))


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
