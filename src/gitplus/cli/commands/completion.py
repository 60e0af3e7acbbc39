"""`git+ completion`."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

# Click makes a function's name from the program's, and would drop the plus sign. So it completes `git-plus`, and these
# lines give `git+` the same. Git's own completion calls `_git_plus` for `git plus`.
_BASH = """
complete -o nosort -F _git_plus_completion git+

_git_plus() {
    local COMP_WORDS=("${words[@]:${__git_cmd_idx:-1}}") COMP_CWORD=$((cword - ${__git_cmd_idx:-1}))
    _git_plus_completion git-plus
}
"""
_FISH = "complete --command git+ --wraps git-plus\n"
_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command("completion")
@click.argument("shell", type=click.Choice(list(_SHELLS), case_sensitive=False))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that gives a shell tab completion.

    It completes commands, options, sessions, tasks, remotes and branches. Put the line for your shell in its start-up
    file. It needs bash 4.4 or later, and in zsh it goes after compinit.

    \b
    Examples:
      eval "$(git+ completion bash)"    # in ~/.bashrc
      eval "$(git+ completion zsh)"     # in ~/.zshrc
      git+ completion fish | source     # in ~/.config/fish/config.fish
    """
    script = _SHELLS[shell](context.find_root().command, {}, "git-plus", "_GIT_PLUS_COMPLETE").source()
    if shell == "zsh":
        script = "".join(line + " git+" * ("compdef " in line) + "\n" for line in script.splitlines())
    click.echo(script + {"bash": _BASH, "fish": _FISH}.get(shell, ""), nl=False)
