"""Where a repository's records live: in it, or in the bare repository that `gitplus.store` names."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gitplus.errors import BadInput
from gitplus.git.files import locks
from gitplus.git.repository import NoRepository, Repository
from gitplus.privacy import labels

PATTERNS_FILE = ".gitplus/secret-patterns"
SETTING = "gitplus.store"


@dataclass(frozen=True)
class Store:
    """`checkout` is the user's repository, with their settings and code. `records` may be the same one."""

    checkout: Repository
    records: Repository

    @classmethod
    def open(cls, path: Path | None = None) -> "Store":
        """The store of the repository at `path`, or of the current one. A separate store is made on first use."""
        checkout = Repository.discover(path)
        separate = checkout.path_setting(SETTING)
        with suppress(OSError, UnicodeDecodeError):  # `scanner_for` says what is wrong.
            labels.withhold(secret_patterns(checkout))
        separate = checkout.path_setting("gitplus.store")
        return cls(checkout, _separate(checkout, separate) if separate else checkout)

    @property
    def state(self) -> Path:
        """The folder for derived state, all of which may be deleted."""
        return self.records.git_dir / "gitplus"

    @property
    def writers(self) -> Path:
        """Each writer shares a lock on this folder, so that the records are not moved from under it."""
        return self.records.objects_dir


def secret_patterns(checkout: Repository) -> Iterator[str]:
    """The repository's own, from `gitplus.secretPattern` and then `PATTERNS_FILE`. Raises UnicodeDecodeError."""
    yield from filter(None, checkout.config.get("gitplus.secretpattern", ()))
    if checkout.work_tree and (path := checkout.work_tree / PATTERNS_FILE).exists():
        lines = map(str.strip, path.read_text(encoding="utf-8-sig").splitlines())
        yield from (line for line in lines if line and not line.startswith("#"))


def _separate(checkout: Repository, path: Path) -> Repository:
    with locks([checkout.git_dir / "gitplus" / "store.lock"], patience=5):
        if not path.exists() or (path.is_dir() and not any(path.iterdir())):
            return Repository.create_bare(path, checkout.object_format)
    try:
        found = Repository.discover(path, ours=True)
    except NoRepository:
        found = None
    if found is None or found.git_dir != path:
        raise BadInput(
            f"{SETTING} names {path}, which is not a bare Git repository",
            "Point it at one, or at a folder that does not exist yet.",
        )
    return found
