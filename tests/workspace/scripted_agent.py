"""A child of `git+ run` that does what its arguments say: Python statements, with the helpers below in scope."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from tests.support import hooks, otlp


def send(*spans):
    token = os.environ["OTEL_EXPORTER_OTLP_HEADERS"].rpartition(" ")[2]
    otlp.post(os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"], otlp.as_protobuf(otlp.traces(*spans)), token=token)


def tool(name, call, *written, parent=None):
    """Write the files, and return the span that tells of it."""
    time.sleep(0.05)
    start = time.time_ns()
    for path in written:
        Path(path).write_text(call)
    times = {"startTimeUnixNano": str(start), "endTimeUnixNano": str(time.time_ns())}
    return otlp.tool(name, {"gen_ai.tool.call.id": call}, parent=parent, **times)


def hook(agent, name, **fields):
    payload = json.dumps({"session_id": "c", "transcript_path": "c.jsonl"} | fields)
    subprocess.run(["git+", "hook", agent, name], input=payload, text=True, check=True)


def await_transitions(count):
    show = ["git+", "session", "show", "--audit", "--json"]
    hooks.until(lambda: subprocess.run(show, capture_output=True).stdout.count(b"workspace-transition") >= count)


exec("\n".join(sys.argv[1:]))
