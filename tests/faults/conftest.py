import os
import shutil
import subprocess
from contextlib import suppress

import pytest

from tests.support.sandbox import Sandbox


class Disk:
    """A repository with one record. It is on a small file system of its own, if this user may mount one."""

    def __init__(self, sandbox, mounted):
        self.sandbox = sandbox
        self.mounted = mounted
        self.ballast = sandbox.repo / "ballast"
        self.prefix = ()

    def fill(self, leaving=0):
        """With no file system to fill, commands that start with `prefix` get a limit on the size of files."""
        if not self.mounted:
            # Python would keep the compiled modules that the limit cuts short.
            self.prefix = ("sh", "-c", 'ulimit -S -f 1; PYTHONDONTWRITEBYTECODE=1 exec "$@"', "sh")
            return
        with suppress(OSError), open(self.ballast, "ab", buffering=0) as file:
            while True:
                file.write(bytes(2**16))
        os.truncate(self.ballast, self.ballast.stat().st_size - leaving)

    def free(self):
        self.prefix = ()
        self.ballast.unlink(missing_ok=True)

    def make_read_only(self):
        if self.mounted:
            self.sandbox.run("mount", "-o", "remount,ro", self.sandbox.repo)
        elif os.geteuid():
            self.sandbox.run("chmod", "-R", "a-w", ".")
        else:
            pytest.skip("root writes anywhere, and may not mount here")

    def gitplus(self, *arguments, **options):
        return self.sandbox.run(*self.prefix, "git+", *arguments, **options)


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "home/repo"
    folder.mkdir(parents=True)
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]
    mounted = bool(shutil.which("mount")) and subprocess.run(mount, capture_output=True).returncode == 0
    try:
        sandbox = Sandbox.create(tmp_path / "home")
        sandbox.record({"type": "invocation-telemetry", "model": {"requested": "needle"}}, session="earlier")
        yield Disk(sandbox, mounted)
    finally:
        subprocess.run(["umount", "--lazy", folder] if mounted else ["chmod", "-R", "u+w", folder], check=True)
