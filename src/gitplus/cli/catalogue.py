"""The top-level group: it loads a command when it is asked for, lists them all, and guesses at a wrong name."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

import click

from gitplus.cli import commands
from gitplus.cli.overview import MEANT, PLANES, SUMMARIES

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_MAY_BE_EMPTY = {"body", "description", "error", "note", "parent", "prompt"}


class Commands(click.Group):
    """Each module of `cli.commands` is a command."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        files = os.listdir(commands.__path__[0])
        return sorted(name.removesuffix(".py") for name in files if name.endswith(".py") and name[0] != "_")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        known = cmd_name in self.list_commands(ctx)
        return _with_our_text(import_module(f"{commands.__name__}.{cmd_name}").command) if known else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx)
        if args[0] not in names and not ctx.resilient_parsing:
            meant = _guess(args[0], names)
            ctx.fail(f"No such command {args[0]!r}." + (f" Did you mean `git+ {meant}`?" if meant else ""))
        return super().resolve_command(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        widest = max(map(len, SUMMARIES))
        for plane, summaries in PLANES.items():
            with formatter.section(plane):
                formatter.write_dl([(name.ljust(widest), summary) for name, summary in summaries.items()])
        click.Command.format_options(self, ctx, formatter)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        names = [name for name in self.list_commands(ctx) if name.startswith(incomplete)]
        options = click.Command.shell_complete(self, ctx, incomplete)
        return [*(CompletionItem(name, help=SUMMARIES.get(name)) for name in names), *options]


class _Text(click.types.StringParamType):
    """The type of every plain option and argument."""

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        """An empty name is mostly an unset variable, and must not pass for "the latest" or "all of them"."""
        may_be_empty = param is not None and param.name in _MAY_BE_EMPTY
        return value if value.strip() or may_be_empty else self.fail("it is empty.", param, ctx)

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list["CompletionItem"]:
        from gitplus.cli.completing import offers

        return offers(ctx, param, incomplete)


def _with_our_text(command: click.Command) -> click.Command:
    for parameter in command.params:
        if parameter.type is click.STRING:
            parameter.type = _Text()
    for inner in command.commands.values() if isinstance(command, click.Group) else ():
        _with_our_text(inner)
    return command


def _guess(word: str, names: list[str]) -> str | None:
    from difflib import get_close_matches

    from gitplus.capture.harness.agents import AGENTS

    if word in AGENTS:
        return f"run -- {word}"
    close = get_close_matches(word.lower(), [*names, *MEANT], n=1, cutoff=0.65)
    return MEANT.get(close[0], close[0]) if close else None
