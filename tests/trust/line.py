"""A real `git daemon` on loopback, behind a line that can stall or break after so many bytes."""

import math
import os
import select
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        line = self.server
        command = ["git", "daemon", "--inetd", "--export-all", "--enable=receive-pack", "--log-destination=none"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with suppress(OSError), subprocess.Popen([*command, f"--base-path={line.root}"], **pipes) as daemon:
            left = {self.request: line.up, daemon.stdout: line.down}
            while all(left.values()):
                source = select.select(list(left), [], [])[0][0]
                if not (data := os.read(source.fileno(), min(2**16, left[source]))):
                    return
                if line.cut_at and line.cut_at in data:
                    break
                (daemon.stdin.write if source is self.request else self.request.sendall)(data)
                left[source] -= len(data)
            line.failures += 1
            while line.stalls and self.request.recv(2**16):
                pass


class Line(socketserver.ThreadingTCPServer):
    """Closing it waits until every client has hung up, so a process that `sync` left behind would show."""

    def mend(self):
        self.up = self.down = math.inf
        self.cut_at, self.stalls, self.failures = None, True, 0


@contextmanager
def line_to(server):
    with Line(("127.0.0.1", 0), Relay) as line:
        line.mend()
        line.root, line.place = server.home, f"127.0.0.1:{line.server_address[1]}/repo"
        threading.Thread(target=line.serve_forever, args=[0.01]).start()
        try:
            yield line
        finally:
            line.shutdown()
