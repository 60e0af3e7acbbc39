"""The Git hooks that give commits their `Session:` trailer and list them. A hook that was there still runs."""

import os
from dataclasses import replace
from pathlib import Path

from gitplus.capture.enable import scripts
from gitplus.capture.harness.base import light_command
from gitplus.capture.hooks.entry import ENABLED
from gitplus.git import hooks
from gitplus.git.repository import Repository
from gitplus.records.ids import POLICY_REF

_USERS = ".gitplus-users"  # In a folder of hooks that repositories share, the ids of those that need ours.

# Git sets GIT_EDITOR to a colon when it opens no editor. Then the first hook does the work, which --no-verify does not
# skip; otherwise the second does, which can see that the user left the message empty.
_TRAILER = """if {when} && {installed}; then
    GITPLUS_CALLER=$PPID {trailer} "$1" {enabled} || :
fi
"""
# Signing takes too long to wait for, unless a policy needs the record before the next push.
_LIST = """gitplus_made=$({made})
(
    {installed} && [ -f "$(git rev-parse --git-common-dir)/{enabled}" ] && {wanted} &&
        echo "$gitplus_made" | {python} -E -P -m gitplus.links.after_commit
) </dev/null >/dev/null 2>&1 &
! git show-ref --quiet --verify {policy} || wait $! || :
"""
_HAS_TRAILER = """[ ! -d "$(git rev-parse --git-path rebase-merge)" ] &&
        git cat-file commit "$gitplus_made" | grep -qi '^Session:'"""
_SAME_INPUT = "exec <<GITPLUS\n$gitplus_made\nGITPLUS\n"


def wanted() -> dict[str, str]:
    """The lines for each hook."""
    trailer = light_command("gitplus.links.trailer", "*sys.argv[1:]")
    shared = {**scripts.installation(), "enabled": ENABLED, "policy": POLICY_REF, "trailer": trailer}
    committed = _LIST.format(made="git rev-parse HEAD", wanted=_HAS_TRAILER, **shared)
    return {
        "prepare-commit-msg": _TRAILER.format(when='{ [ "${GIT_EDITOR-}" = : ] || [ "${2-}" = message ]; }', **shared),
        "commit-msg": _TRAILER.format(when='[ "${GIT_EDITOR-}" != : ]', **shared),
        "post-commit": committed,
        "post-merge": committed,
        "post-rewrite": _LIST.format(made="cat", wanted="true", **shared) + _SAME_INPUT,
    }


def missing(checkout: Repository) -> list[str]:
    """The hooks that lack our lines, or have those of another installation."""
    lacking = [name for name, lines in wanted().items() if not hooks.has(checkout, name, lines)]
    return [] if hooks.folder(checkout) == Path(os.devnull) else lacking


def install(checkout: Repository, user: str) -> list[Path]:
    """Returns the hooks that changed. `user` is the repository's id."""
    folder = hooks.folder(checkout)
    changed = [hooks.install(checkout, name, wanted()[name]) for name in missing(checkout)]
    if not any(folder.is_relative_to(home) for home in (checkout.git_dir, checkout.work_tree or checkout.git_dir)):
        (folder / _USERS).write_text(" ".join(sorted({*_users(folder), user})))
    return changed


def remove(checkout: Repository, folder: Path, user: str) -> None:
    """Put the hooks in a folder back, unless another repository needs ours."""
    if others := _users(folder) - {user}:
        (folder / _USERS).write_text(" ".join(sorted(others)))
        return
    (folder / _USERS).unlink(missing_ok=True)
    for name in wanted():
        hooks.remove(replace(checkout, config={"core.hookspath": [os.fspath(folder)]}), name)


def _users(folder: Path) -> set[str]:
    return set((folder / _USERS).read_text().split()) if (folder / _USERS).exists() else set()
