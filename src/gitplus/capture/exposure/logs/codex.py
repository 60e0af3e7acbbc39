"""Codex's rollout trace: for each process, a folder with a log of events and compressed shards of their payloads."""

import struct
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from gitplus.capture.dialects.values import count
from gitplus.capture.exposure.exposer import Exposer, Sent
from gitplus.capture.exposure.formats import RESPONSES, Prompt
from gitplus.capture.exposure.logs.pending import Pending
from gitplus.capture.exposure.logs.taken import Taken
from gitplus.capture.shapes import Json, parsed, table, tables
from gitplus.errors import BadInput
from gitplus.privacy.labels import identifier, label
from gitplus.records.trace import Answered

if sys.version_info >= (3, 14):
    from compression.zstd import ZstdDecompressor, ZstdError
else:
    from backports.zstd import ZstdDecompressor, ZstdError

_SIZES = struct.Struct("<HQ")  # Of a payload's id, and of its JSON.
_ID = "raw_payload_id"
_MAX_POLLS = 50  # An event is written before its payload is flushed, but not by much.


class CodexLog:
    def __init__(self, exposer: Exposer) -> None:
        self._exposer = exposer
        self._pending = Pending(exposer, "codex")
        self._bundles: dict[Path, _Bundle] = {}

    def take(self, file: Taken) -> None:
        is_shard = file.path.suffix == ".zst"
        if not is_shard and file.path.name != "trace.jsonl":
            return file.close()
        bundle = self._bundles.setdefault(file.path.parents[is_shard], _Bundle(self._exposer, self._pending))
        return bundle.shards.append(_Shard(file)) if is_shard else bundle.logs.append(file)

    def read(self, patient: bool = True) -> None:
        for folder, bundle in list(self._bundles.items()):
            bundle.read(patient)
            if bundle.ended:
                self._bundles.pop(folder).close()

    def close(self) -> None:
        self.read(patient=False)
        for bundle in self._bundles.values():
            bundle.close()
        self._pending.close()


class _Shard:
    def __init__(self, file: Taken) -> None:
        self.file = file
        self._frame = ZstdDecompressor()
        self._plain = b""

    def payloads(self) -> Iterator[tuple[str, bytes]]:
        """Raises BadInput."""
        data = self.file.read()
        while data:
            try:
                self._plain += self._frame.decompress(data)
            except ZstdError:
                raise BadInput("Codex's log of requests is damaged") from None
            data = self._frame.unused_data
            if self._frame.eof:
                self._frame = ZstdDecompressor()
        at = 0
        while at + _SIZES.size <= len(self._plain):
            name, size = _SIZES.unpack_from(self._plain, at)
            start = at + _SIZES.size + name
            if start + size > len(self._plain):
                break
            yield self._plain[start - name : start].decode(errors="replace"), self._plain[start : start + size]
            at = start + size
        self._plain = self._plain[at:]


class _Bundle:
    """Payloads are forgotten once their event has been read, except the items that later prompts are made of."""

    def __init__(self, exposer: Exposer, pending: Pending) -> None:
        self.logs: list[Taken] = []
        self.shards: list[_Shard] = []
        self.ended = False
        self._exposer, self._pending = exposer, pending
        self._events: deque[Json] = deque()
        self._payloads: dict[str, bytes] = {}
        self._limits: dict[str, int | None] = {}
        self._polls = 0

    def read(self, patient: bool) -> None:
        for line in (line for log in self.logs for line in log.lines() if line.strip()):
            with self._losing():
                self._events.append(table(parsed(line)))
        for shard in self.shards:
            with self._losing():
                self._payloads.update(shard.payloads())
        while self._events:
            told = table(self._events[0].get("payload"))
            names = {key: str(value[_ID]) for key, value in told.items() if _ID in table(value)}
            self._polls += 1
            if patient and self._polls < _MAX_POLLS and not all(name in self._payloads for name in names.values()):
                return
            self._polls = 0
            bodies = {key: self._payloads.pop(name, b"") for key, name in names.items()}
            with self._losing():
                self._hear(told, bodies, count(self._events.popleft().get("wall_time_unix_ms")) or 0)

    def close(self) -> None:
        for file in (*self.logs, *(shard.file for shard in self.shards)):
            file.close()

    @contextmanager
    def _losing(self) -> Iterator[None]:
        """What cannot be read costs only itself."""
        try:
            yield
        except BadInput as error:
            self._exposer.lose(error)

    def _hear(self, told: Json, bodies: dict[str, bytes], milliseconds: int) -> None:
        call = str(told.get("inference_call_id"))
        match told.get("type"):
            case "protocol_event_observed" if told.get("event_type") == "turn_started":
                started = table(parsed(bodies.get("event_payload") or "{}"))
                # Codex reports its window less the share that it keeps for output.
                self._limits[str(started.get("turn_id"))] = count(started.get("model_context_window"))
            case "inference_started" if not bodies.get("request_payload"):
                raise BadInput("Codex logged a request in a form that this version cannot read")
            case "inference_started":
                sent = Sent(self._pending.capture, (milliseconds + 1) * 10**6, label(told.get("thread_id")))
                sent.input_limit = self._limits.get(str(told.get("codex_turn_id")))
                parts = tables(table(told.get("prepared_prompt_payload")).get("parts"))
                items = [self._payloads.get(str(part.get(_ID))) for part in parts]
                body = bodies["request_payload"]
                self._pending.asked(call, body, sent, partial(_prompt, body, items))
            case "inference_completed":
                usage = table(table(parsed(bodies.get("response_payload") or "{}")).get("token_usage"))
                named = identifier(told.get("response_id")), identifier(told.get("upstream_request_id"))
                counts = count(usage.get("input_tokens")), count(usage.get("output_tokens"))
                self._pending.answered(call, Answered(*named, *counts))
            case "recording_completed":
                self.ended = True


def _prompt(body: bytes, items: list[bytes | None]) -> Prompt:
    """Over a WebSocket only what is new is sent, but the log has the items of the whole prompt as well."""
    request = table(parsed(body))
    if request.get("previous_response_id") and items and all(items):
        request |= {"previous_response_id": None, "input": [parsed(item) for item in items if item]}
    return RESPONSES.prompt(request)
