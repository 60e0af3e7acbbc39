"""What a validator says. A finding never quotes a value, since that could be the leak that it found."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """An error breaks a MUST, and a warning a SHOULD. `count` says how often it occurs; `line` is the first place."""

    section: str
    severity: Literal["error", "warning"]
    line: int
    message: str
    count: int = 1


def must(section: str, line: int, message: str) -> Finding:
    return Finding(section, "error", line, message)


def should(section: str, line: int, message: str) -> Finding:
    return Finding(section, "warning", line, message)


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Each finding once, in the order of the specification."""
    first: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        known = first.get(key := (finding.section, finding.message))
        first[key] = replace(known, count=known.count + 1) if known else finding
    return sorted(first.values(), key=lambda found: ([int(part) for part in found.section.split(".")], found.line))
