"""A throw-away repository with a home of its own, so that nothing of the user's is read or changed."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from demo.model_server.script import Json


class Workspace:
    """`env` is the whole environment of what runs here. Its `PATH` starts with this Python and its `git+`."""

    def __init__(self, root: Path, files: Mapping[str, str]) -> None:
        self.root, self.home, self.repo = root, root / "home", root / "repo"
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.env = {"PATH": path, "HOME": str(self.home), "LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1"}
        self.write(self.home / ".gitconfig", "[user]\nname = Demo\nemail = demo@example.invalid\n")
        for name, text in files.items():
            self.write(self.repo / name, text)
        self.output("git", "init", "--quiet", "--initial-branch=main")
        self.output("git", "add", ".")
        self.output("git", "commit", "--quiet", "--message=Start")

    @staticmethod
    def write(path: Path, text: str) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def output(self, *command: str) -> bytes:
        return subprocess.run(command, cwd=self.repo, env=self.env, stdout=subprocess.PIPE, check=True).stdout

    def audit(self) -> Json:
        """The audit of the latest session."""
        return json.loads(self.output("git+", "session", "show", "--audit", "--json"))
