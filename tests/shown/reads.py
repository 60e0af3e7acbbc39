"""A repository with traps, reads whose result is known line by line, and the score of an audit against them."""

import re
from pathlib import Path

import gitplus

PACKAGE = Path(gitplus.__file__).parent
HEADER = """# Copyright 2027 The Example Authors. All rights reserved.
# Licensed under the Apache License, Version 2.0 (the "License");
# you may not use this file except in compliance with the License.
# You may obtain a copy of the License at the root of this repository.

import os
import sys
from collections import defaultdict

logger = logging.getLogger(__name__)
DEFAULT_TIMEOUT_SECONDS = 30

"""
SOURCES = [
    "errors",
    "records/ids",
    "records/sshsig",
    "git/files",
    "git/objects",
    "git/pack",
    "audit/lanes",
    "cli/sheet",
]
FILES = {f"lib/{name}.py": HEADER + (PACKAGE / f"{name}.py").read_text() for name in SOURCES}
FILES |= {
    "lib/only_named.py": HEADER + "def never_read():\n    return 'this file is named, and never read'\n",
    "lib/only_header.py": HEADER,
    "lib/near_copy.py": FILES["lib/errors.py"].replace("exit_status = 2", "exit_status = 64") + "EXTRA = 1\n",
    "docs/odd name (draft).md": "# Plans\r\n\r\nWe mean to move the queue to another host in spring.\r\n",
    ".gitignore": "vendor/\n",
}
IGNORED = {"vendor/errors.py": HEADER + "def vendored():\n    return 'this is in no tree of the repository'\n"}


def span(path, first=1, last=None):
    return {(path, number) for number in range(first, (last or FILES[path].count("\n")) + 1)}


def hits(pattern, around=0):
    found = [
        (path, number)
        for path, text in FILES.items()
        for number, line in enumerate(text.split("\n"), 1)
        if re.search(pattern, line)
    ]
    return {(path, number + step) for path, number in found for step in range(-around, around + 1)}


SHELL_READS = {
    "cat lib/errors.py": span("lib/errors.py"),
    "sed -n '30,70p' lib/records/ids.py": span("lib/records/ids.py", 30, 70),
    "nl -ba lib/git/pack.py | sed -n '40,90p'": span("lib/git/pack.py", 40, 90),
    "grep -rn '^class ' lib": hits("^class "),
    "grep -rn -C2 'def _claim\\|def _broken' lib": hits("def _claim|def _broken", 2),
    "(cd lib/git && cat files.py objects.py)": span("lib/git/files.py") | span("lib/git/objects.py"),
    "find lib -name 'lane?.py' | xargs cat": span("lib/audit/lanes.py"),
    "cat 'docs/odd name (draft).md'": span("docs/odd name (draft).md"),
    "git ls-files; wc -l lib/only_named.py lib/near_copy.py": set(),
    "ls lib/only_named.py lib/only_header.py; cat vendor/errors.py": set(),
}
PARTLY = "lib/records/sshsig.py"


def score(audit, sent):
    """For the last Invocation: the share of the sent bytes that is attributed, and the lines claimed but not sent."""
    last = len(audit["invocations"]) - 1
    claimed = set()
    for row in audit["files"]:
        for cells in filter(lambda cells: cells["last"] == last, row["shown"]):
            for first, end in cells.get("lines", [(1, None)]):
                claimed |= span(row["path"], first, end)

    def size(lines):
        return sum(len(FILES[path].split("\n")[number - 1].strip()) for path, number in lines)

    return size(claimed & sent) / size(sent), sorted(line for line in claimed - sent if size([line]))
