"""`git+ hook AGENT HOOK`: hand the event to the enclosing run, or to the session's own recorder, and return."""

import json
import os
import sys
import time

from gitplus.capture.hooks import channel, payloads

ENABLED = "gitplus-enabled.json"
"""The file in the Git directory that makes a repository an enabled one."""
CHANNELS = "gitplus/hooks"
LAST_FAULT = "last-fault"


def main(arguments: list[str]) -> int:
    """The status is 0 whatever the payload, and stdout stays empty: to an agent, both are orders."""
    if len(arguments) != 2 or arguments[0] not in payloads.EVENTS:
        print(f"Usage: git+ hook {{{'|'.join(payloads.EVENTS)}}} HOOK < PAYLOAD", file=sys.stderr)
        print("Agents call this, once `git+ enable` has set their hooks up.", file=sys.stderr)
        return 0 if arguments[:1] in (["-h"], ["--help"]) else 2
    agent, hook = arguments
    now = time.time_ns()
    try:
        payload = json.loads(sys.stdin.buffer.read())
        if event := payloads.event(agent, hook, payload):
            project = os.environ.get("CLAUDE_PROJECT_DIR") if agent == "claude" else None
            given = payloads.arguments(event, payload)
            _deliver(event | {"time": now}, given, project or payload.get("cwd") or os.getcwd())
    except Exception as error:  # Its text could quote the payload.
        reason = (
            error.strerror if isinstance(error, OSError) else "its payload is not the JSON object that was expected"
        )
        print(f"git+: a hook was not recorded: {reason}", file=sys.stderr)
    return 0


def _deliver(event: "payloads.Json", given: object, folder: str) -> None:
    trail = os.environ.get("GITPLUS_RUN")
    run = trail and os.path.join(os.path.dirname(os.path.dirname(trail)), channel.RUN_CHANNEL)
    if run and channel.send(run, event, given):
        return
    git_dir = _git_dir(os.path.realpath(folder))
    if not git_dir or not os.path.exists(os.path.join(git_dir, ENABLED)):
        return
    channels = os.path.join(git_dir, CHANNELS)
    os.makedirs(channels, exist_ok=True)
    path = os.path.join(channels, f"{event['agent']}-{event['session'].replace('/', '-')}")
    held = channel.lock(channels)
    if not channel.send(path, event, given):
        _start_recorder(channel.listen(path), path, folder)
        channel.send(path, event, given)
    os.close(held)


def _start_recorder(pipe: int, path: str, folder: str) -> None:
    """It outlives the hook, and holds none of the streams that the agent waits on."""
    from subprocess import DEVNULL, Popen  # Conda's Python cannot start a session through `posix_spawn`.

    command = [sys.executable, "-E", "-P", "-m", "gitplus.capture.hooks.worker", path, folder]
    Popen(command, stdin=pipe, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)


def _git_dir(folder: str) -> str | None:
    """The directory that all worktrees share, found without starting Git."""
    while not os.path.exists(own := os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    if os.path.isfile(own):
        own = os.path.join(folder, _line(own).removeprefix("gitdir: "))
    common = os.path.join(own, "commondir")
    return os.path.join(own, _line(common)) if os.path.exists(common) else own


def _line(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.readline().rstrip(b"\r\n"))
