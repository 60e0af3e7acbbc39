"""A real MLflow tracking server on SQLite, to compare ingest with."""

import os
import signal
import socket
import subprocess
import time
import urllib.request
from contextlib import closing, contextmanager
from sqlite3 import connect

_START_SECONDS = 180


class Mlflow:
    def __init__(self, url, database, version, ready_seconds):
        self.url = url
        self.database = database
        self.version = version
        self.ready_seconds = ready_seconds
        self.headers = {"x-mlflow-experiment-id": "0"}

    def stored_spans(self):
        with closing(connect(self.database)) as database:
            return database.execute("SELECT count(*) FROM spans").fetchone()[0]


@contextmanager
def mlflow(program, sandbox):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, database = f"http://127.0.0.1:{port}", sandbox.home / "mlflow.db"
    # Without the first of these it waits on a remote price list, and looks three times slower than it is.
    env = {
        "MLFLOW_MODEL_CATALOG_URI": "",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    options = ["--backend-store-uri", f"sqlite:///{database}", "--host", "127.0.0.1", "--port", port, "--workers", 1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    start = time.perf_counter()
    process = sandbox.start(program.absolute(), "server", *options, env=env, start_new_session=True, **quiet)
    try:
        while (version := _version(url)) is None:
            if process.poll() is not None or time.perf_counter() - start > _START_SECONDS:
                raise RuntimeError("MLflow did not start")
            time.sleep(0.1)
        yield Mlflow(url, database, version, time.perf_counter() - start)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _version(url):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/version", timeout=5) as reply:
            return reply.read().decode().strip()
    except OSError:
        return None
