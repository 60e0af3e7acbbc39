"""From a trusted step's variables to the endpoints that may be sent to. Every emitter resolves them here."""

import json
from dataclasses import dataclass, field
from typing import Any

from gitplus.errors import GitPlusError
from gitplus.otlp.destination import Destination, parse_headers
from gitplus.workflow import names
from gitplus.workflow.headers import exposes_headers, host_name, is_header_name, secret_values
from gitplus.workflow.runtime.runner import Runner


@dataclass
class Endpoints:
    """`usable` is keyed by position, from 1. A URL can be a secret, so that is how diagnostics name an endpoint."""

    usable: dict[int, Destination] = field(default_factory=dict)
    refused: set[str] = field(default_factory=set, repr=False)
    fatal: bool = False


def mask(runner: Runner) -> None:
    """Mask every credential that this step holds. It comes before any diagnostic."""
    texts = [value for name, value in runner.environ.items() if names.is_trusted_variable(name) and "HEADERS" in name]
    texts += [str(entry.get("headers") or "") for entry in _listed(runner) or ()]
    texts += [f"authorization={token}" for token in [runner.get("GITPLUS_OTLP_TOKEN")] if token]
    runner.mask(secret for text in texts for secret in secret_values(text))


def resolve(runner: Runner) -> Endpoints:
    """`fatal` is set if a required value is missing under `if-missing: error`."""
    policy = runner.get(names.IF_MISSING) or "error"
    if policy not in names.POLICIES:
        runner.report("gh_aw.config.invalid", "if-missing is not error, warn or ignore, so it counts as error")
        policy = "error"
    entries = _entries(runner)
    token = _token(runner) if any(entry.get("url") for entry in entries) else None
    found = Endpoints()
    for place, entry in enumerate(entries[: names.MAX_ENDPOINTS], 1):
        url, text = str(entry.get("url") or "").strip(), str(entry.get("headers") or "").strip()
        headers = parse_headers(text)
        wants_token = token is not None and not headers.keys() & {"authorization", "x-sentry-auth"}
        headers |= {"authorization": (token and f"Bearer {token}") or ""} if wants_token else {}
        if problem := _malformed(url, text, headers):
            runner.report("gh_aw.config.invalid", f"Endpoint {place} is not used: {problem}", endpoint=place)
        elif lack := _missing(url, headers, "headers" in entry or policy == "ignore"):
            if url or policy != "ignore":
                remedy = "Set the secret or variable that it reads, or choose another if-missing"
                message = f"Endpoint {place} is not used: {lack}. {remedy}"
                runner.report("gh_aw.config.missing", message, names.POLICIES[policy], endpoint=place)
            found.fatal |= policy == "error"
        else:
            found.usable[place] = destination(url, headers)
        if url and place not in found.usable:
            found.refused.add(url)
    return found


def destination(url: str, headers: dict[str, str]) -> Destination:
    """`/v1/traces` is added unless it is there."""
    return Destination(url, exact=url.partition("?")[0].rstrip("/").endswith("/v1/traces"), headers=headers)


def _listed(runner: Runner) -> list[dict[str, Any]] | None:
    """A secret is pasted into this JSON as it is, and may end in a line break."""
    try:
        return [dict(entry) for entry in json.loads(runner.get(names.ENDPOINTS), strict=False)]
    except (ValueError, TypeError, RecursionError):
        return None


def _entries(runner: Runner) -> list[dict[str, Any]]:
    if (listed := _listed(runner)) is not None:
        return listed
    if runner.get(names.ENDPOINTS):
        problem = f"{names.ENDPOINTS} is not valid JSON, so only the first endpoint is used"
        runner.report("gh_aw.config.invalid", f'{problem}. In a secret, write " as %22 and \\ as %5C')
    elif not runner.get(names.ENDPOINT):
        return []
    headers = {"headers": runner.get(names.HEADERS)} if names.HEADERS in runner.environ else {}
    return [{"url": runner.get(names.ENDPOINT), **headers}]


def _token(runner: Runner) -> str | None:
    """`None` if the workflow asks for no token, and empty if it could not be had."""
    if "GITPLUS_OTLP_TOKEN" in runner.environ:
        return runner.get("GITPLUS_OTLP_TOKEN")
    if not runner.environ.keys() & {"GITPLUS_OTLP_APP_ID", "GITPLUS_OTLP_OIDC"}:
        return None
    from gitplus.workflow.runtime.tokens import mint

    try:
        token = mint(runner)
    except GitPlusError as error:
        runner.report("gh_aw.config.token_failure", str(error))
        return ""
    runner.mask([token])
    return token


def _malformed(url: str, text: str, headers: dict[str, str]) -> str | None:
    if not url:
        return None
    if not host_name(url):
        return "its address is not an http:// or https:// URL"
    if any(part.strip() and "=" not in part for part in text.split(",")) or not all(map(is_header_name, headers)):
        return "its headers are not name=value,name=value (a colon does not do, and a comma in a value is %2C)"
    if not all(value.isascii() and value.isprintable() for value in headers.values()):
        return "a header's value holds a line break or a character that is not ASCII"
    return "its headers would cross the network unencrypted. Use https://" if headers and exposes_headers(url) else None


def _missing(url: str, headers: dict[str, str], needs_headers: bool) -> str | None:
    if not url:
        return "its URL is empty"
    if needs_headers and not headers:
        return "it has no headers"
    bare = [name for name, value in headers.items() if value.strip().lower() in ("", "bearer", "basic")]
    return f"its {bare[0]} header is empty" if bare else None
