"""Writes docs/commands.md from the commands' own help. Usage: python scripts/reference.py."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

import click

from gitplus.cli.app import app
from gitplus.cli.overview import PLANES

PAGE = Path(__file__).resolve().parents[1] / "docs" / "commands.md"
COMMON = ("repo", "as_json", "key")
INTRODUCTION = """# Commands

`python scripts/reference.py` writes this page from the commands' own help, which `git+ help COMMAND` prints. `git-plus`
and `git plus` are other names for `git+`. Git takes `git plus --help` for itself, so use `-h` there.

| Exit status | Meaning |
|---|---|
| 0 | Success |
| 1 | A check or a write failed |
| 2 | Wrong use, or bad input |
| 130, 141 | Ctrl-C; the reader of the output has gone, as with `head` |
| Any | `run` and `mcp` return their command's |

| Variable | Effect |
|---|---|
| `NO_COLOR` | No colour or bold. Piped output never has any |
| `GIT_PAGER`, else `PAGER` | Shows output that is longer than the terminal |
| `GITPLUS_TRACEBACK=1` | Shows where an error came from |

An `AGE` or `SPAN` is a number and a unit: `s`, `min`, `h`, `d`, `w`, `mo` (30 days) or `y`, or the unit spelled out.
`m` could be minutes or months, so only `--ttl` takes it, as minutes.

Diagnostics go to stderr. These options mean the same wherever they appear:
"""


def every_command(command: click.Command = app, *words: str) -> Iterator[tuple[tuple[str, ...], click.Command]]:
    """Each command and group below this one, with the words that name it."""
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            inner = command.get_command(context, name)
            yield (*words, name), inner
            yield from every_command(inner, *words, name)


def page() -> str:
    """It is built from the parameters, not from Click's layout of them, which differs between its releases."""
    commands = {words: command for words, command in every_command() if not command.hidden}
    common = [option for option in commands["import",].params if option.name in COMMON]
    index = [
        f"| {plane} | {', '.join(f'[`{name}`](#git-{name})' for name in names)} |" for plane, names in PLANES.items()
    ]
    blocks = [INTRODUCTION.rstrip(), _table(common), "\n".join(["| Plane | Commands |", "|---|---|", *index])]
    for plane, names in PLANES.items():
        blocks.append(f"## {plane}")
        for words in (words for name in names for words in commands if words[0] == name):
            blocks += _section(words, commands[words], {option.help for option in common})
    return "\n\n".join(filter(None, blocks)) + "\n"


def _section(words: tuple[str, ...], command: click.Command, told: set[str]) -> Iterator[str]:
    name = " ".join(["git+", *words])
    options = [one for one in command.params if isinstance(one, click.Option) and not one.hidden]
    own = [option for option in options if option.help not in told]
    yield f"{'###' if len(words) == 1 else '####'} {name}"
    if not isinstance(command, click.Group):
        flags = ["[OPTIONS]"] * bool(own) + [f"[{_spelled(option)}]" for option in options if option not in own]
        arguments = [_argument(one) for one in command.params if isinstance(one, click.Argument)]
        yield "```text\n" + " ".join([name, *flags, *arguments]) + "\n```"
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        if paragraph.startswith("\b\n"):
            _, title, lines = paragraph.split("\n", 2)
            yield f"{title}\n\n```sh\n{textwrap.dedent(lines)}\n```"
        else:
            yield _prose(paragraph)
    yield _table(own)


def _table(options: list[click.Option]) -> str:
    cells = [(f"`{_spelled(option)}`", _prose(_meaning(option))) for option in options]
    rows = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in cells]
    return "\n".join(["| Option | Meaning |", "|---|---|", *rows]) if rows else ""


def _spelled(option: click.Option) -> str:
    value = "" if option.is_flag else f" {option.metavar or _value(option.type)}"
    return ", ".join(option.opts + option.secondary_opts) + value


def _meaning(option: click.Option) -> str:
    notes = {
        "Required.": option.required,
        "It may be repeated.": option.multiple and "Repeat" not in option.help,
        f"The default is `{option.default}`.": option.show_default,
    }
    return " ".join([option.help, *(note for note, holds in notes.items() if holds)])


def _argument(argument: click.Argument) -> str:
    name = _value(argument.type) if isinstance(argument.type, click.Choice) else argument.name.upper()
    return argument.metavar or (name if argument.required else f"[{name}]") + "..." * (argument.nargs != 1)


def _value(kind: click.ParamType) -> str:
    if isinstance(kind, click.Choice):
        return "|".join(kind.choices)
    if isinstance(kind, click.Path | click.File):
        return "PATH"
    return "TEXT" if isinstance(kind, click.types.StringParamType) else "N"


def _prose(text: str) -> str:
    """Outside code spans, what Markdown would take for markup is escaped."""
    return re.sub(r"(`[^`]*`)|[<*$]", lambda found: found[1] or f"\\{found[0]}", text)


if __name__ == "__main__":
    PAGE.write_text(page())
