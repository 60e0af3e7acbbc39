"""`enable`, its shims, `disable` and `doctor`."""

import json
import os
import pty
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitplus.capture.enable import edits, hook_files
from gitplus.capture.harness.settings import parse_json

SCRIPT = Path("/some one's/gitplus/hook")
THEIRS = {"hooks": [{"type": "command", "command": "their-hook"}]}


@pytest.fixture
def user(sandbox):
    """With bash, and a `claude` that prints its arguments and whether it is being recorded."""
    put(sandbox.home / "bin/claude", '#!/bin/sh\necho "${GITPLUS_RUN:+recorded }$#:$*"\nexit 3\n').chmod(0o755)
    sandbox.env |= {"SHELL": "/bin/bash", "PATH": f"{sandbox.home}/bin:{sandbox.env['PATH']}"}
    return sandbox


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def in_new_shell(user, line, status=3):
    return user.run("sh", "-c", f". ~/.profile; {line}", status=status).stdout.strip()


def files(user):
    """All that is the user's own."""
    paths = (path for path in user.home.rglob("*") if ".config" not in path.parts)
    return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in paths}


def wrong(user, line="git+ doctor --json"):
    checks = json.loads(in_new_shell(user, line, status=None))["checks"]
    return {check["check"]: check["detail"] for check in checks if check["status"] == "wrong"}


def test_consent_is_asked_once(user):
    def answer(text, status):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, text)
        process = user.start("git+", "enable", stdin=terminal)
        said = process.communicate()[1]
        os.close(keyboard)
        os.close(terminal)
        assert process.returncode == status
        return said

    before = files(user)
    assert "--yes" in user.gitplus("enable", status=2).stderr
    assert "~/.bashrc" in answer(b"n\n", 1)
    assert files(user) == before
    answer(b"y\n", 0)
    user.git("init", "-q", "../other")
    user.gitplus("enable", "--repo", "../other")


def test_a_shim_records_in_an_enabled_repository_and_nowhere_else(user):
    user.git("init", "-q", "../other")
    (user.repo / "sub").mkdir()
    user.gitplus("enable", "--yes")
    assert user.git("status", "--porcelain") == ""
    assert in_new_shell(user, "cd sub; claude 'a  b' ''").startswith("recorded 4:")
    assert in_new_shell(user, "git+ run -- claude").startswith("recorded 2:")
    assert in_new_shell(user, "git+ run -- sh -c claude").startswith("recorded 2:")
    assert in_new_shell(user, "claude --version") == "1:--version"
    assert len(user.json("session", "list")["sessions"]) == 3
    for folder in ("../other", ".."):
        assert in_new_shell(user, f". ~/.bashrc; cd {folder}; claude 'a  b' ''") == "2:a  b"
    assert list((user.home / "other/.git").glob("gitplus*")) == []
    user.gitplus("disable")
    assert user.run(user.home / ".config/gitplus/bin/claude", status=3).stdout == "0:\n"


@pytest.mark.parametrize("gone", ["gitplus.cli.commands.run", "gitplus/__init__.py"])
def test_a_broken_installation_never_blocks_the_agent(user, gone):
    user.gitplus("enable", "--yes")
    shim = user.home / ".config/gitplus/bin/claude"
    shim.write_text(shim.read_text().replace(gone, "gone"))
    assert in_new_shell(user, "claude a") == "1:a"


def test_npx_is_recorded_only_when_it_starts_an_agent(user):
    (user.home / "bin/npx").symlink_to("claude")
    user.gitplus("enable", "--yes")
    assert in_new_shell(user, "npx -y @google/gemini-cli@latest").startswith("recorded")
    assert in_new_shell(user, "npx @google/gemini-cli-core") == "1:@google/gemini-cli-core"


def test_disable_restores_every_byte_and_no_secret_is_copied(user):
    put(user.home / "dotfiles/bashrc", "alias a=b\r\n# no newline")
    (user.home / ".bashrc").symlink_to("dotfiles/bashrc")
    settings = {"env": {"KEY": "made-up-secret"}, "hooks": {"Stop": [THEIRS], "PreToolUse": []}}
    claude = put(user.repo / ".claude/settings.local.json", "\ufeff" + json.dumps(settings, indent="\t"))
    claude.chmod(0o600)
    put(user.repo / ".gemini/settings.json", '// {"hooks": [\r\n{\r\n  "ui": {"hooks": {}}, /* } */\r\n}')
    put(user.repo / ".codex/hooks.json", "\n")
    before = files(user)
    user.gitplus("enable", "--yes")
    once = files(user)
    user.gitplus("enable")
    assert files(user) == once
    assert THEIRS in json.loads(claude.read_bytes())["hooks"]["Stop"]
    assert [path for path, (_, data) in once.items() if data and b"made-up-secret" in data] == [claude]
    user.gitplus("disable")
    assert files(user) == before


