"""Finds the `git+` command lines in a text, and parses them with the real commands, running none."""

import contextlib
import io
import re
import shlex

import click

from gitplus.cli.app import app

_START = re.compile(r"(?:^|[|&;()]|\$ |\b(?:run:|exec) )[ \t]*git\+ (?=([^\n]*))", re.MULTILINE)
_PLACEHOLDER = re.compile(r"'\[?[A-Z][A-Z_.|-]*\]?'|\$")


def lines_in(script):
    """The arguments of each `git+` in shell text, up to a pipe, a redirection or a comment."""
    for start in _START.finditer(script.replace("\\\n", " ")):
        lexer = shlex.shlex(start[1], posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = []
        for word in lexer:
            if not word.strip("();<>|&") and word:
                break
            words.append(word)
        yield words


def fault_in(words, *, whole=True):
    """Why these arguments do not parse, or None. A mention in a sentence is not `whole`, and may stop short."""
    command, context = app, None
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            while isinstance(command, click.Group) and words and not words[0].startswith("-"):
                context = click.Context(command, context, **command.context_settings)
                _, command, words = command.resolve_command(context, words)
            command.make_context("git+", list(words), context).close()
    except click.exceptions.Exit:
        return None
    except (click.MissingParameter, click.BadOptionUsage, click.exceptions.NoArgsIsHelpError) as error:
        return error.format_message() if whole else None
    except click.UsageError as error:
        names_a_file = isinstance(error, click.BadParameter) and isinstance(error.param.type, click.File)
        is_about_a_value = isinstance(error, click.BadParameter) or "No such command" in error.message
        return None if names_a_file or (is_about_a_value and _PLACEHOLDER.search(error.message)) else error.message
    return None
