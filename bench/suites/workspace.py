"""What a workspace transition costs in a large repository."""

import time
from itertools import count

from bench.lab import Figure
from gitplus.context.private import PrivateStore
from gitplus.context.snapshots import Snapshots
from gitplus.git.repository import Repository

FILES = 50_000


def measure(lab):
    sandbox = lab.sandbox()
    for number in range(FILES):
        path = sandbox.repo / f"package{number // 1000}/module{number // 20 % 50}/file{number % 20}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number % 500}\n")
    time.sleep(1.1)  # Git reads a file again if it is as new as the index.
    sandbox.git("add", ".")
    sandbox.git("-c", "gc.auto=0", "commit", "-qm", "Start")
    edits = count()
    with Snapshots(PrivateStore(Repository.discover(sandbox.repo))) as snapshots:
        trees = [snapshots.first().tree]

        def transition():
            edit = next(edits)
            (sandbox.repo / f"package{edit}/module0/file0.py").write_text(f"edited = {edit}\n")
            (sandbox.repo / f"package{edit}/new.py").write_text(f"new = {edit}\n")
            trees.append(snapshots.take().tree)
            assert len(snapshots.changes(*trees[-2:])) == 2

        ours, status = lab.seconds(transition, lambda: sandbox.git("status"))
    detail = f"{ours * 1000:.0f} ms / {status * 1000:.0f} ms"
    yield Figure(f"a transition on {FILES:,} files", ours / status, "x git status", detail, at_most=2)
    recorded, plain = lab.seconds(lambda: sandbox.gitplus("run", "--", "true"), lambda: sandbox.run("true"), runs=5)
    yield Figure(f"`run` adds, on {FILES:,} files", recorded - plain, "s", at_most=0.5)
