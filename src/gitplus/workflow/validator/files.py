"""Chooses the judge for a file. Each is imported only when a file needs it."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from gitplus.workflow.validator.findings import Finding, merged

if TYPE_CHECKING:
    from gitplus.workflow.validator.extended import Hierarchy


def validate(path: Path, hierarchy: "Hierarchy | None" = None) -> list[Finding]:
    """With `hierarchy`, at Level 3. Raises BadInput only if the file cannot be read at all."""
    if path.suffix.lower() in (".md", ".yml", ".yaml"):
        from gitplus.workflow.validator.workflow import judge

        return merged(judge(path))
    from gitplus.workflow.validator.telemetry import Judge

    return merged(Judge(hierarchy).mirror(path))


def validate_all(paths: Iterable[Path], level: int) -> dict[str, list[Finding]]:
    hierarchy = None
    if level == 3:
        from gitplus.workflow.validator.extended import Hierarchy

        hierarchy = Hierarchy()
    found = {str(path): validate(path, hierarchy) for path in paths}
    for file, finding in hierarchy.findings() if hierarchy else ():
        found[file].append(finding)
    return {file: merged(findings) for file, findings in found.items()}
