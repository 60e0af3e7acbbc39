"""Asks `why` in this process."""

from gitplus.ledger.store import Store
from gitplus.links.why import Why

START = "import sys\n\n\ndef main():\n    print(sys.argv)\n    return 0\n"


def function(name):
    return f"\n\ndef {name}(values):\n    {name}_total = sum(values)\n    return {name}_total\n"


def linked(sandbox, revisions="HEAD"):
    """Each session of a commit or a range, with its evidence."""
    with Why(Store.open(sandbox.repo)) as why:
        return {account.link.session: account.link.evidence for account in why.commits(revisions).sessions}


def writers(sandbox, path="app.py"):
    """The session of each `def` line of `function`'s, by the function's name. One in doubt ends with a `?`."""
    with Why(Store.open(sandbox.repo)) as why:
        lines = why.file(path).lines
    return {
        line.text[4:].partition("(")[0]: line.session or "".join(f"{name}?" for name in sorted(line.possible)) or None
        for line in lines
        if line.text.startswith("def ") and "(values)" in line.text
    }