def test_disable_keeps_later_changes_and_follows_a_renamed_folder(user):
    user.gitplus("enable", "--yes")
    claude = user.repo / ".claude/settings.local.json"
    rewritten = json.loads(claude.read_text()) | {"permissions": {"allow": ["Read"]}}
    rewritten["hooks"]["Stop"][0]["hooks"] += THEIRS["hooks"]
    claude.write_text(json.dumps(rewritten, indent=2))
    with open(user.home / ".bashrc", "a") as file:
        file.write("alias a=b\n")
    moved = user.at(user.repo.rename(user.home / "moved"))
    moved.gitplus("disable")
    kept = json.loads((moved.repo / ".claude/settings.local.json").read_text())
    assert kept == {"hooks": {"Stop": [THEIRS]}, "permissions": {"allow": ["Read"]}}
    assert (user.home / ".bashrc").read_text() == "alias a=b\n"
    assert sorted(path.name for path in moved.repo.iterdir()) == [".claude", ".git"]


def test_the_shell_is_restored_with_the_last_repository(user):
    user.git("init", "-q", "../other")
    for repo in (".", "../other"):
        user.gitplus("enable", "--yes", "--repo", repo)
    user.gitplus("disable")
    assert (user.home / ".bashrc").exists()
    user.gitplus("disable", "--repo", "../other")
    assert not (user.home / ".bashrc").exists()


def test_a_file_that_cannot_be_edited_is_named_and_left(user):
    damaged = put(user.repo / ".gemini/settings.json", '{"hooks": ')
    (user.home / "elsewhere").mkdir()
    (user.repo / ".codex").symlink_to("../elsewhere")
    said = user.gitplus("enable", "--yes", status=1).stderr
    assert ".gemini/settings.json was not changed" in said
    assert ".codex/hooks.json was not changed" in said
    assert (damaged.read_text(), list((user.home / "elsewhere").iterdir())) == ('{"hooks": ', [])
    assert (user.repo / ".claude/settings.local.json").exists()


def test_the_users_git_hooks_keep_running(user):
    put(user.repo / ".husky/pre-commit", "#!/bin/sh\necho ran >> ../log\n").chmod(0o755)
    user.git("config", "core.hooksPath", ".husky")
    user.gitplus("enable", "--yes")
    user.gitplus("run", "--", "sh", "-c", "touch new; git add new; git commit -qm Work")
    user.gitplus("disable")
    assert [op["paths"] for op in user.audit()["operations"]] == [1]
    assert ((user.home / "log").read_text(), user.git("config", "core.hooksPath")) == ("ran\n", ".husky")


def test_doctor_names_what_is_wrong_and_enable_repairs_it(user):
    user.gitplus("doctor")
    user.gitplus("enable", "--yes")
    assert wrong(user) == {}
    assert user.git("for-each-ref") == ""
    assert "not on this shell's PATH" in user.gitplus("doctor", status=1).stdout
    put(user.home / ".config/gitplus/hook", "#!/bin/sh\n")
    (user.repo / ".codex/hooks.json").unlink()
    off = put(user.home / ".claude/settings.json", '{"disableAllHooks": true}')
    found = wrong(user, "PATH=~/bin:$PATH git+ doctor --json")
    assert set(found) == {"hooks", "codex hooks", "claude hooks", "claude"}
    assert f"{user.home}/bin/claude" in found["claude"]
    off.unlink()
    user.gitplus("enable")
    assert wrong(user) == {}


_keys = st.sampled_from(["hooks", "Stop", "a{", 'b"'])
_values = st.recursive(st.sampled_from(["]", 1]), lambda inner: st.lists(inner) | st.dictionaries(_keys, inner))


@given(
    st.dictionaries(_keys.filter(lambda key: key != "hooks"), _values),
    st.none() | st.dictionaries(st.sampled_from(["Stop", "PreToolUse", "Other"]), st.lists(_values, max_size=2)),
    st.sampled_from([None, 2]),
)
def test_hooks_go_into_any_settings_and_come_out(tmp_path_factory, others, hooks, indent):
    text = json.dumps(others | ({} if hooks is None else {"hooks": hooks}), indent=indent)
    path = put(tmp_path_factory.getbasetemp() / "settings.json", text)
    edit, edited = edits.plan(path, path.parent, lambda old: hook_files.add(old, "codex", SCRIPT))
    assert hook_files.missing(edited, "codex", SCRIPT) == []
    assert json.loads(hook_files.tidy(edited, edited)).keys() >= others.keys()
    assert json.loads(edited) == parse_json(edited)
    put(path, edited)
    edits.undo(edit, path.parent, hook_files.tidy)
    assert path.read_text() == text
