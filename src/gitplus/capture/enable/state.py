"""Remembers edits before they are made, so that whatever happens they can be undone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec

from gitplus.capture.enable import edits, hook_files
from gitplus.errors import BadInput, GitPlusError, reason
from gitplus.git.files import HeldFolder

_S = TypeVar("_S", bound=msgspec.Struct)


@dataclass
class Report:
    """The files that changed, and those that could not, each with the reason."""

    changed: list[Path] = field(default_factory=list)
    failed: dict[Path, str] = field(default_factory=dict)

    @contextmanager
    def attempt(self, path: Path) -> Iterator[None]:
        """One file's trouble does not stop the others."""
        try:
            yield
        except (OSError, GitPlusError) as error:
            self.failed[path] = reason(error)


@contextmanager
def changing(path: Path, kind: type[_S]) -> Iterator[tuple[_S, Callable[[], None]]]:
    """The state in a file, under a lock, and a function that saves it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with HeldFolder(path.parent):
        try:
            state = msgspec.json.decode(path.read_bytes(), type=kind) if path.exists() else kind()
        except ValueError:
            raise BadInput(f"{path} is damaged", "Delete it, then run `git+ enable`.") from None
        yield state, lambda: edits.write(path, msgspec.json.encode(state).decode())


def apply(path: Path, insert: edits.Insert, log: list[edits.Edit], base: Path, save: Callable[[], None]) -> None:
    edit, text = edits.plan(path, base, insert)
    log.append(edit)
    save()
    edits.write(path, text)


def restore(log: list[edits.Edit], base: Path, report: Report) -> list[edits.Edit]:
    """Undo the edits, last first. Returns those that could not be undone."""
    for edit in reversed(log):
        path = edits.located(edit, base)
        with report.attempt(path):
            edits.undo(edit, base, hook_files.tidy if path.suffix == ".json" else None)
            if path not in report.changed:
                report.changed.insert(0, path)
    return [edit for edit in log if edits.located(edit, base) in report.failed]
