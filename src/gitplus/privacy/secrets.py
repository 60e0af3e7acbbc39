"""Finds credentials in text. Everything that stores or exports text asks here."""

import re
from collections.abc import Iterable
from functools import cache

REDACTED = "[redacted]"

_ESCAPED = r"(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2})"  # Text often arrives as JSON, or inside a URL.
# After an underscore, as in `mcp__server__KEY`, a prefix is more often part of a name. So a digit must follow.
_START = rf"(?:\b|{_ESCAPED}|(?<=_)(?=[\w.-]{{0,40}}\d))"
# `npm_install_dependencies` and `xai-grok-4-fast-reasoning` are names. A key that a vendor issues is never words.
_NOT_WORDS = r"(?![a-z]{1,14}(?:[_-](?:[a-z]{1,14}|\d{1,4})){1,12}(?![\w-]))"
_PREFIXED = (
    r"(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|sk-|[rs]k_(?:live|test)_)[\w-]{16,}",
    rf"(?:npm_|hf_|pypi-|gsk_|xai-){_NOT_WORDS}[\w-]{{16,}}",
    r"(?:AKIA|ASIA)[0-9A-Z]{16}(?![^\W_])",
    r"(?:AIza|ya29\.)[\w-]{30,}",
)
# What an alternative reads before it fails is bounded, or is read by no other start. So a scan is linear in the text.
_KNOWN = (
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:[^-]++|-(?!----))*+(?:-----END [A-Z ]{0,40}-----)?",
    rf"(?=[ghnprsxyA]){_START}(?:{'|'.join(_PREFIXED)})",
    rf"(?=eyJ)(?:(?:(?<![\w-])|{_ESCAPED})eyJ[\w-]{{8,}}+|eyJ[\w-]{{8,128}}+)\.eyJ[\w-]{{8,}}+\.[\w-]*",
    r"(?<=://)[^\s/:@]{0,256}+:[^\s/@]{1,512}+(?=@)",
    r"\b(?i:bearer|basic) (?=[\w.~+/=-]{0,64}\d)[\w.~+/=-]{16,}",
    r"(?i:password|passwd|secret|token|api[_-]?key|access[_-]?key)\\?[\"']?\s{0,4}[:=]\s{0,4}\\?[\"']?"
    r"(?=[^\s\"']{0,64}\d)[^\s\"']{8,}",
)


class Scanner:
    """The well-known credential formats, plus any regular expressions of the caller's. Raises re.error."""

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        self._own = list(map(re.compile, patterns))

    def finds(self, text: str) -> bool:
        """Whether `text` holds something that looks like a credential."""
        return bool(_known().search(text)) or any(holds(pattern, text) for pattern in self._own)

    def scrub(self, text: str) -> str:
        """`text` with each credential replaced by a marker."""
        for pattern in (_known(), *self._own):
            text = pattern.sub(lambda found: found[0] and REDACTED, text)
        return text


def holds(pattern: re.Pattern[str], text: str) -> bool:
    """A match of nothing, which a pattern such as `x*` has everywhere, is no credential."""
    return any(found[0] for found in pattern.finditer(text))


@cache
def _known() -> re.Pattern[str]:
    return re.compile("|".join(_KNOWN))


DEFAULT = Scanner()
