"""Writes a file whole or not at all."""

import gzip
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, cast

from gitplus.errors import BadInput, StorageError, reason


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` if the block ends well. It is gzipped if its name ends in `.gz`."""
    try:
        with _drafted(path) as file:
            zipped = path.suffix.lower() == ".gz"
            with gzip.GzipFile("", "wb", 3, file, 0) if zipped else nullcontext(file) as stream:
                yield cast(IO[bytes], stream)
    except BrokenPipeError:
        raise
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise BadInput(f"{path} cannot be written: {reason(error)}", "Name a file in a folder of yours.") from None
    except OSError as error:
        raise StorageError(f"{path} was not written: {reason(error)}") from None


@contextmanager
def _drafted(path: Path) -> Iterator[IO[bytes]]:
    """A symbolic link stays one, and a file keeps its mode. A pipe or a device cannot be replaced, and is written."""
    if path.exists() and not path.is_file():
        with open(path, "wb") as file:
            yield file
        return
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".gitplus-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            if os.path.lexists(path):
                open(path, "ab").close()  # Renaming would get around a file that the user made read-only.
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
