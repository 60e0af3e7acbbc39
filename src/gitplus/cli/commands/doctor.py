"""`git+ doctor`."""

import sys
from pathlib import Path

import click

from gitplus.capture.enable import doctor
from gitplus.cli import options, terminal
from gitplus.cli.setup_view import show_findings
from gitplus.ledger.store import Store


@click.command("doctor")
@options.as_json
@options.repo
def command(as_json: bool, repo: Path | None) -> None:
    """Test the path from an agent to a signed record.

    A made-up call and a made-up hook are recorded in a throw-away repository, and read back. No agent is started.
    The status is 1 if something is wrong.

    \b
    Example:
      git+ doctor
    """
    findings = doctor.examine(Store.open(repo))
    healthy = all(finding.status != "wrong" for finding in findings)
    if as_json:
        terminal.show_json({"healthy": healthy, "checks": findings})
    else:
        show_findings(findings)
    sys.exit(not healthy)
