"""Talks to one remote through the `git` program, from a scratch repository that borrows our objects.

What arrives stays apart until it is adopted as a pack of ours, so it neither sets off the user's `git gc` nor ends up
in their packs. The scratch repository holds only the refs on their way, so Git's cost does not grow with the others.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Self

from gitplus.errors import BadInput, GitPlusError
from gitplus.git import watchdog
from gitplus.git.repository import Repository, failure
from gitplus.git.shelf import Shelf
from gitplus.privacy.secrets import DEFAULT

FOLDER = "gitplus-transit"
# Settings that describe the user's repository, or would send or fetch something else than what is asked for.
_NOT_PASSED = re.compile(
    r"core\.(bare|worktree|repositoryformatversion)|(extensions|include|includeif)\..*"
    r"|remote\..*\.(mirror|fetch|push|promisor|partialclonefilter|prune.*)"
).fullmatch
_OURS = {
    "core.alternateRefsCommand": "true",
    "core.hooksPath": os.devnull,
    "fetch.fsckObjects": "true",
    "fetch.unpackLimit": "1",
    "fetch.writeCommitGraph": "false",
    "maintenance.auto": "false",
    "pack.indexVersion": "2",
}
_TIMEOUT, _TIMEOUT_SECONDS = "gitplus.timeout", 120
_SAFE = "Your records are safe here."
_REFUSAL = re.compile(r"!\t[^\t:]*:([^\t]+)\t(.+)").match
_USER_INFO = re.compile(r"(?<=://)[^/@\s]+@")


class Unreachable(GitPlusError):
    """The remote could not be asked, or would not listen."""


def without_secrets(text: str) -> str:
    """A URL, or a message that may quote one, fit to be shown."""
    return DEFAULT.scrub(_USER_INFO.sub("", text))


class Transit:
    """One at a time for a store. `view` reads our objects and those that have arrived."""

    def __init__(self, checkout: Repository, records: Repository, remote: str) -> None:
        self._checkout = checkout
        self._records = records
        self._remote = remote
        self._patience = _patience(checkout)
        self._path = path = records.objects_dir / FOLDER
        env = {name: value for name, value in records.env.items() if name != "GIT_OBJECT_DIRECTORY"}
        self.view = replace(
            records, git_dir=path, worktree_git_dir=path, objects_dir=path / "objects", work_tree=None, env=env
        )

    def __enter__(self) -> Self:
        self.__exit__()
        for folder in ("refs", "objects/info", "objects/pack"):
            (self._path / folder).mkdir(parents=True)
        (self._path / "HEAD").write_text("ref: refs/heads/none\n")
        layout = f"[extensions]\nobjectformat = {self._records.object_format}\n"
        (self._path / "config").write_text(f"[core]\nrepositoryformatversion = 1\nbare = true\n{layout}")
        (self._path / "objects/info/alternates").write_text("../..\n")
        self._env = self._with_the_users_settings()
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._path, ignore_errors=True)

    def listing(self, *patterns: str) -> dict[str, str]:
        """The remote's refs, with their hex ids."""
        done = self._git("ls-remote", "--refs", "--", self._remote, *patterns)
        if done.returncode:
            raise self._unreachable("Cannot read", done, "Check its address, the network and your access.")
        return {ref: oid for oid, _, ref in (line.partition("\t") for line in _lines(done))}

    def fetch(self, wanted: Collection[str], have: Mapping[str, str]) -> str | None:
        """Fetch commits by id, telling the remote of the heads that we `have`. Returns Git's reason if it fails."""
        self._hold(have)
        options = ("--progress", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--stdin")
        done = self._git("fetch", *options, "--", self._remote, stdin="".join(f"{oid}\n" for oid in wanted))
        return _reason(done) if done.returncode else None

    def adopt(self) -> None:
        """Move what has arrived into the store."""
        Shelf(self._records).adopt(self._path / "objects/pack")
        for loose in list(self._path.glob("objects/??/*")):  # A server that speaks plain HTTP sends these.
            os.renames(loose, self._records.objects_dir / loose.parent.name / loose.name)

    def push(self, heads: Mapping[str, str], leases: Mapping[str, str]) -> dict[str, str]:
        """Push all the refs or none, forcing only those with a lease. Returns the reason for each refusal."""
        self._hold(heads)
        options = ("--porcelain", "--atomic", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
        forced = (f"--force-with-lease={ref}:{leases[ref]}" for ref in heads.keys() & leases.keys())
        done = self._git("push", "--progress", *options, *forced, "--", self._remote, "refs/*:refs/*")
        lines = (found.groups() for line in _lines(done) if (found := _REFUSAL(line)))
        said = re.search(r"^remote: *(?!error: hook declined)(\S.*?) *$", done.stderr.decode(errors="replace"), re.M)
        refused = {
            ref: f"{reason}: {without_secrets(said[1])}" if said else reason
            for ref, summary in lines
            if (reason := summary.partition("(")[2].removesuffix(")") or summary)
        }
        if any(reason.startswith("unpacker error") for reason in refused.values()):
            raise self._unreachable("Cannot push to", done, f"{_SAFE} The remote may be full or read-only.")
        if done.returncode and not refused:
            remedy = f"{_SAFE} Try again, or with read-only access use `git+ sync --fetch-only`."
            raise self._unreachable("Cannot push to", done, remedy)
        return refused

    def _hold(self, heads: Mapping[str, str]) -> None:
        (self._path / "packed-refs").write_bytes(os.fsencode("".join(f"{oid} {ref}\n" for ref, oid in heads.items())))

    def _git(self, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[bytes]:
        command = ["git", f"--git-dir={self._path}", *arguments]
        folder = self._checkout.work_tree or self._checkout.git_dir
        try:
            return watchdog.run(command, folder, self._env, stdin.encode(), self._patience)
        except watchdog.Stalled:
            raise Unreachable(
                f"Gave up on {without_secrets(self._remote)}, which made no progress for {self._patience} s",
                f"{_SAFE} Try again, or allow more seconds with `git config {_TIMEOUT} SECONDS`.",
            ) from None

    def _with_the_users_settings(self) -> dict[str, str]:
        """The settings that the scratch repository lacks go in the environment, so no credential is written down."""
        inherited = self.view.git("config", "--list", "-z").split(b"\0")
        settings: list[tuple[str, str]] = []
        for name, values in self._checkout.config.items():
            known = sum(entry.partition(b"\n")[0] == os.fsencode(name) for entry in inherited) if len(values) > 1 else 0
            if len(values) == 1 and os.fsencode(f"{name}\n{values[0]}") in inherited:
                continue
            settings += [] if _NOT_PASSED(name) else [(name, value) for value in values[known:]]
        env = dict(self.view.env)
        count = int(env.get("GIT_CONFIG_COUNT") or 0)
        for name, value in [*settings, *_OURS.items()]:
            env |= {f"GIT_CONFIG_KEY_{count}": name, f"GIT_CONFIG_VALUE_{count}": value}
            count += 1
        return env | {"GIT_CONFIG_COUNT": str(count)}

    def _unreachable(self, what: str, done: subprocess.CompletedProcess[bytes], remedy: str) -> Unreachable:
        return Unreachable(f"{what} {without_secrets(self._remote)}: {_reason(done)}", remedy)


def _patience(checkout: Repository) -> int:
    given = (checkout.setting(_TIMEOUT) or str(_TIMEOUT_SECONDS)).strip()
    if not re.fullmatch(r"[1-9][0-9]{0,8}", given):
        raise BadInput(f"{_TIMEOUT} is {given[:40]!r}, which is no number of seconds", "Give one such as 300.")
    return int(given)


def _lines(done: subprocess.CompletedProcess[bytes]) -> list[str]:
    """A ref's name may hold characters at which `splitlines` would split too."""
    return os.fsdecode(done.stdout).split("\n")[:-1]


def _reason(done: subprocess.CompletedProcess[bytes]) -> str:
    """The remote's own error comes first, and says more than Git's account of it."""
    return without_secrets(failure(re.sub(rb"(?m)^remote: ", b"", done.stderr), done.returncode).problem)
