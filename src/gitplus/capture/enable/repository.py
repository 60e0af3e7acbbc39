"""Enables and disables one repository. Git's own settings are never touched."""

import os
from functools import partial
from pathlib import Path

import msgspec

from gitplus.capture.enable import edits, git_hooks, hook_files, scripts, state, user
from gitplus.capture.hooks.entry import ENABLED
from gitplus.errors import BadInput
from gitplus.git import hooks
from gitplus.git.repository import Repository


class _Enabled(msgspec.Struct):
    id: str = msgspec.field(default_factory=lambda: os.urandom(8).hex())
    changed: list[edits.Edit] = []
    hook_folders: list[str] = []


def is_enabled(checkout: Repository) -> bool:
    return (checkout.git_dir / ENABLED).exists()


def work_tree(checkout: Repository) -> Path:
    if checkout.work_tree is None:
        raise BadInput("No agent works in a repository without a work tree", "Run this in a checkout.")
    return checkout.work_tree


def enable(checkout: Repository) -> state.Report:
    """Set up the user and this work tree. Doing so again repairs whatever is missing. The caller has the consent."""
    root, base, script = work_tree(checkout), checkout.git_dir, scripts.hook_script()
    with state.changing(base / ENABLED, _Enabled) as (enabled, save):
        report = user.set_up(enabled.id)
        save()
        for agent, name in hook_files.FILES.items():
            with report.attempt(path := root / name):
                if not path.resolve().is_relative_to(root):
                    raise BadInput("a symbolic link leads out of the repository")
                if not hook_files.missing(edits.read(path), agent, script):
                    continue
                if not path.exists() and checkout.ask("check-ignore", name) is None:
                    state.apply(base / "info" / "exclude", edits.appending(f"/{name}\n"), enabled.changed, base, save)
                state.apply(path, partial(hook_files.add, agent=agent, script=script), enabled.changed, base, save)
                report.changed.append(path)
        if (folder := hooks.folder(checkout)) != Path(os.devnull):
            with report.attempt(folder):
                enabled.hook_folders = sorted({*enabled.hook_folders, os.path.relpath(folder, base)})
                save()
                report.changed += git_hooks.install(checkout, enabled.id)
    return report


def disable(checkout: Repository) -> state.Report:
    """Undo `enable` in all work trees. The records stay."""
    report, marker = state.Report(), checkout.git_dir / ENABLED
    with state.changing(marker, _Enabled) as (enabled, save):
        enabled.changed = state.restore(enabled.changed, checkout.git_dir, report)
        for name in list(enabled.hook_folders):
            with report.attempt(folder := Path(os.path.normpath(checkout.git_dir / name))):
                git_hooks.remove(checkout, folder, enabled.id)
                enabled.hook_folders.remove(name)
        if enabled.changed or enabled.hook_folders:
            save()
            return report
        marker.unlink(missing_ok=True)
    shell = user.take_down(enabled.id)
    return state.Report([*report.changed, *shell.changed], shell.failed)
