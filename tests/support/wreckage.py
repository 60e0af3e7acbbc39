"""What a failed or killed write may leave in a repository."""

import time


def leftovers(sandbox):
    """Drafts, temporary files, halves of packs and locks on refs."""
    git_dir = sandbox.repo / ".git"
    drafts = [path for path in git_dir.glob("objects/gitplus-staging/*") if not path.name.startswith("lock")]
    halves = [path for path in git_dir.glob("objects/pack/*") if not path.with_suffix(".idx").exists()]
    return [*drafts, *halves, *git_dir.glob("refs/**/*.lock")]


def eventually(condition):
    """Wait for what another thread or process is about to do."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
