"""Files in a sandbox's repository."""

import os


def write(sandbox, files):
    for name, text in files.items():
        path = sandbox.repo / os.fsdecode(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())


def commit(sandbox, files, message="Change"):
    write(sandbox, files)
    sandbox.git("add", "--all")
    sandbox.git("commit", "--quiet", "--allow-empty", "-m", message)
