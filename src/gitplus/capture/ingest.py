"""Records OTLP that was saved to files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from gitplus.audit.summing_up import sum_up_in_passing
from gitplus.capture import token_usage
from gitplus.capture.normalize import request_digest
from gitplus.capture.recorder import Recorder
from gitplus.errors import BadInput, StorageError
from gitplus.ledger.writer import Writer
from gitplus.otlp.files import read_requests
from gitplus.otlp.intake import GROUP_BYTES
from gitplus.otlp.request import Receipt, Request, Signal
from gitplus.otlp.signals import Group
from gitplus.records.trace import REPORTED


@dataclass
class Ingested:
    session: str | None
    requests: int = 0
    records: int = 0
    faults: int = 0


def ingest(
    writer: Writer,
    names: Sequence[str],
    say: Callable[[str], None],
    *,
    session: str | None = None,
    signal: Signal | None = None,
    stage: str | None = None,
    sampling: str = "unknown",
    reported: bool = False,
) -> Ingested:
    """Record the files into one session, going on past what is unreadable. Raises StorageError.

    The default session is named after the first request, so reading a file again, or after it grew, repeats nothing.
    `reported` says that an agent could have edited the files, as is always so of a workflow's.
    """
    result = Ingested(session)

    def route(request: Request, group: Group, _own: str | None) -> str:
        nonlocal reported
        reported |= group.origin.scope.startswith("gh-aw")
        result.session = result.session or f"ingest-{request_digest(request)[:12]}"
        return result.session

    def fault(where: str, message: object) -> None:
        result.faults += 1
        say(f"{where}: {message}")

    recorder = Recorder(writer, route, stage)

    def requests() -> Iterator[tuple[str, Request]]:
        for name in names:
            try:
                for where, request in read_requests(name, signal):
                    try:
                        yield where, token_usage.as_request(request)
                    except BadInput as error:
                        recorder.refused(error)
                        fault(where, error)
            except BadInput as error:
                recorder.refused(error)
                fault(name, error)

    for group in _groups(requests()):
        for (where, _), answer in zip(group, recorder.record([request for _, request in group]), strict=True):
            if isinstance(answer, StorageError):
                raise answer
            result.requests += isinstance(answer, Receipt)
            if not isinstance(answer, Receipt) or answer.rejected:
                fault(where, f"rejected {answer.reason}" if isinstance(answer, Receipt) else answer)
    result.records = writer.written.total()
    recorder.close(sampling, [REPORTED] if reported else [])
    sum_up_in_passing(writer, [result.session] if result.session and result.records else [])
    writer.upkeep.settle()
    return result


def _groups(requests: Iterator[tuple[str, Request]]) -> Iterator[list[tuple[str, Request]]]:
    group, size = [], 0
    for found in requests:
        group.append(found)
        size += len(found[1].body)
        if size >= GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group
