"""The commit hook: names in a commit's message the session that made it, or that wrote most of it.

The user waits for this, so it starts Git itself, and reads only the latest journals of the staged paths.
"""

import os
import sys
import time

from gitplus.links import changes
from gitplus.links.journal import Journals
from gitplus.links.matching import Candidates, credit
from gitplus.links.text import MAX_BYTES, Text, line_hash

SESSION_VARIABLE = "GITPLUS_SESSION"
REPOSITORY_VARIABLE = "GITPLUS_GIT_DIR"
"""Under `git+ run`, the run's session and the Git directory that it records."""

_KEY = "session:"
_REPLAYS = ("rebase-merge", "rebase-apply", "CHERRY_PICK_HEAD")
_SCISSORS = b" ------------------------ >8 ------------------------\n"
_MAX_FILES = 50


def main(path: str, marker: str) -> None:
    """`path` holds the message, and `marker` is in an enabled repository's Git directory. No fault stops a commit."""
    try:
        _add_trailer(path, marker)
    except Exception as error:
        print(f"git+: the commit got no Session trailer: {type(error).__name__}", file=sys.stderr)


def running_session(git_dir: str) -> str | None:
    """The session of the enclosing `git+ run`, if that records this repository."""
    recorded = os.environ.get(REPOSITORY_VARIABLE)
    is_here = recorded and os.path.realpath(recorded) == os.path.realpath(git_dir)
    return os.environ.get(SESSION_VARIABLE) if is_here else None


def session_in(line: str) -> str | None:
    """The session that a line of a commit's message names."""
    name = line[len(_KEY) :].lstrip(" \t").rstrip(" \t\r")
    return name if line[: len(_KEY)].lower() == _KEY and name.split() == [name] else None


def _add_trailer(path: str, marker: str) -> None:
    folders, head = (
        _start("rev-parse", "--git-common-dir", "--git-dir"),
        _start("rev-list", "-1", "--no-commit-header", "--format=%at %P", "HEAD"),
    )
    staged = _start("diff", "--cached", *changes.RAW)
    common, own = os.fsdecode(_finish(folders)).splitlines()
    if not os.path.exists(f"{common}/{marker}"):
        return
    with open(path, "rb") as file:
        message, scissors, rest = file.read().partition(_SCISSORS)
    lines = message.split(b"\n")
    if named := [place for place, line in enumerate(lines) if session_in(line.decode(errors="replace"))]:
        if len(named) > 1:  # Squashed messages. The policy wants exactly one such line.
            others = {lines[named[0]]}
            for place in named[1:]:
                line = lines[place]
                lines[place] = b"" if line in others else b"Also-" + line
                others.add(line)
            with open(path, "wb") as file:
                file.write(b"\n".join(lines) + scissors + rest)
        return
    if any(os.path.exists(f"{own}/{name}") for name in _REPLAYS):
        return
    session = running_session(common) or _main_writer(Journals(common), _finish(_whole(_finish(head)) or staged))
    if session and not _is_abandoned(message.rpartition(b"\n")[0] if scissors else message):
        _finish(_start("interpret-trailers", "--in-place", "--no-divider", f"--trailer=Session: {session}", path))


def _whole(head: bytes) -> int | None:
    """For an amend, the diff of all that the commit will hold. Git tells a hook only by keeping the author's date."""
    date, *parents = head.decode().split() or [""]
    if len(parents) != 1 or not os.environ.get("GIT_AUTHOR_DATE", "").startswith(f"@{date} "):
        return None
    caller = _finish(_start("-o", "args=", "-p", os.environ.get("GITPLUS_CALLER", "0"), program="ps"))
    return _start("diff", "--cached", *changes.RAW, parents[0]) if b"--amend" in caller.split() else None


def _main_writer(journals: Journals, diff: bytes) -> str | None:
    touched = [(entry, names) for entry in changes.parse(diff).get("", []) if (names := journals.latest_on(entry[0]))]
    staged = [_change(*entry) for entry, _ in touched[:_MAX_FILES]]
    sides = [(change, sign, places) for change in staged for sign, places in change.fresh.items() if places]
    lines = {line_hash(change.texts[sign].lines[place]) for change, sign, places in sides for place in places}
    marks: dict[tuple[bytes, str], Candidates] = {}
    for name in {name for _, names in touched[:_MAX_FILES] for name in names}:
        for stroke in journals.read(name, lines):
            candidates = marks.setdefault((stroke.path, stroke.sign), {})
            for mark in stroke.marks:
                candidates.setdefault(mark[0], []).append((stroke, mark))
    counts: dict[str, int] = {}
    for change, sign, places in sides:
        for found in credit(change, sign, places, marks.get((change.path, sign), {}), int(time.time())).values():
            counts[found.sessions[0]] = counts.get(found.sessions[0], 0) + found.sure
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def _change(path: bytes, *oids: str) -> changes.Change:
    reading = [_start("cat-file", "blob", oid) if oid else None for oid in oids]
    blobs = [b"" if pipe is None else _finish(pipe, MAX_BYTES + 1) for pipe in reading]
    old, new = (Text(data if len(data) <= MAX_BYTES else None, oid) for data, oid in zip(blobs, oids, strict=True))
    return changes.Change(path, old, new)


def _is_abandoned(message: bytes) -> bool:
    """Git drops a commit whose message is empty or is still the template. A trailer would make it go through."""
    words = message
    if os.environ.get("GIT_EDITOR") != ":":
        import subprocess

        def git(*arguments: str, stdin: bytes = b"") -> bytes:
            return subprocess.run(["git", *arguments], input=stdin, capture_output=True).stdout

        words = git("stripspace", "--strip-comments", stdin=message)
        if template := git("config", "--path", "commit.template").rstrip(b"\n"):
            with open(template, "rb") as file:
                words = words.removeprefix(git("stripspace", "--strip-comments", stdin=file.read()))
    return all(line.startswith(b"Signed-off-by: ") or not line.strip() for line in words.split(b"\n"))


def _start(*arguments: str, program: str = "git") -> int:
    """Start a program, and return its output's pipe. Importing `subprocess` would take a third of our time."""
    reading, writing = os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, writing, 1), (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    try:
        os.posix_spawnp(program, [program, *arguments], os.environ, file_actions=streams)
    except FileNotFoundError:  # A small container may have no `ps`.
        return reading
    finally:
        os.close(writing)
    return reading


def _finish(pipe: int, most: int = -1) -> bytes:
    with open(pipe, "rb") as output:
        return output.read(most)
