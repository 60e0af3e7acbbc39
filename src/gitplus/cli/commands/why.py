"""`git+ why`."""

from pathlib import Path

import click

from gitplus.audit.finding import unfetched
from gitplus.cli import options, terminal
from gitplus.ledger.store import Store
from gitplus.links.answers import Answer
from gitplus.links.question import file_in
from gitplus.links.why import Why
from gitplus.work.writing import resolve


@click.command("why")
@click.argument("target", metavar="[COMMIT | A..B | PATH | PATH:LINE]", default="HEAD")
@click.option("--rev", "revision", help="Read the file at this revision, not in the work tree.")
@click.option("--markdown", is_flag=True, help="Print a summary for a pull request.")
@click.option("--agent-trace", is_flag=True, help="Print a record in the Agent Trace format.")
@options.as_json
@options.repo
def command(
    target: str, revision: str | None, markdown: bool, agent_trace: bool, as_json: bool, repo: Path | None
) -> None:
    """Show the sessions behind a commit, a range, a file or a line.

    Each comes with its evidence, the Invocations that wrote the lines, what they had been shown, and the decisions.
    Links survive an amend, a rebase, a squash and a rename.

    \b
    Examples:
      git+ why HEAD
      git+ why src/app.py:42
      git+ why main..HEAD --markdown
    """
    options.one_format(json=as_json, markdown=markdown, agent_trace=agent_trace)
    store = Store.open(repo)
    file = file_in(store.checkout, target, (repo or Path()).resolve(), revision and resolve(store.checkout, revision))
    with Why(store) as why:
        answer = why.file(file.path, revision, file.span) if file else why.commits(target)
        if notice := unfetched(store, why.reader.membership):
            terminal.say(str(notice))
        if agent_trace:
            from gitplus.links.agent_trace import trace_record

            terminal.show_json(trace_record(why, answer))
        else:
            _present(answer, target, markdown, as_json, fetched=not notice)


def _present(answer: Answer, target: str, markdown: bool, as_json: bool, *, fetched: bool) -> None:
    if as_json:
        from gitplus.links.documents import answer_document

        terminal.show_json(answer_document(answer))
    elif markdown:
        from gitplus.cli.why_markdown import summary

        click.echo("\n".join(summary(answer, fetched)))
    else:
        from gitplus.cli.why_view import answer_lines

        terminal.show(answer_lines(answer, target, fetched))
