"""The opt-in sync after `git push`. The hook only starts a detached process, so no remote can hold the push up."""

import shlex
import sys

from gitplus.git import hooks
from gitplus.ledger.store import Store
from gitplus.team import remotes

_SETTING = "gitplus.syncAfterPush"
_DETACHED = "import os; os.setsid(); from gitplus.cli.main import main; main()"
# Git has no hook for the end of a push, so the process waits for it. Repositories may share one folder of hooks.
_SCRIPT = """(
    [ "$(git config --bool {setting})" = true ] || exit
    while kill -0 "$PPID"; do sleep 1; done
    log="$(git rev-parse --git-common-dir)/gitplus"
    mkdir -p "$log" && GIT_TERMINAL_PROMPT=0 {python} -P -c {detached} sync >"$log/after-push.log" 2>&1
) </dev/null >/dev/null 2>&1 &
"""


def switch(store: Store, on: bool) -> str:
    """Install or remove the hook, and say what now happens."""
    checkout = store.checkout
    if on:
        remotes.choose(checkout, None)
        script = _SCRIPT.format(setting=_SETTING, python=shlex.quote(sys.executable), detached=shlex.quote(_DETACHED))
        hooks.install(checkout, "pre-push", script)
    else:
        hooks.remove(checkout, "pre-push")
    checkout.git("config", "--local", _SETTING, str(on).lower())
    if not on:
        return "`git push` no longer starts a sync."
    log = checkout.git_dir / "gitplus/after-push.log"
    return f"Each `git push` now starts a sync in the background. See how it went in\n{log}"
