"""Which headers are credentials, and where they may be sent: for the compiler, the runtime and the validator."""

import re
from urllib.parse import unquote, urlsplit

from gitplus.otlp.destination import is_this_machine

is_header_name = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII).fullmatch
is_sensitive = re.compile(
    r"token|secret|passw(?:or)?d|auth(?!or(?!iz))|credential|cookie|(?<![a-z])key(?![a-z])|(?:api|access|private)key",
    re.IGNORECASE,
).search

_is_routing = re.compile(
    r"(?:^|[-_])(?:dataset|orgid|org-id|tenant|project|version|env|environment|stream-name|service-name)$"
    r"|^(?:content-type|user-agent)$",
    re.IGNORECASE,
).search
_SHORTEST_SECRET = 4


def secret_values(headers: str) -> list[str]:
    """What to mask of `name=value,name=value`: each value, as written and decoded, with and without its scheme.

    Headers that only route, such as a dataset's name, are no secret. Nor is a value so short that masking it would
    blot out ordinary text.
    """
    found: list[str] = []
    for pair in headers.split(","):
        name, separator, value = (part.strip() for part in re.split(r"([=:]|$)", pair, maxsplit=1))
        if separator and _is_routing(name) and not is_sensitive(name):
            continue
        for form in (value, unquote(value)) if separator else (name,):
            found += [part.strip() for line in form.splitlines() for part in (line, line.partition(" ")[2])]
    return [value for value in dict.fromkeys(found) if len(value) >= _SHORTEST_SECRET]


def host_name(url: str) -> str | None:
    """The host of an HTTP or HTTPS URL, or `None` if it is no such URL."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.port != 0 and not re.search(r"\s", url)
    except ValueError:
        return None
    return parts.hostname if usable else None


def exposes_headers(url: str) -> bool:
    """Whether headers sent to `url` would cross a network unencrypted."""
    return bool(host_name(url)) and urlsplit(url).scheme != "https" and not is_loopback(url)


def is_loopback(url: str) -> bool:
    """Whether `url` is an HTTP or HTTPS URL of this machine's own."""
    try:
        return is_this_machine(host_name(url))
    except ValueError:
        return False
