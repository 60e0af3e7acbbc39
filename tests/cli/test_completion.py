"""Tab completion, in real shells at a terminal. zsh and fish are tested where they are installed."""

import os
import re
import select
import shutil
import subprocess

import pytest
from click.shell_completion import BashComplete

from gitplus.cli.app import app
from tests.cli.screen import at_terminal
from tests.support.sandbox import Sandbox

GITS_OWN = "/usr/share/bash-completion/completions/git"
SHELLS = {
    "bash": (["--norc"], f'[ -f {GITS_OWN} ] && . {GITS_OWN}; eval "$(git+ completion bash)"'),
    "zsh": (["-f"], 'autoload -U compinit; compinit -u -D; eval "$(git+ completion zsh)"'),
    "fish": (["--no-config", "--features=no-query-term"], "git+ completion fish | source"),
}


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    sandbox = Sandbox.create(tmp_path_factory.mktemp("completion") / "home")
    (sandbox.repo / "notes.txt").touch()
    sandbox.git("commit", "-qm", "Start", "--allow-empty")
    sandbox.git("remote", "add", "upstream", "../nowhere")
    for branch in ("feature/auth", "fix;date"):
        sandbox.git("branch", branch)
    for ref in ("session/nightly-1", "trace/nightly-1", "trace/nightly-2", "task/chore"):
        sandbox.git("update-ref", f"refs/hub/{ref}", "HEAD")
    return sandbox


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("se", "search serve session"),
        ("help session s", "show summarize"),
        ("help nothing s", ""),
        ("session show --au", "--audit"),
        ("session show ", "nightly-2 nightly-1"),
        ("redact --session n", "nightly-2 nightly-1"),
        ("session show --branch f", "feature/auth"),
        ("session list --range main..f", "main..feature/auth"),
        ("session list --agent co", "codex copilot"),
        ("session show --repo /no/such/place ", ""),
        ("task claim ", "chore"),
        ("context for --task ", ""),
        ("context audit n", "nightly-2 nightly-1"),
        ("usage --by m", "model"),
        ("sync ", "upstream"),
        ("why main..H", "main..HEAD"),
        ("why ../no", "<file>"),
        ("run -- cl", "claude"),
        ("run -- python cl", "<file>"),
    ],
)
def test_what_is_offered(used, monkeypatch, line, offered):
    monkeypatch.chdir(used.repo)
    monkeypatch.setenv("HOME", str(used.home))
    *words, typed = line.split(" ")
    items = BashComplete(app, {}, "git+", "").get_completions(words, typed)
    assert [item.value if item.type == "plain" else f"<{item.type}>" for item in items] == offered.split()


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_in_a_real_shell(used, shell):
    if not shutil.which(shell) or (
        shell == "bash" and subprocess.check_output(["bash", "-c", "echo $BASH_VERSION"]) < b"4.4"
    ):
        pytest.skip(f"no recent {shell}")
    options, setup = SHELLS[shell]
    cases = {
        "git+ sync ups": "git+ sync upstream",
        "git-plus ses": "git-plus session",
        "git+ why not": "git+ why notes.txt",
    }
    if shell == "bash" and os.path.exists(GITS_OWN):
        cases["git plus task show c"] = "git plus task show chore"
    with at_terminal(used, shell, *options, "-i", env={"TERM": "dumb" if shell == "fish" else "xterm"}) as (
        _,
        terminal,
    ):

        def answer(keys):
            """Each line ends up as the arguments of an echo, between marks that the typing does not spell."""
            os.write(terminal, keys.encode() + b" ']'']'\r")
            written = b""
            while not (found := re.search(rb"\[\[ (.*) \]\]", written)):
                assert select.select([terminal], [], [], 60)[0], written
                written += os.read(terminal, 65536)
            return found[1].decode()

        assert answer(f"{setup}; {'bindkey -e; ' * (shell == 'zsh')}echo '[''[' ready") == "ready"
        assert {typed: answer(f"{typed}\t\x01echo '[''[' \x05") for typed in cases} == cases
