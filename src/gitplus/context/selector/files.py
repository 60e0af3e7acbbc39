"""The files of a view, and what their names say about them."""

import posixpath
import re
from collections.abc import Iterator

from gitplus.context.trees import GITLINK, SYMLINK
from gitplus.context.views import OpenView
from gitplus.records import ids
from gitplus.records.context_pack import INSTRUCTION

_INSTRUCTIONS = (b"agents.md", b"claude.md", b"gemini.md")
_ROOT_INSTRUCTIONS = (b".claude/claude.md", b".github/copilot-instructions.md", b".cursorrules")
_TEST_NAME = re.compile(rb"^test_|_tests?$|[._](?:test|spec)$|(?<=[a-z])Tests?$")
_ROLES = {
    "generated": rb"(?:^|/)(?:vendor|node_modules|third_party|dist)/|\.(?:lock|sum|map|svg|min\.\w+)$|-lock\.\w+$",
    "test": rb"(?:^|/)(?:tests?|__tests__|spec|testdata)/|(?:^|/)test_[^/]*$|[._](?:tests?|spec)\.\w+$",
    "documentation": rb"\.(?:md|mdx|rst|txt|adoc)$|(?:^|/)(?:docs?/|(?:readme|license|changelog)$)",
    "configuration": rb"\.(?:toml|ya?ml|json|ini|cfg|conf)$|(?:^|/)(?:\.[^/]*|makefile|dockerfile)$",
}
_ROLE_PATTERNS = [(name, re.compile(pattern).search) for name, pattern in _ROLES.items()]
_CREDENTIALS = re.compile(
    rb"(?:^|/)(?:\.env(?!.*\.(?:example|sample|template)$)(?:\.[^/]*)?|\.netrc|\.pypirc|\.git-credentials|id_(?:rsa|dsa|ecdsa|ed25519))$"
    rb"|\.(?:pem|key|p12|pfx)$"
).search


class Files:
    """`oids` has every path's hex id. `changed` are the paths whose version is not the base commit's."""

    def __init__(self, opened: OpenView) -> None:
        git, view = opened.repository.git, opened.view
        tree = ids.bare(view.tree)
        self.oids: dict[bytes, str] = {}
        self.special: dict[bytes, bytes] = {}
        for line in git("ls-tree", "-r", "-z", "--full-tree", tree).split(b"\0")[:-1]:
            entry, _, path = line.partition(b"\t")
            self.oids[path] = entry[-len(tree) :].decode()
            if entry[:6] in (SYMLINK, GITLINK):
                self.special[path] = entry[:6]
        self.changed = set(self.oids)
        if view.base:
            self.changed.intersection_update(
                git("diff-tree", "-r", "-z", "--name-only", "--no-renames", ids.bare(view.base), tree).split(b"\0")
            )
        self.lowered = [(path.lower(), path) for path in self.oids]
        self._instructions = {
            low: path for low, path in self.lowered if low.endswith((b".md", b"rules")) and role(low) == INSTRUCTION
        }

    def instructions(self, path: bytes = b"") -> Iterator[bytes]:
        """The instruction files that govern a path, outermost first. With none, those of the whole repository."""
        folders = path.lower().split(b"/")[:-1]
        names = [*_INSTRUCTIONS, *_ROOT_INSTRUCTIONS]
        names += [b"/".join([*folders[: depth + 1], name]) for depth in range(len(folders)) for name in _INSTRUCTIONS]
        return (self._instructions[name] for name in names if name in self._instructions)


def role(path: bytes) -> str:
    """What a file is for."""
    low = path.lower()
    if posixpath.basename(low) in _INSTRUCTIONS or low in _ROOT_INSTRUCTIONS:
        return INSTRUCTION
    return next((name for name, matches in _ROLE_PATTERNS if matches(low)), "implementation")


def subject(path: bytes) -> bytes:
    """The name that a file shares with its test: `auth` for `src/auth.ts` and for `tests/auth.test.ts`."""
    folder, name = posixpath.split(path)
    stem = _TEST_NAME.sub(b"", posixpath.splitext(name)[0]).lower()
    return posixpath.basename(folder).lower() if stem in (b"index", b"__init__", b"mod") else stem


def holds_credentials(path: bytes) -> bool:
    """Whether files of this name are kept for secrets."""
    return bool(_CREDENTIALS(path.lower()))
