"""The set-up that each user consents to once: our scripts, and a line that puts the shims on the shell's PATH."""

import os
import shlex
from pathlib import Path

import msgspec

from gitplus.capture.enable import edits, scripts, state
from gitplus.ledger.keys import config_folder


class _User(msgspec.Struct):
    """The file's existence is the consent. `repositories` are the ids of those that are enabled."""

    repositories: list[str] = []
    changed: list[edits.Edit] = []


def has_consented() -> bool:
    return _file().exists()


def startup_files() -> list[Path]:
    """Where the login shell sets its PATH. Bash reads one file at login, and another otherwise."""
    home = Path.home()
    match Path(os.environ.get("SHELL") or "sh").name:
        case "zsh":
            return [Path(os.environ.get("ZDOTDIR") or home) / ".zshrc"]
        case "fish":
            return [config_folder().parent / "fish" / "config.fish"]
        case "bash":
            at_login = [path for name in (".bash_profile", ".bash_login") if (path := home / name).exists()]
            return [home / ".bashrc", *(at_login[:1] or [home / ".profile"])]
    return [home / ".profile"]


def path_line() -> str:
    """The command that puts the shims first on PATH."""
    folder = shlex.quote(str(scripts.shim_folder()))
    return f"set -gx PATH {folder} $PATH" if startup_files()[0].suffix == ".fish" else f'export PATH={folder}:"$PATH"'


def set_up(repository: str) -> state.Report:
    """Bring the set-up up to date, for one more repository."""
    report, lines = state.Report(), f"{path_line()}  # git+ enable\n"
    with state.changing(_file(), _User) as (user, save):
        user.repositories = list(dict.fromkeys([*user.repositories, repository]))
        save()
        scripts.install()
        for path in startup_files():
            with report.attempt(path):
                if lines not in edits.read(path):
                    state.apply(path, edits.appending(lines), user.changed, _file().parent, save)
                    report.changed.append(path)
    return report


def take_down(repository: str | None) -> state.Report:
    """Restore the shell's files with the last repository, or at once for None.

    The shims stay: an open shell remembers where it found them, and they now run the plain programs.
    """
    report = state.Report()
    if has_consented():
        with state.changing(_file(), _User) as (user, save):
            user.repositories = [other for other in user.repositories if repository not in (None, other)]
            if not user.repositories:
                user.changed = state.restore(user.changed, _file().parent, report)
            save()
    return report


def _file() -> Path:
    return config_folder().resolve() / "enabled.json"
