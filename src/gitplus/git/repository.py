"""Finds a repository as Git does, and runs the `git` program in it."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from gitplus.errors import BadInput, StorageError

# What Git exports to hooks and aliases to name the calling repository.
_LOCATION = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_NAMESPACE", "GIT_PREFIX")
_OBJECT_LOCATION = ("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH")
# Objects are read as stored: never replaced, grafted or fetched on demand.
_AS_STORED = {"GIT_NO_REPLACE_OBJECTS": "1", "GIT_GRAFT_FILE": "", "GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}


class NoRepository(BadInput):
    """The path is not in a Git repository."""


@dataclass(frozen=True)
class Repository:
    """One repository. `git_dir` is shared by its worktrees; `worktree_git_dir` holds this one's HEAD and index."""

    git_dir: Path
    worktree_git_dir: Path
    objects_dir: Path
    work_tree: Path | None
    object_format: str
    config: Mapping[str, list[str]]
    env: Mapping[str, str]

    @classmethod
    def discover(cls, path: Path | None = None, *, ours: bool = False) -> "Repository":
        """The repository that holds `path`, or else the one that a `git` command would use here.

        One that is `ours` was named on purpose, so `safe.bareRepository` is no reason to refuse it.
        """
        env = dict(os.environ) if path is None else _without(_LOCATION + _OBJECT_LOCATION)
        start = Path(os.path.realpath(path or "."))  # `resolve` has no OSError for a loop of links.
        git = ["git", *["-c", "safe.bareRepository=all"] * ours, "-C", str(start)]
        asked = ["--git-common-dir", "--git-dir", "--git-path", "objects", "--show-object-format", "--show-cdup"]
        try:
            found = _output([*git, "rev-parse", "--path-format=absolute", *asked], env)
        except StorageError as error:
            raise NoRepository(
                f"No Git repository at {start} ({error.problem})", "Run `git init` there, or name one with --repo."
            ) from None
        common, own, objects, object_format, *up = os.fsdecode(found).splitlines()
        config: dict[str, list[str]] = {}
        for entry in os.fsdecode(_output([*git, "config", "--list", "-z"], env)).split("\0")[:-1]:
            name, has_value, value = entry.partition("\n")
            config.setdefault(name, []).append(value if has_value else "true")
        work_tree = (start / up[0]).resolve() if up else None
        env = {name: value for name, value in env.items() if name not in _LOCATION} | _AS_STORED
        return cls(Path(common), Path(own), Path(objects), work_tree, object_format, config, env)

    @classmethod
    def create_bare(cls, path: Path, object_format: str) -> "Repository":
        """Make an empty bare repository at `path`."""
        command = ["git", "init", "--quiet", "--bare", f"--object-format={object_format}", str(path)]
        _output(command, _without(_LOCATION + _OBJECT_LOCATION))
        return cls.discover(path, ours=True)

    @property
    def home(self) -> Path:
        """The main worktree, or a bare repository itself."""
        return self.git_dir.parent if self.git_dir.name == ".git" else self.git_dir

    @property
    def refs_are_files(self) -> bool:
        """As opposed to rows of a reftable."""
        return self.setting("extensions.refstorage") in (None, "files")

    def setting(self, name: str) -> str | None:
        """The value of a Git setting, named in lower case."""
        return self.config.get(name, [""])[-1] or None

    def path_setting(self, name: str) -> Path | None:
        """A setting that names a path. A relative one starts at `home`."""
        value = self.setting(name)
        return (self.home / os.path.expanduser(value)).resolve() if value else None

    def git(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        """Run a Git command and return its output. Raises StorageError with Git's own reason."""
        return _output(self._command(arguments), {**self.env, **(env or {})}, stdin)

    def ask(self, *arguments: str) -> str | None:
        """The answer of a Git command that fails when there is none."""
        try:
            return os.fsdecode(self.git(*arguments)).strip()
        except StorageError:
            return None

    def spawn(
        self, *arguments: str, stdin: int | IO[bytes] | None = subprocess.PIPE, stderr: int = subprocess.DEVNULL
    ) -> subprocess.Popen[bytes]:
        """Start a Git command whose output is read as it comes."""
        return subprocess.Popen(
            self._command(arguments),
            env=self.env,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=True,
        )

    def _command(self, arguments: tuple[str, ...]) -> list[str]:
        place = ["-C", str(self.work_tree), "--work-tree=."] if self.work_tree else []
        return ["git", *place, f"--git-dir={self.worktree_git_dir}", *arguments]


def failure(stderr: bytes, status: int) -> StorageError:
    """The error for a Git command that failed, with the line in which Git says why."""
    lines = stderr.decode(errors="replace").strip().splitlines() or [f"git exited with {status}"]
    reason = next((line for line in lines if line.startswith(("fatal: ", "error: "))), lines[0])
    return StorageError(reason.removeprefix("fatal: ").removeprefix("error: ").rstrip("."))


def _without(names: tuple[str, ...]) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in names}


def _output(command: list[str], env: Mapping[str, str], stdin: bytes = b"") -> bytes:
    try:
        # Its own session keeps a Ctrl-C that is meant for the agent from cutting a write short.
        done = subprocess.run(command, env=env, input=stdin, capture_output=True, start_new_session=True)
    except FileNotFoundError:
        raise BadInput("The `git` program was not found", "Install Git 2.36 or later.") from None
    if done.returncode:
        raise failure(done.stderr, done.returncode)
    return done.stdout
