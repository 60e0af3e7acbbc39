"""A workflow's contract, and a validator's findings, as lines for a terminal."""

import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from gitplus.cli.terminal import plain, width
from gitplus.words import some
from gitplus.workflow.validator.findings import Finding


def contract(document: Mapping[str, Any]) -> list[str]:
    lines = ["Endpoints (the default, since none is declared)" if document["defaultFallback"] else "Endpoints"]
    for place, endpoint in enumerate(document["endpoints"], 1):
        lines += _wrapped(f"  {place}. ", endpoint["url"])
        lines += _wrapped("     headers: ", ", ".join(endpoint["headers"]))
    lines += [] if document["endpoints"] else ["  none: nothing is exported"]
    lines += ["", f"If missing  {plain(document['ifMissing'])}"]
    lines += _wrapped("Token       ", document.get("githubApp", ""))
    lines += _wrapped("Allowlist   ", ", ".join(document["allowlist"]) or "nothing")
    lines += ["", "Variables"]
    return lines + [line for name, value in document["env"].items() for line in _wrapped("  ", f"{name}={value}", 4)]


def findings(by_file: Mapping[str, Sequence[Finding]], level: int = 2) -> list[str]:
    lines = []
    for file, found in by_file.items():
        counts = Counter(finding.severity for finding in found)
        verdict = "does not conform" if counts["error"] else f"conforms at Level {level}"
        tally = "".join(f", {some(counts[kind], kind)}" for kind in ("error", "warning") if counts[kind])
        lines.append(f"{plain(file)}: {verdict}{tally}")
        for finding in found:
            times = f", {finding.count} times" if finding.count > 1 else ""
            head = f"  {finding.severity:<8}§{finding.section:<5}"
            lines += _wrapped(head, f"{finding.message} (line {finding.line}{times})")
    return lines


def _wrapped(head: str, text: str, indent: int | None = None) -> list[str]:
    rest = " " * (indent or len(head))
    return textwrap.wrap(plain(text), width(), initial_indent=head, subsequent_indent=rest, break_on_hyphens=False)
