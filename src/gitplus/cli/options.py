"""Options that several commands share."""

from collections.abc import Iterable
from pathlib import Path

import click

from gitplus.errors import BadInput
from gitplus.records import ids
from gitplus.records.trace import STAGES

PATH = click.Path(path_type=Path, readable=False)


def session_name(_context: click.Context, _parameter: click.Parameter, name: str | None) -> str | None:
    """Checks a `--session` that names where to write."""
    return None if name is None else ids.checked_session(name)


def listed(_context: object, _parameter: object, values: Iterable[str]) -> list[str]:
    """Reads an option that may be repeated, or be a list with commas."""
    return [item for value in values for item in map(str.strip, value.split(",")) if item]


def one_format(**given: bool) -> None:
    """Refuse more than one of these flags."""
    flags = [f"--{name.replace('_', '-')}" for name, is_given in given.items() if is_given]
    if len(flags) > 1:
        raise BadInput(f"More than one format was asked for: {' and '.join(flags)}", "Give one of them.")


repo = click.option("--repo", type=PATH, help="A path in the repository. The default is the current one.")
key = click.option("--key", type=PATH, help="An OpenSSH Ed25519 key to sign with, in place of your own.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
stage = click.option(
    "--stage", type=click.Choice(STAGES, case_sensitive=False), help="Where the telemetry is taken from, if you know."
)
unsampled = click.option(
    "--unsampled",
    "sampling",
    flag_value="none",
    default="unknown",
    help="Vouch that nothing upstream samples or filters. Without this, coverage is never complete.",
)
