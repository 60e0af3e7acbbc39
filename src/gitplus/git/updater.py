"""Runs ref transactions in a `git update-ref` that stays open, since starting one costs more than the update."""

import os
import subprocess
from contextlib import suppress
from typing import Self

from gitplus.git.repository import Repository, failure

# The user's reference-transaction hook is for their refs, and could block or refuse a record.
# A reflog would keep erased content within reach.
QUIETLY = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.logAllRefUpdates=false")
DURABLY = ("-c", "core.fsync=reference")
_TRANSACTIONS_A_PROCESS = 32  # Git keeps every pack that it has seen open, merged ones too.


class Updater:
    """If this process dies, Git sees the end of its input and drops an unfinished transaction."""

    def __init__(self, repository: Repository, *, durably: bool = True) -> None:
        self._settings = QUIETLY + DURABLY * durably
        self._repository = repository
        self._process: subprocess.Popen[bytes] | None = None
        self._transactions = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def commit(self, script: str) -> None:
        """Apply lines of `update-ref --stdin` as one transaction. Raises StorageError with Git's own reason."""
        if self._process is None or self._process.poll() is not None or self._transactions >= _TRANSACTIONS_A_PROCESS:
            self.close()
            command = (*self._settings, "update-ref", "--no-deref", "--stdin")
            self._process, self._transactions = self._repository.spawn(*command, stderr=subprocess.PIPE), 0
        process = self._process
        assert process.stdin
        assert process.stdout
        self._transactions += 1
        with suppress(BrokenPipeError):
            process.stdin.write(os.fsencode(f"start\n{script}commit\n"))
            process.stdin.flush()
        if b"commit: ok\n" not in process.stdout:
            self._process = None
            reason = process.communicate()[1]
            raise failure(reason, process.returncode)

    def close(self) -> None:
        """End the process. A forked child may hold its input open, so it is told rather than waited for."""
        if self._process:
            self._process.terminate()
            self._process.communicate()
            self._process = None
