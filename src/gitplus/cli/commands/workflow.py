"""`git+ workflow`."""

import dataclasses
import os
import sys
from pathlib import Path

import click

from gitplus.cli import options
from gitplus.cli.commands._workflow_outcomes import outcomes
from gitplus.cli.commands._workflow_steps import job, record, span
from gitplus.cli.terminal import plain, say, show, show_json
from gitplus.errors import BadInput


@click.group("workflow", commands=[job, record, outcomes, span])
def command() -> None:
    """Trace agentic CI workflows, as gh-aw's specification says.

    \b
    Example:
      git+ workflow compile .github/workflows/triage.md
    """


@command.command("check")
@click.argument("file", type=options.PATH, required=False)
@click.option("--schema", is_flag=True, help="Print the JSON Schema of the configuration instead.")
@options.as_json
@options.repo
def check(file: Path | None, schema: bool, as_json: bool, repo: Path | None) -> None:
    """Check and show a workflow's observability settings.

    FILE is a Markdown workflow, a fragment, or an Actions file. No header's value is ever shown.

    \b
    Example:
      git+ workflow check .github/workflows/triage.md
    """
    from gitplus.cli import workflow_view
    from gitplus.workflow.compiler.files import contract_of
    from gitplus.workflow.contract.settings import SCHEMA

    if schema:
        return click.echo(SCHEMA.read_text(), nl=False)
    if file is None:
        raise click.UsageError("Name a FILE, or pass --schema.")
    document = contract_of(_in(repo, file)).document()
    for notice in document["notices"]:
        say(notice)
    return show_json(document) if as_json else show(workflow_view.contract(document))


@command.command("compile")
@click.argument("files", type=options.PATH, nargs=-1)
@click.option("--check", "only_check", is_flag=True, help="Write nothing, and exit 1 if a file is out of date.")
@click.option("--source", help="Where jobs install Git+ from: a Git URL, or an absolute path on the runner.")
@click.option("--config", type=click.Path(), help="For an Actions file: a file that holds `observability`.")
@click.option("--artifact/--no-artifact", default=None, help="Whether each job uploads its mirror. It does by default.")
@options.repo
def compile_(
    files: tuple[Path, ...],
    only_check: bool,
    source: str | None,
    config: str | None,
    artifact: bool | None,
    repo: Path | None,
) -> None:
    """Compile Markdown workflows, or instrument Actions files.

    NAME.md becomes NAME.lock.yml. An Actions file or a gh-aw lock file is changed in place. With no FILES, it takes
    the Markdown workflows and the instrumented files in .github/workflows. Each file remembers its options. Without
    --source, jobs read the repository's or organization's variable GITPLUS_SOURCE.

    \b
    Examples:
      git+ workflow compile .github/workflows/triage.md
      git+ workflow compile .github/workflows/ci.yml --config otlp.yml
      git+ workflow compile --check
    """
    from gitplus.workflow.compiler.files import compile_all, discover
    from gitplus.workflow.compiler.steps import Options

    paths = [_in(repo, file) for file in files] or discover(_workflows(repo))
    if not paths:
        raise BadInput("There is no workflow to compile in .github/workflows", "Name a file.")
    results = compile_all(paths, Options(source, config and str(_in(repo, Path(config))), artifact))
    for result in results:
        if not (result.current or only_check):
            result.write()
            for notice in result.notices:
                say(notice)
        state = "up to date" if result.current else "out of date" if only_check else "written"
        click.echo(f"{state:<12}{plain(str(result.path))}")
    if only_check and not all(result.current for result in results):
        say("run `git+ workflow compile`, and commit what it writes")
        sys.exit(1)
    if any(not result.current and result.needs_source_variable for result in results):
        say("jobs install Git+ from the Actions variable GITPLUS_SOURCE: set it to a Git URL, or pass --source")


@command.command("validate")
@click.argument("files", type=options.PATH, nargs=-1, required=True)
@click.option("--level", type=click.IntRange(2, 3), default=2, help="The level to judge at: 2 (default) or 3.")
@options.as_json
@options.repo
def validate(files: tuple[Path, ...], level: int, as_json: bool, repo: Path | None) -> None:
    """Judge mirrors and workflow files against the specification.

    A file that ends in .md, .yml or .yaml is a workflow, and any other is a mirror. An error breaks a MUST, and makes
    the exit status 1. A warning breaks a SHOULD. At Level 3, name the files of all of a run's jobs together.

    \b
    Example:
      git+ workflow validate otel.jsonl .github/workflows/triage.lock.yml
    """
    from gitplus.cli import workflow_view
    from gitplus.workflow.validator.files import validate_all

    findings = validate_all([_in(repo, file) for file in files], level)
    passed = not any(finding.severity == "error" for found in findings.values() for finding in found)
    if as_json:
        listed = [{"file": file, **dataclasses.asdict(one)} for file, found in findings.items() for one in found]
        show_json({"level": level, "passed": passed, "findings": listed})
    else:
        show(workflow_view.findings(findings, level))
    sys.exit(0 if passed else 1)


def _in(repo: Path | None, file: Path) -> Path:
    """As with `git -C`, a relative path starts at --repo."""
    return repo / file if repo else file


def _workflows(repo: Path | None) -> Path:
    from gitplus.git.repository import Repository

    return Path(os.path.relpath((Repository.discover(repo).work_tree or Path()) / ".github" / "workflows"))
