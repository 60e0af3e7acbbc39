"""A user with an empty home and a real repository, who runs the installed `git+`."""

import json
import os
import subprocess
import sys
import zlib
from contextlib import contextmanager
from pathlib import Path

from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer

BIN = Path(sys.executable).parent


class Sandbox:
    def __init__(self, home, repo=None):
        self.home = Path(home)
        self.repo = Path(repo or self.home / "repo")
        self.env = {
            "PATH": os.pathsep.join([str(BIN), os.environ["PATH"]]),
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    @classmethod
    def create(cls, home, *init_options):
        """A new home, with an identity and a repository that has no commit."""
        sandbox = cls(home)
        sandbox.repo.mkdir(parents=True, exist_ok=True)
        (sandbox.home / ".gitconfig").write_text(
            "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
        )
        sandbox.git("init", "-q", *init_options)
        return sandbox

    def at(self, folder):
        """The same user in another folder."""
        return Sandbox(self.home, folder)

    def run(self, *command, status=0, stdin=None, env=None):
        """Run a program, and assert its exit status unless that is None. No run may end in a traceback."""
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.repo,
            env=self.env | (env or {}),
            input=stdin or "",
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=120,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert status in (None, done.returncode), f"exit {done.returncode}: {done.stderr}"
        return done

    def start(self, *command, env=None, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(list(map(str, command)), cwd=self.repo, env=self.env | (env or {}), **pipes | options)

    def git(self, *arguments, **options):
        return self.run("git", *arguments, **options).stdout.strip()

    def gitplus(self, *arguments, **options):
        return self.run("git+", *arguments, **options)

    def json(self, *arguments):
        return json.loads(self.gitplus(*arguments, "--json").stdout)

    def audit(self, *session):
        return self.json("session", "show", *session, "--audit")

    def record(self, *events, session="s"):
        """Append events with `trace record`, and return the lines that it prints."""
        lines = "".join(json.dumps(event) + "\n" for event in events)
        return self.gitplus("trace", "record", "--session", session, stdin=lines).stdout.splitlines()

    def fsck(self):
        self.git("fsck", "--strict", "--no-dangling")

    @contextmanager
    def writer(self, *, lasting=False):
        """The product's writer, in this process, with this user's key."""
        key = self.home / ".config" / "gitplus" / "key"
        if not key.exists():
            from gitplus.ledger.keys import create

            create(key)
        with Writer.open(Store.open(self.repo), lambda message: None, key, lasting=lasting) as writer:
            yield writer
        writer.upkeep.settle()

    def holds(self, text):
        """Whether `text` is in any Git object, or in any file under the home, loose objects included."""
        wanted = text.encode()
        if text in self.git("cat-file", "--batch-all-objects", "--batch"):
            return True
        return any(wanted in _inflated(path.read_bytes()) for path in self.home.rglob("*") if path.is_file())


def _inflated(data):
    try:
        return zlib.decompress(data)
    except zlib.error:
        return data
