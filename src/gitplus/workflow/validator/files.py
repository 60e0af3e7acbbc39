"""Chooses the judge for a file."""

from collections.abc import Iterable
from pathlib import Path

from gitplus.workflow.validator import telemetry, workflow
from gitplus.workflow.validator.extended import Hierarchy
from gitplus.workflow.validator.findings import Finding, merged


def validate(path: Path, hierarchy: Hierarchy | None = None) -> list[Finding]:
    """With `hierarchy`, at Level 3. Raises BadInput only if the file cannot be read at all."""
    is_workflow = path.suffix.lower() in (".md", ".yml", ".yaml")
    return merged(workflow.judge(path) if is_workflow else telemetry.Judge(hierarchy).mirror(path))


def validate_all(paths: Iterable[Path], level: int) -> dict[str, list[Finding]]:
    hierarchy = Hierarchy() if level == 3 else None
    found = {str(path): validate(path, hierarchy) for path in paths}
    for file, finding in hierarchy.findings() if hierarchy else ():
        found[file].append(finding)
    return {file: merged(findings) for file, findings in found.items()}
