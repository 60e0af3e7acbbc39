"""Record a real agent, print its audit, and check the audit against the model server's own ledger.

Usage: python -m demo [FOLDER]. The repository is left in a new folder under FOLDER, which is build/demo by default.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from demo.compare import differences
from demo.model_server import ModelServer, Reply, Tool
from demo.workspace import Workspace

HERE = Path(__file__).resolve().parent
CHANGES = "- Load plugins on first use\n- Save drafts before the window closes\n"
NOTES = "Version 2 starts faster, and no longer loses drafts.\n"
SCRIPT = [
    Reply("I will read the changes first.", tool=Tool("read_file", {"path": "CHANGES.md"})),
    Reply("Rate limit reached.", status=429),
    Reply("Now the notes.", tool=Tool("write_file", {"path": "NOTES.md", "text": NOTES})),
    Reply("The notes are in", cut_short=True),
    Reply("NOTES.md."),
]


def show(workspace: Workspace, command: str) -> None:
    print(f"\n$ {command}", flush=True)
    colours = {name: os.environ[name] for name in ("NO_COLOR", "TERM") if name in os.environ}
    subprocess.run(
        shlex.split(command), cwd=workspace.repo, env=workspace.env | {"GIT_PAGER": "cat"} | colours, check=True
    )


def main(parent: Path) -> int:
    parent.mkdir(parents=True, exist_ok=True)
    files = {"agent.py": (HERE / "agent.py").read_text(), "CHANGES.md": CHANGES}
    workspace = Workspace(Path(tempfile.mkdtemp(prefix="run-", dir=parent.resolve())), files)
    with ModelServer(SCRIPT) as server:
        workspace.env |= {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": "made-up"}
        show(workspace, "git+ run --tap -- python agent.py")
    show(workspace, "git+ session show --audit")
    show(workspace, "git+ why NOTES.md:1")

    if found := differences([asdict(call) for call in server.ledger], workspace.audit()):
        print("\nThe audit differs from the model server's ledger:", *found, sep="\n  ", file=sys.stderr)
        return 1
    ui = [os.path.relpath(Path(sys.executable).with_name("git+")), "ui", "--repo", os.path.relpath(workspace.repo)]
    usages = [call.usage for call in server.ledger if call.usage]
    print(
        f"\nThe audit equals the model server's ledger: {len(server.ledger)} calls, "
        f"{sum(usage.input for usage in usages):,} tokens in and {sum(usage.output for usage in usages):,} out."
        f"\n\nSee it in the Flight Recorder:\n  {shlex.join(ui)}"
    )
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if sys.argv[1:] else HERE.parent / "build" / "demo"))
