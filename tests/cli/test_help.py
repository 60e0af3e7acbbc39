"""Finding one's way: the overview, each command's help, and what a wrong name gets."""

import inspect
import sys

import click
import pytest

from gitplus.cli.app import app
from gitplus.cli.overview import MEANT, PLANES
from scripts.reference import every_command
from tests.cli.command_lines import fault_in, lines_in

COMMANDS = dict(every_command())


def test_every_command_has_an_example_of_itself_and_each_example_parses():
    faults = []
    for words, command in COMMANDS.items():
        examples = list(lines_in(inspect.cleandoc(command.help or "").partition("\b\nExample")[2]))
        if not any(tuple(line[: len(words)]) == words for line in examples):
            faults.append(f"{' '.join(words)} has no example")
        faults += [f"{line}: {fault}" for line in examples if (fault := fault_in(line))]
    assert faults == []


@pytest.mark.parametrize("line", ["sesion", "session shw", "session show --audt", "usage --by week", "redact", "ui 1"])
def test_a_wrong_example_would_be_noticed(line):
    [words] = lines_in(f"$ echo $(git+ {line}) | cat  # a remark")
    assert words == line.split()
    assert fault_in(words)


def test_every_option_says_what_it_is_for():
    options = [(words, one) for words, command in COMMANDS.items() for one in command.params]
    assert [(w, one.name) for w, one in options if isinstance(one, click.Option) and not (one.help or one.hidden)] == []


def test_help_fits_80_columns_with_no_summary_cut_short():
    for words, command in {(): app, **COMMANDS}.items():
        text = command.get_help(click.Context(command, info_name=" ".join(["git+", *words]), terminal_width=78))
        assert [line for line in text.splitlines() if len(line) > 80] == [], words
        assert "..." not in text.partition("\nCommands:")[2], words


def test_the_overview_has_each_command_once():
    assert sorted(name for plane in PLANES.values() for name in plane) == app.list_commands(click.Context(app))
    assert [meant for meant in MEANT.values() if fault_in(meant.split(), whole=False)] == []


def test_the_overview_leads_with_the_first_minute_and_loads_no_command(sandbox):
    asked = sandbox.run(sys.executable, "-X", "importtime", "-m", "gitplus", "--help")
    assert next(lines_in(asked.stdout)) == ["run", "--", "claude"]
    assert asked.stdout.index("session show --audit") < asked.stdout.index("Record:") < asked.stdout.index("Audit:")
    assert ("gitplus.cli.overview" in asked.stderr, "gitplus.ledger" in asked.stderr) == (True, False)
    assert sandbox.gitplus(status=2).stderr == sandbox.gitplus("help").stdout == asked.stdout


def test_help_is_a_command_too(sandbox):
    assert sandbox.gitplus("help", "session", "show").stdout == sandbox.gitplus("session", "show", "-h").stdout
    assert "No such command 'me'" in sandbox.gitplus("help", "usage", "me", status=2).stderr


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("sesion", "session"), ("Sync", "sync"), ("audit", "session show --audit"), ("claude", "run -- claude")],
)
def test_a_wrong_name_gets_a_suggestion(typed, meant):
    assert fault_in([typed]) == f"No such command {typed!r}. Did you mean `git+ {meant}`?"


def test_a_name_like_no_other_gets_none(sandbox):
    assert sandbox.gitplus("zebra", status=2).stderr.endswith("No such command 'zebra'.\n")
