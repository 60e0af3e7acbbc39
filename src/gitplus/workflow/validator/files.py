"""Chooses the judge for a file."""

from pathlib import Path

from gitplus.workflow.validator import telemetry, workflow
from gitplus.workflow.validator.findings import Finding, merged


def validate(path: Path) -> list[Finding]:
    """Raises BadInput only if the file cannot be read at all."""
    is_workflow = path.suffix.lower() in (".md", ".yml", ".yaml")
    return merged(workflow.judge(path) if is_workflow else telemetry.Judge().mirror(path))
