"""Writes request logs as Claude Code and Codex do. `make test-agents` checks the real ones."""

import json
import os
import struct
import sys
from pathlib import Path

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def claude(name, text, answer=None):
    folder = Path(os.environ["OTEL_LOG_RAW_API_BODIES"].removeprefix("file:"))
    folder.mkdir(parents=True, exist_ok=True)
    request = {"messages": [{"role": "user", "content": text}], "metadata": {"user_id": '{"session_id": "c"}'}}
    (folder / f"{name}.request.json").write_text(json.dumps(request))
    if answer:
        with open(folder / "index.jsonl", "a") as index:
            print(json.dumps({"request_file": f"{name}.request.json", "message_id": answer}), file=index)


class Codex:
    """One compressed frame stays open, and is flushed after the event that names a payload has been written."""

    def __init__(self):
        folder = Path(os.environ["CODEX_ROLLOUT_TRACE_ROOT"], "trace-1")
        (folder / "payloads").mkdir(parents=True)
        self._log = open(folder / "trace.jsonl", "a", buffering=1)  # noqa: SIM115
        self._shard = open(folder / "payloads/000001.zst", "ab", buffering=0)  # noqa: SIM115
        self._frame, self._unflushed, self._count = zstd.ZstdCompressor(), b"", 0

    def payload(self, value):
        self._count += 1
        name, body = f"raw_payload:{self._count}", json.dumps(value).encode()
        self._unflushed += struct.pack("<HQ", len(name), len(body)) + name.encode() + body
        return {"raw_payload_id": name}

    def event(self, kind, milliseconds, **told):
        print(json.dumps({"wall_time_unix_ms": milliseconds, "payload": {"type": kind, **told}}), file=self._log)
        self._shard.write(self._frame.compress(self._unflushed, zstd.ZstdCompressor.FLUSH_BLOCK))
        self._unflushed = b""
