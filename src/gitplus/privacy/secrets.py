"""Finds credentials in text. Everything that stores or exports text asks here."""

import re
from collections.abc import Iterable

REDACTED = "[redacted]"

_START = r"(?:\b|(?<=\\[nrt]))"  # Text often arrives as JSON, where a line starts after an escape.
# Every alternative starts at a boundary and never backtracks far, so a scan is linear in the text.
_KNOWN = (
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:[^-]++|-(?!----))*+(?:-----END [A-Z ]{0,40}-----)?",
    _START + r"(?:gh[pousr]_|github_pat_|glpat-|npm_|hf_|pypi-|gsk_|xai-|xox[abeprs]-)[\w-]{16,}",
    _START + r"(?:sk-|[rs]k_(?:live|test)_)[\w-]{16,}",
    _START + r"(?:AKIA|ASIA)[0-9A-Z]{16}\b",
    _START + r"(?:AIza|ya29\.)[\w-]{30,}",
    r"(?:(?<![\w-])|(?<=\\[nrt]))eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*",
    r"(?<=://)[^\s/:@]{0,256}:[^\s/@]{1,512}(?=@)",
    r"\b(?i:bearer|basic) (?=[\w.~+/=-]{0,64}\d)[\w.~+/=-]{16,}",
    r"(?i:password|passwd|secret|token|api[_-]?key|access[_-]?key)\\?[\"']?\s{0,4}[:=]\s{0,4}\\?[\"']?"
    r"(?=[^\s\"']{0,64}\d)[^\s\"']{8,}",
)


class Scanner:
    """The well-known credential formats, plus any regular expressions of the caller's."""

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        self._patterns = [re.compile("|".join(_KNOWN)), *map(re.compile, patterns)]

    def finds(self, text: str) -> bool:
        """Whether `text` holds something that looks like a credential."""
        return any(pattern.search(text) for pattern in self._patterns)

    def scrub(self, text: str) -> str:
        """`text` with each credential replaced by a marker."""
        for pattern in self._patterns:
            text = pattern.sub(REDACTED, text)
        return text


DEFAULT = Scanner()
