"""Look for a run's prompts, outputs, error texts and keys in all that Git+ wrote."""

from tests.agents.drivers import CANARY, NOTES


def leaks(workspace):
    """The places that hold the canary. The agents' own folders and the file that they read do, and are not ours."""
    notes = workspace.output("git", "rev-parse", f"HEAD:{NOTES}").strip()
    objects = workspace.output("git", "cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split()
    found = [
        oid.decode()
        for oid in objects
        if oid != notes and CANARY.encode() in workspace.output("git", "cat-file", "-p", oid.decode())
    ]
    files = [
        path
        for path in workspace.root.rglob("*")
        if path.is_file()
        and any(part == ".git" or "gitplus" in part for part in path.relative_to(workspace.root).parts)
    ]
    return found + [str(path) for path in files if CANARY.encode() in path.read_bytes()]
