"""The three forms of `endpoint` and the two of `headers`, as an ordered list of entries (sections 5.2 to 5.4)."""

import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from gitplus.errors import BadInput
from gitplus.workflow.contract import expressions
from gitplus.workflow.contract.table import Table, as_list
from gitplus.workflow.headers import exposes_headers, host_name, is_header_name, is_sensitive

HIDDEN = "***"
_SENTRY_SECRET = "GH_AW_OTEL_SENTRY_ENDPOINT"
_OUTSIDERS = ("github.event.", "github.head_ref")
_WORKFLOW_CONTEXTS = ("secrets", "vars", "inputs", "github")


@dataclass(frozen=True)
class Entry:
    """An endpoint. `headers` is `name=value,name=value`, where an expression may also stand for whole pairs."""

    url: str
    headers: str = field(default="", repr=False)
    where: str = field(default="", compare=False)

    @property
    def host(self) -> str | None:
        """The host, if no expression can change it."""
        literal, *rest = expressions.EXPRESSION.split(self.url)
        return host_name(literal) if not rest or re.match(r"\w+://[^/]+/", literal) else None

    @property
    def header_names(self) -> list[str]:
        return [name for name, _ in _pairs(self.headers) if name]

    def refuse_plain_text(self) -> None:
        """Raise if a credential for this entry would cross a network unencrypted."""
        if self.host and exposes_headers(expressions.EXPRESSION.split(self.url)[0]):
            problem = f"{self.where}: credentials would go to {self.host} over plain HTTP"
            raise BadInput(problem, "Use an https:// URL. Only a loopback endpoint may take headers over http://.")


def hidden(headers: str) -> str:
    """`headers` with every value left out."""
    return ",".join(f"{name}={HIDDEN}" if name else HIDDEN for name, _ in _pairs(headers))


def read_entries(otlp: Table, notices: list[str]) -> list[Entry]:
    """The entries of one `observability.otlp` block."""
    declared = otlp.get("endpoint")
    if not isinstance(declared, list | dict):
        if declared is None and otlp.get("headers"):
            notices.append(f"{otlp.where('headers')}: `headers` is unused, since this file has no `endpoint`")
        found = [read_entry(otlp, "endpoint", "headers", notices)] if "endpoint" in otlp else []
        return [entry for entry in found if entry]
    if otlp.get("headers"):
        notices.append(f"{otlp.where('headers')}: top-level `headers` is unused here. Put it beside each `url`")
    found = []
    for item in as_list(declared):
        if not isinstance(item, Table):
            raise otlp.fault("endpoint", "an item of `endpoint` is not a mapping", "Write it as `- url: ...`.")
        item.allow("url", "headers")
        found.append(read_entry(item, "url", "headers", notices))
    return [entry for entry in found if entry]


def read_entry(table: Table, url_key: str, headers_key: str, notices: list[str]) -> Entry | None:
    """The entry that two keys of `table` describe, or `None` if it has no URL."""
    url, headers = one_line(table, url_key), _headers(table, headers_key)
    if not url:
        notices.append(f"{table.where(url_key)}: an endpoint with no URL was discarded")
        return None
    for key, text in ((url_key, url), (headers_key, headers)):
        if outside := [path for path in expressions.references(text) if path.startswith(_OUTSIDERS)]:
            raise table.fault(key, f"outsiders control `{outside[0]}`", "Take the value from `secrets` or `vars`.")
    entry = Entry(url, headers, table.where(url_key))
    if not expressions.has_expression(url) and not entry.host:
        raise table.fault(url_key, "the endpoint is not an HTTP(S) URL", "Write it as https://host[:port][/path].")
    if entry.host and "@" in urlsplit(expressions.EXPRESSION.split(url)[0]).netloc:
        raise table.fault(url_key, "the URL holds a login, which every step could read", "Move it to `headers`.")
    if headers:
        entry.refuse_plain_text()
    for name, value in _pairs(headers):
        if is_sensitive(name) and not expressions.has_expression(value):
            notices.append(f"{table.where(headers_key)}: the value of `{name}` is in the file. Keep it in a secret")
    return _for_sentry(entry)


def one_line(table: Table, key: str) -> str:
    """A value that can stand in the workflow's `env`."""
    text = expressions.EXPRESSION.sub(lambda found: " ".join(found[0].split()), table.text(key).strip())
    if not text.isprintable() or expressions.has_expression(expressions.EXPRESSION.sub("", text)):
        raise table.fault(key, f"`{key}` has a line break or an unclosed expression", "Write it whole, on one line.")
    for path in expressions.references(text):
        if (context := path.partition(".")[0]) not in _WORKFLOW_CONTEXTS:
            remedy = f"Use only: {', '.join(_WORKFLOW_CONTEXTS)}."
            raise table.fault(key, f"Actions has no `{context}` context where `{key}` is used", remedy)
    return text


def _headers(table: Table, key: str) -> str:
    declared = table.get(key)
    if isinstance(declared, Table):
        pairs = []
        for name in sorted(declared):
            if not is_header_name(name) or not (value := one_line(declared, name)):
                raise declared.fault(name, "a header has a bad name or no value", "Write `Name: value`.")
            pairs.append(f"{name}={expressions.map_literals(value, lambda text: text.replace(',', '%2C'))}")
        return ",".join(pairs)
    parts = [part.strip() for part in expressions.split_outside(one_line(table, key), ",") if part.strip()]
    for name, value in _pairs(",".join(parts)):
        if not name and not expressions.EXPRESSION.fullmatch(value):
            problem = "a header is written with a colon" if ":" in value else "a header is not `name=value`"
            raise table.fault(key, problem, "Write `name=value,name=value`, or a mapping of names to values.")
    return ",".join(parts)


def _pairs(headers: str) -> list[tuple[str, str]]:
    """Each header's name and value. A part with no literal name has an empty one."""
    pairs = []
    for part in filter(None, expressions.split_outside(headers, ",")):
        name, equals, value = part.partition("=")
        pairs.append((name.strip(), value) if equals and is_header_name(name.strip()) else ("", part))
    return pairs


def _for_sentry(entry: Entry) -> Entry:
    """Sentry takes its credential as `x-sentry-auth`."""
    if "sentry" not in (entry.host or "") and _SENTRY_SECRET not in expressions.secrets_in(entry.url):
        return entry
    renamed = [("x-sentry-auth" if name.lower() == "authorization" else name, v) for name, v in _pairs(entry.headers)]
    return Entry(entry.url, ",".join(f"{name}={value}" if name else value for name, value in renamed), entry.where)
