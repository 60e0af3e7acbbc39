"""The README and the guides work as written: their `sh` blocks run in order, for people who share one remote."""

import re
import shlex
import sys

from tests.support.sandbox import Sandbox
from tests.test_docs import FENCED, ROOT

HOST = "https://git.example.com/"
STAND_INS = {
    "claude": f"PYTHONPATH={shlex.quote(str(ROOT))} exec {shlex.quote(sys.executable)} -m tests.guide_agent",
    "gh": 'cat > "$HOME/secret-$3"',
    "uv": 'echo "These tests run what is installed already."',
}
PRELUDE = """set -euo pipefail
git+() {
    [ "$1" = ui ] || { command git+ "$@"; return; }
    mkfifo ~/address
    "$(type -P git+)" "$@" > ~/address &
    read -r address < ~/address
    python -c 'import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode())' \\
        "${address/[?]/api/sessions?}" || status=$?
    kill $!
    return ${status:-0}
}
"""
"""`ui` serves until it is stopped, so it is asked for the sessions and then stopped."""


def person(home):
    sandbox = Sandbox.create(home)
    sandbox.git("config", "--global", f"url.{home.parent}/.insteadOf", HOST)
    (folder := home / "bin").mkdir()
    for name, script in STAND_INS.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    sandbox.env["PATH"] = f"{folder}:{sandbox.env['PATH']}"
    return sandbox


def follow(sandbox, page):
    """All that the page's commands print. A block of Python or Markdown is saved under the name just before it."""
    text, script = (ROOT / page).read_text(), PRELUDE
    for block in FENCED.finditer(text):
        if block[1] == "sh":
            script += block[2]
        elif block[1] != "text":
            name = re.findall(r"`([\w./]+\.(?:py|md))`", text[: block.start()])[-1]
            script += f"mkdir -p $(dirname {name}); printf %s {shlex.quote(block[2])} > {name}\n"
    return sandbox.run("bash", "-c", script).stdout


def lacking(printed, *expected):
    return [words for words in expected if words not in " ".join(printed.split())]


def test_the_readme_and_each_guide_in_turn(tmp_path):
    developer, reviewer = person(tmp_path / "developer"), person(tmp_path / "reviewer")
    (developer.repo / "src").mkdir()
    (developer.repo / "src/app.py").write_text("".join(f"token_{number} = {number}\n" for number in range(41)))
    developer.git("add", ".")
    developer.git("commit", "-qm", "Start")
    for name in ("app.git", "app-records.git"):
        developer.git("init", "-q", "--bare", tmp_path / name)
    developer.git("remote", "add", "origin", f"{HOST}app.git")
    developer.git("push", "-q", "origin", "main")

    printed = follow(developer, "README.md")
    assert not lacking(printed, "1 Invocation · 100 input", "matched content", '{"sessions":[{', "of 1 session")
    developer.git("commit", "-qam", "Upload")
    developer.git("push", "-q", "origin", "main")

    printed = follow(developer, "docs/guides/developer.md")
    assert not lacking(printed, "File src/app.py", "total 2 200", "1 of 1 added line", "redacted 1 record", "Disabled")

    printed = follow(reviewer, "docs/guides/reviewer.md")
    assert not lacking(printed, "no damage", "matched content", "wrote 1 line · tool Edit", "note Three tries")
    clone = reviewer.at(reviewer.repo / "app")
    assert "1 session worked on 1 of 1 commit" in (clone.repo / "summary.md").read_text()
    assert not clone.holds("Example Ltd")

    developer.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", developer.home / "teammate")
    printed = follow(developer, "docs/guides/platform.md")
    assert not lacking(printed, "roots 2 keys", "conforms at Level 2", "up to date", "claude 2 200", "Each commit must")
    assert (developer.home / "calls.csv").read_text().count("gpt-4o") >= 2
    assert "refs/hub/trace/" in developer.git("ls-remote", f"{HOST}app-records.git")
    assert "PRIVATE KEY" in (developer.home / "secret-GITPLUS_KEY").read_text()

    printed = follow(developer, "docs/guides/agent-author.md")
    assert not lacking(printed, "1,200 input · 80 output", "coverage complete", "view verified")
