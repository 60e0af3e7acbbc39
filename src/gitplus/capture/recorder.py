"""Turns requests into durable records, and keeps count of what it could not."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from threading import RLock

from gitplus.capture import arguments, normalize, prompts
from gitplus.capture.lineage import Lineage
from gitplus.capture.normalize import Route
from gitplus.capture.novelty import Novelty
from gitplus.capture.selection import into_records
from gitplus.errors import BadInput, GitPlusError, StorageError
from gitplus.ledger.parcel import Parcel
from gitplus.ledger.writer import Writer
from gitplus.otlp.decode import decode
from gitplus.otlp.request import Receipt, Request
from gitplus.otlp.signals import Export, Log, Span
from gitplus.records import ids
from gitplus.records.document import Fact
from gitplus.records.trace import Sighting, TraceHealth

_MAX_UNWRITTEN = 10_000


class Recorder:
    """The sink of a receiver, of `ingest`, and of anything else that captures. It may be called from any thread.

    `stage` is where the telemetry is taken from, if that is known. `on_error` hears of each loss as it happens.
    `observers` hear of each session's new records, `listeners` of each decoded request, and `on_arguments` of a tool
    call's id and the texts that it was given. All must be quick. With `look_back`, only so many of the latest
    records that another writer added are searched for a fact that comes again.
    """

    def __init__(
        self,
        writer: Writer,
        route: Route,
        stage: str | None,
        on_error: Callable[[str], None] = lambda message: None,
        *,
        look_back: int | None = None,
    ) -> None:
        self.writer = writer
        self.rejected = 0
        self.refusals = 0
        self.last_error: str | None = None
        self._route = route
        self._stage = stage
        self._on_error = on_error
        self._unwritten: set[str] = set()
        self._lineage = Lineage()
        self._novelty = Novelty(writer.store, writer.signer.fingerprint, look_back)
        self.lock = RLock()
        self.observers: list[Callable[[list[tuple[str, Fact]]], None]] = []
        self.listeners: list[Callable[[Export], None]] = []
        self.on_arguments: Callable[[str, Sequence[str]], None] | None = None
        self._prompts = None
        if prompts.is_wanted(writer.store.checkout):
            try:
                self._prompts = prompts.Keeper(writer.store)
            except BadInput as error:
                self._note(str(error))

    @property
    def lost_requests(self) -> int:
        """Requests that were refused, or that could not be written and have not come again."""
        return self.refusals + len(self._unwritten)

    def record(self, requests: Sequence[Request]) -> list[Receipt | GitPlusError]:
        """Record the requests in one write. An unreadable one costs only itself."""
        with self.lock:
            if self._prompts:
                self._prompts.clear()
            facts: defaultdict[str, list[Fact]] = defaultdict(list)
            results = [self._read(request, facts) for request in requests]
            answered = [place for place, result in enumerate(results) if isinstance(result, Receipt)]
            try:
                self.add(facts)
            except StorageError as error:
                self._note(str(error))
                for place in answered:
                    if requests[place].signal != "metrics":
                        results[place] = error
                        if len(self._unwritten) < _MAX_UNWRITTEN:
                            self._unwritten.add(normalize.request_digest(requests[place]))
                return results
            if self._unwritten:
                self._unwritten -= {normalize.request_digest(requests[place]) for place in answered}
            for result in results:
                if isinstance(result, Receipt) and result.rejected:
                    self.rejected += result.rejected
                    self._note(f"Rejected {result.reason}")
            return results

    def add(
        self, facts: Mapping[str, Sequence[Fact]], parcel: Parcel | None = None
    ) -> dict[str, list[tuple[str, Fact]]]:
        """Write each session's facts that are new. Returns its records' hex ids and facts. Raises StorageError."""
        chosen: dict[str, tuple[str | None, list[Fact]]] = {}

        def select(ref: str, head: str | None, offered: Sequence[Fact]) -> list[Fact]:
            chosen[ref] = (head, into_records(self._novelty.fresh(ref, head, offered)))
            return self._prompts.attach(chosen[ref][1], parcel) if self._prompts and parcel else chosen[ref][1]

        def note(written: Mapping[str, list[str]]) -> None:
            for ref, oids in written.items():
                head, records = chosen[ref]
                added[ref.removeprefix(ids.TRACE_REFS)] = pairs = list(zip(oids, records, strict=True))
                self._novelty.note(ref, head, pairs)

        added: dict[str, list[tuple[str, Fact]]] = {}
        parcel = parcel or (self._prompts.parcel() if self._prompts else None)
        with self.lock:
            if work := {ids.TRACE_REFS + session: offered for session, offered in facts.items() if offered}:
                self.writer.append(work, select, note, parcel)
            for session, offered in facts.items():
                self._lineage.written(session, offered)
            for observer, records in product(self.observers, added.values()):
                observer(records)
        return added

    def refused(self, error: GitPlusError) -> None:
        """Count a request that was lost whole."""
        self.refusals += 1
        self._note(str(error))

    def close(self, sampling: str = "unknown", reasons: Sequence[str] = ()) -> None:
        """End each session with what is known of its health. `none` vouches that nothing was sampled upstream."""
        with self.lock:
            try:
                self.writer.close(self.health(sampling, reasons))
            finally:
                self._novelty.close()

    def health(self, sampling: str, reasons: Sequence[str] = ()) -> list[TraceHealth]:
        """The record to end a lane with, if there is anything to say."""
        causes = [*reasons, *["request-refused"] * bool(self.refusals), *["write-failed"] * bool(self._unwritten)]
        health = TraceHealth(
            stage=self._stage, source="otel", sampling=sampling, transformed=False, dropped=0, reasons=causes or None
        )
        return [health] if causes or sampling != "unknown" else []

    def _read(self, request: Request, facts: defaultdict[str, list[Fact]]) -> Receipt | GitPlusError:
        try:
            hear = self._hear if self._prompts or self.on_arguments else None
            harvests = normalize.normalize(request, export := decode(request), self._route, self._stage, hear)
        except BadInput as error:
            if request.signal != "metrics":
                self.refused(error)
            return error
        for listener in self.listeners:
            listener(export)
        for session, harvest in harvests.items():
            facts[session] += sorted(harvest.facts, key=_start)
            facts[session] += self._lineage.links(session, harvest.facts, harvest.bystanders)
            facts[session] += filter(None, [harvest.health(request, self._stage)])
        return normalize.receipt(harvests)

    def _hear(self, item: Span | Log, facts: Sequence[Sighting]) -> list[Sighting]:
        if self.on_arguments:
            for call, texts in arguments.quoted(item, facts):
                self.on_arguments(call, texts)
        return self._prompts.hear(item, facts) if self._prompts else []

    def _note(self, message: str) -> None:
        self.last_error = message
        self._on_error(message)


def _start(fact: Sighting) -> int:
    """Exporters send spans in the order that they ended. Within a request, they read better as they began."""
    return fact.timing.start_unix_nano or fact.timing.end_unix_nano or 0 if fact.timing else 0
