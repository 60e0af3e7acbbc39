"""The `observability.otlp` blocks of a workflow and its imports, checked and merged into one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gitplus.workflow.contract import expressions
from gitplus.workflow.contract.entries import Entry, one_line, read_entries
from gitplus.workflow.contract.extended import KEYS, Extended
from gitplus.workflow.contract.table import Table, as_text
from gitplus.workflow.names import DEFAULT_HEADERS_SECRET, MAX_ENDPOINTS, POLICIES

SCHEMA = Path(__file__).with_name("schema.json")
DEFAULT_ENTRY = Entry(
    "${{ secrets.GH_AW_DEFAULT_OTLP_ENDPOINT || vars.GH_AW_DEFAULT_OTLP_ENDPOINT }}",
    f"${{{{ secrets.{DEFAULT_HEADERS_SECRET} }}}}",
)
MAX_CUSTOM_ATTRIBUTES = 48

_is_attribute_name = re.compile(r"[\w./-]{1,128}", re.ASCII).fullmatch


@dataclass(frozen=True)
class GitHubApp:
    """With an id and a key, an installation token is minted. Without them, an OIDC token is."""

    app_id: str = ""
    private_key: str = field(default="", repr=False)
    audience: str = ""


@dataclass
class Settings:
    """`if_missing` is empty unless the workflow chose a policy."""

    entries: list[Entry] = field(default_factory=list)
    if_missing: str = ""
    attributes: dict[str, str] = field(default_factory=dict)
    resource_attributes: dict[str, str] = field(default_factory=dict)
    github_app: GitHubApp | None = None
    allowed: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    extended: Extended = field(default_factory=Extended)
    record: bool | None = None

    @property
    def fallback(self) -> bool:
        """Whether the endpoint is the repository's or organization's default (section 5.8)."""
        return self.entries == [DEFAULT_ENTRY]

    @property
    def policy(self) -> str:
        return self.if_missing or ("ignore" if self.fallback else "error")

    @property
    def allowlist(self) -> list[str]:
        """`network.allowed`, and the host of each endpoint that is known at compile time."""
        return list(dict.fromkeys([*self.allowed, *(entry.host for entry in self.entries if entry.host)]))


def resolve(fronts: Sequence[Table], existing: Sequence[Entry] = ()) -> Settings:
    """Merge frontmatters, of which an earlier one wins. `existing` entries come before the default fallback."""
    settings, declared = Settings(), None
    for front in fronts:
        if isinstance(front.get("network"), Table):
            settings.allowed += map(as_text, front.table("network").sequence("allowed"))
        otlp = _block(front)
        declared = declared or (otlp if "endpoint" in otlp else None)
        for entry in read_entries(otlp, settings.notices):
            if all(entry.url != known.url for known in settings.entries):
                settings.entries.append(entry)
            if len(settings.entries) > MAX_ENDPOINTS:
                raise otlp.fault("endpoint", f"there are more than {MAX_ENDPOINTS} endpoints", "Use a Collector.")
        policy, app = _policy(otlp), _github_app(otlp)
        settings.if_missing = settings.if_missing or policy
        settings.github_app = settings.github_app or app
        settings.attributes = _attributes(otlp, "attributes", settings.attributes)
        settings.resource_attributes = _attributes(otlp, "resource-attributes", settings.resource_attributes)
        settings.extended.add(otlp)
        record = _record(front.table("observability"))
        settings.record = record if settings.record is None else settings.record
    settings.extended.check()
    if declared is None:
        settings.entries = list(existing) or [DEFAULT_ENTRY]
    elif not settings.entries and settings.policy == "error":
        raise declared.fault("endpoint", "no endpoint has a URL", "Give one, or set `if-missing: warn`.")
    for entry in settings.entries if settings.github_app else ():
        entry.refuse_plain_text()
    return settings


def _block(front: Table) -> Table:
    observability = front.table("observability")
    observability.allow("otlp", "record")
    otlp = observability.table("otlp")
    otlp.allow("endpoint", "headers", "if-missing", "attributes", "resource-attributes", "github-app", *KEYS)
    return otlp


def _record(observability: Table) -> bool | None:
    if not isinstance(record := observability.get("record"), bool | None):
        raise observability.fault("record", "`record` is not true or false", "Write `record: true`.")
    return record


def _policy(otlp: Table) -> str:
    policy = one_line(otlp, "if-missing")
    if "if-missing" in otlp and policy not in POLICIES and not expressions.has_expression(policy):
        raise otlp.fault("if-missing", f"`if-missing` cannot be `{policy}`", "Use error, warn or ignore.")
    return policy


def _attributes(otlp: Table, key: str, earlier: dict[str, str]) -> dict[str, str]:
    table, found = otlp.table(key), {}
    for name in table:
        if not _is_attribute_name(name):
            raise table.fault(name, "this is not an attribute name", "Use up to 128 letters, digits and . _ - /")
        found[name] = one_line(table, name)
        contexts = {path.partition(".")[0] for path in expressions.references(found[name])}
        if key == "resource-attributes" and contexts & {"secrets", "vars"}:
            problem = f"`{name}` reads `secrets` or `vars`, and resource attributes are sent as they are"
            raise table.fault(name, problem, "Use a literal, or the `github` context.")
    if len(found | earlier) > MAX_CUSTOM_ATTRIBUTES:
        raise otlp.fault(key, f"`{key}` has more than {MAX_CUSTOM_ATTRIBUTES} entries", "Remove some.")
    return found | earlier


def _github_app(otlp: Table) -> GitHubApp | None:
    if "github-app" not in otlp:
        return None
    table = otlp.table("github-app")
    table.allow("app-id", "client-id", "private-key", "audience")
    app_id = one_line(table, "client-id") or one_line(table, "app-id")
    if table.get("private-key") and not expressions.secrets_in(table.text("private-key")):
        raise table.fault("private-key", "`private-key` is not a secret", "Write ${{ secrets.NAME }}.")
    app = GitHubApp(app_id, one_line(table, "private-key"), one_line(table, "audience"))
    if bool(app.app_id) != bool(app.private_key):
        raise otlp.fault("github-app", "`app-id` and `private-key` go together", "Give both, or neither for OIDC.")
    return app
