"""What a job uploads: its own spans, any companion files, and a manifest (section 14)."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from gitplus.otlp.request import Signal
from gitplus.workflow.runtime import job, mirror, payload
from gitplus.workflow.runtime.delivery import Delivery
from gitplus.workflow.runtime.job import Job
from gitplus.workflow.runtime.payload import Payload
from gitplus.workflow.runtime.runner import Runner

MANIFEST_VERSION = 1


def new_folder(runner: Runner, state: Job) -> Path:
    """It holds nothing that an earlier step put there."""
    return job.folder_of(runner, state.context) / f"artifact-{state.context.child().span_id}"


def write(
    runner: Runner,
    state: Job,
    folder: Path,
    payloads: Sequence[Payload],
    deliveries: Mapping[int, Delivery],
    companions: Mapping[Signal, tuple[bytes, int]],
) -> None:
    """A companion is one line, with its number of points or records."""
    with runner.carrying_on(job.MIRROR_FAILURE, "The artifact was not written"):
        files = {mirror.NAME: b"".join(payload.encode(line) + b"\n" for line in payloads)}
        files |= {mirror.name_for(signal): line + b"\n" for signal, (line, _) in companions.items()}
        counts = {str(signal): count for signal, (_, count) in companions.items()}
        manifest = {
            "schemaVersion": MANIFEST_VERSION,
            "traceId": state.context.trace_id,
            "sampled": state.context.sampled,
            "redaction": "default",
            **({"captureContent": runner.capture} if runner.signals else {}),
            "signals": {"spans": sum(len(line.spans) for line in payloads), **counts},
            "files": {name: {"lines": data.count(b"\n"), "bytes": len(data)} for name, data in files.items()},
            "endpoints": [{"endpoint": place, "complete": sent.complete} for place, sent in deliveries.items()],
            "diagnostics": [
                {key: runner.redactor.text(value) if isinstance(value, str) else value for key, value in told.items()}
                for told in (*state.diagnostics, *runner.diagnostics)
            ],
        }
        for name, data in (*files.items(), ("manifest.json", json.dumps(manifest, indent=2).encode() + b"\n")):
            mirror.replace(folder / name, data)
        name = f"otel-{runner.job}-{state.context.span_id}"
        runner.hand_on("GITHUB_OUTPUT", {"artifact-name": name, "artifact-path": str(folder)})
