"""A repository whose origin admits a CI key."""


def with_origin(sandbox):
    """Returns the origin's path and the key's text."""
    origin = sandbox.home / "origin.git"
    sandbox.git("init", "-q", "--bare", "--initial-branch=main", origin)
    sandbox.git("commit", "-qm", "Start", "--allow-empty")
    sandbox.git("remote", "add", "origin", origin)
    sandbox.git("push", "-q", "origin", "main")
    key = sandbox.gitplus("hub", "ci-key").stdout
    sandbox.gitplus("sync")
    return origin, key


def fresh_clone(sandbox, origin, name, *options):
    """In an empty home."""
    (home := sandbox.home / name).mkdir()
    sandbox.git("clone", "-q", *options, f"file://{origin}", home / "repo")
    return type(sandbox)(home)
