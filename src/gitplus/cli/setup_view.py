"""What `enable`, `disable` and `doctor` print."""

import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gitplus.capture.enable.state import Report
from gitplus.cli.terminal import colours, plain, say, width

if TYPE_CHECKING:
    from gitplus.capture.enable.doctor import Finding

_COLOURS = {"ok": "green", "note": "yellow", "wrong": "red"}


def short(path: Path) -> str:
    """A path as people write it."""
    return str("~" / path.relative_to(Path.home())) if path.is_relative_to(Path.home()) else str(path)


def show_report(report: Report, verb: str, root: Path) -> None:
    """A line for each file. Those in the work tree at `root` are named from there."""

    def name(path: Path) -> str:
        return str(path.relative_to(root)) if path.is_relative_to(root) and root != Path.home() else short(path)

    for path in report.changed:
        click.echo(plain(f"  {verb:<10}{name(path)}"))
    for path, why in report.failed.items():
        say(f"{name(path)} was not {verb}: {why}. Fix that, then run this again.")


def show_findings(findings: Iterable["Finding"]) -> None:
    for finding in findings:
        status = f"{finding.status:<6}"
        text = plain(" ".join(filter(None, [finding.detail, finding.remedy])))
        lines = textwrap.wrap(text, width() - 22, break_long_words=False, break_on_hyphens=False)
        click.echo(click.style(status, fg=_COLOURS[finding.status]) if colours() else status, nl=False)
        click.echo(f"{finding.check:<16}" + f"\n{'':<22}".join(lines))
