"""`git+ help`."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


def _subcommands(context: click.Context, _parameter: click.Parameter, typed: str) -> list["CompletionItem"]:
    try:
        named = _context_of(context, context.params["words"] or ())
    except click.UsageError:
        return []
    return named.command.shell_complete(named, typed)


@click.command("help")
@click.argument("words", metavar="[COMMAND]...", nargs=-1, shell_complete=_subcommands)
@click.pass_context
def command(context: click.Context, words: tuple[str, ...]) -> None:
    """Show a command's options and examples, as --help does.

    \b
    Example:
      git+ help session show
    """
    click.echo(_context_of(context, words).get_help())


def _context_of(context: click.Context, words: tuple[str, ...]) -> click.Context:
    context = context.find_root()
    for word in words:
        group = context.command
        inner = group.resolve_command(context, [word])[1] if isinstance(group, click.Group) else None
        if inner is None:
            context.fail(f"No such command {word!r}.")
        context = click.Context(inner, context, word)
    return context
