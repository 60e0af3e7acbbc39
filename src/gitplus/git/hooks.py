"""Adds lines of shell to one of the user's Git hooks, and takes them out again. The hook that was there still runs."""

import os
import re
from pathlib import Path

from gitplus.git.files import rewrite
from gitplus.git.repository import Repository

_BEGIN, _END = b"# >>> git+\n", b"# <<< git+\n"
_BLOCK = re.compile(re.escape(_BEGIN) + rb".*?" + re.escape(_END), re.DOTALL)
_SHELL = re.compile(rb"#![^\n]*\b(?:ba|da|z|k)?sh\b[^\n]*\n").match
_OURS = b"#!/bin/sh\n# Made by git+.\n"
_ASIDE = ".before-gitplus"


def install(repository: Repository, name: str, script: str) -> Path:
    """Run `script` first. A shell hook keeps its name, since hook managers go by it; any other is moved aside."""
    remove(repository, name)
    path = folder(repository) / name
    block = _BEGIN + os.fsencode(script) + _END
    if os.access(path, os.X_OK) and not path.is_symlink() and (first := _SHELL(old := path.read_bytes())):
        rewrite(path, first[0] + block + old[first.end() :])
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    if os.path.lexists(path):
        path.rename(f"{path}{_ASIDE}")
        block = block.removesuffix(_END) + os.fsencode(f'[ ! -x "$0{_ASIDE}" ] || exec "$0{_ASIDE}" "$@"\n') + _END
    path.write_bytes(_OURS + block)
    path.chmod(0o755)
    return path


def remove(repository: Repository, name: str) -> None:
    """Leave the hook as it was before `install`."""
    path = folder(repository) / name
    if not path.is_file() or _BEGIN not in (text := path.read_bytes()):
        return
    if (rest := _BLOCK.sub(b"", text)) != _OURS:
        rewrite(path, rest)
    elif os.path.lexists(aside := f"{path}{_ASIDE}"):
        os.replace(aside, path)
    else:
        path.unlink()


def has(repository: Repository, name: str, script: str) -> bool:
    """Whether a hook runs this very script."""
    path = folder(repository) / name
    return os.access(path, os.X_OK) and _BEGIN + os.fsencode(script) in path.read_bytes()


def folder(repository: Repository) -> Path:
    """Where Git looks for hooks."""
    if chosen := repository.setting("core.hookspath"):
        return (repository.work_tree or repository.git_dir) / os.path.expanduser(chosen)
    return repository.git_dir / "hooks"
