"""Turns model requests into exposures, on a thread of its own: no call and no agent ever waits for one."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from queue import SimpleQueue
from threading import Thread
from typing import Any

import msgspec

from gitplus.capture.dialects.values import count
from gitplus.capture.exposure import packing
from gitplus.capture.exposure.formats import Prompt
from gitplus.capture.exposure.library import WorkTree
from gitplus.capture.exposure.matcher import Matcher
from gitplus.capture.exposure.threads import Threads, Turn
from gitplus.capture.recorder import Recorder
from gitplus.context.exposing import expose
from gitplus.context.views import OpenView
from gitplus.errors import StorageError, reason
from gitplus.ledger.parcel import Parcel
from gitplus.privacy.labels import label
from gitplus.records import ids, trace
from gitplus.records.context_render import encode_render, render_digest
from gitplus.records.document import Fact
from gitplus.words import some

_MAX_WAITING_BYTES = 256 * 2**20
_LOSSES = {"exposure-lost": "exposure", "call-lost": "tapped call"}


@dataclass(eq=False)
class Sent:
    """One model request, from its sighting on. `moment` is when it was made, in nanoseconds since 1970."""

    capture: trace.Capture
    moment: int
    conversation: str | None = None
    input_limit: int | None = None
    model: str | None = None
    record: str | None = None
    previous: "Sent | None" = None
    summarized: bool = False
    turn: "Turn[Sent] | None" = None
    packed: tuple[OpenView, packing.Packed, str] | None = None
    told: dict[str, Any] = field(default_factory=dict)


class Exposer:
    """Jobs run in the order given, and none raises. `began` is when the run did."""

    def __init__(self, recorder: Recorder, session: str, began: int) -> None:
        self._recorder, self._session, self._began = recorder, session, began
        self._store = recorder.writer.store
        self._library: WorkTree | None = None
        self._matcher: Matcher | None = None
        self._threads: Threads[Sent] = Threads()
        self._lost: Counter[str] = Counter()
        self._why: dict[str, str] = {}
        self._offered = self._taken = 0
        self._deadline = float("inf")
        self._jobs: SimpleQueue[tuple[Callable[[], object], str, int] | None] = SimpleQueue()
        self._thread = Thread(target=self._work, name="exposures", daemon=True)
        self._thread.start()

    def examine(self, sent: Sent, size: int, read: Callable[[], Prompt]) -> None:
        """Soon find what a request of `size` bytes holds."""
        self.later(lambda: self.examine_now(sent, read), size=size)

    def write(self, sent: Sent, answer: trace.Answered | None = None) -> None:
        """Soon record the exposure of a request that was examined."""
        self.later(lambda: self.write_now(sent, answer))

    def later(self, job: Callable[[], object], loss: str = "exposure-lost", size: int = 0) -> None:
        """Queue a job that holds `size` bytes. While too many are waiting, exposures are skipped to catch up."""
        self._offered += size
        self._jobs.put((job, loss, size))

    def attempt(self, job: Callable[[], object], loss: str = "exposure-lost") -> None:
        try:
            job()
        except Exception as error:
            self.lose(error, loss)

    def add(self, fact: Fact, parcel: Parcel | None = None) -> str | None:
        """Record a fact now, from within a job. Returns its qualified id, unless the session had it already."""
        written = self._recorder.add({self._session: [fact]}, parcel).get(self._session)
        return ids.qualify(written[0][0]) if written else None

    def lose(self, error: Exception, loss: str = "exposure-lost") -> None:
        self._lost[loss] += 1
        self._why[loss] = reason(error)

    def finish(self, patience: float) -> dict[str, str]:
        """Do what is left. Exposures get `patience` seconds. Returns a health reason and a sentence for each loss."""
        self._deadline = time.monotonic() + patience
        if self._library:
            self._library.deadline = self._deadline - patience / 2
        self._jobs.put(None)
        self._thread.join(3 * patience)
        if self._thread.is_alive():
            self.lose(StorageError("Git did not answer in time"))
        return {
            loss: f"{some(n, _LOSSES[loss])} not recorded: {self._why[loss]}" for loss, n in dict(self._lost).items()
        }

    def examine_now(self, sent: Sent, read: Callable[[], Prompt]) -> None:
        """From within a job. A bare repository has no files that an agent could have read."""
        prompt = read()
        if hear := self._recorder.on_arguments:
            for call, texts in prompt.arguments.items():
                hear(call, texts)
        sent.model = label(prompt.model)
        sent.turn, sent.previous, dropped, sent.summarized = self._threads.follow(sent, prompt, sent.conversation)
        sent.told = {
            "dropped_pieces": dropped or None,
            "unseen": sorted(prompt.unseen) or None,
            "reserved_output_tokens": prompt.reserved_output,
        }
        if self._store.checkout.work_tree is None:
            return
        self._check_time()
        library = self._library = self._library or WorkTree(self._store.checkout, self._session, self._began)
        self._matcher = self._matcher or Matcher(library)
        opened = library.view_at(sent.moment)
        packed = packing.pack(self._matcher.find(prompt.pieces), library.home_of, library.version)
        sent.packed = opened, packed._replace(render=[]), render_digest(encode_render(packed.render))

    def write_now(self, sent: Sent, answer: trace.Answered | None = None) -> None:
        """From within a job."""
        if sent.packed is None:
            return
        self._check_time()
        (opened, (items, omissions, _), digest), previous = sent.packed, sent.previous
        while previous and not previous.record:
            previous = previous.previous
        staged = expose(self._store, self._session, opened, items, omissions, render=digest, selector=packing.SELECTOR)
        fact = msgspec.structs.replace(
            staged.fact,
            capture=sent.capture,
            conversation=trace.Conversation(sent.conversation) if sent.conversation else None,
            timing=trace.Timing(sent.moment),
            previous=previous and previous.record,
            answer=answer,
            context=self._limit(sent),
            **sent.told,
        )
        sent.record = self.add(fact, staged.parcel)
        sent.packed = sent.previous = None

    def _work(self) -> None:
        while job := self._jobs.get():
            self.attempt(*job[:2])
            self._taken += job[2]
        if self._library:
            self._library.close()

    def _limit(self, sent: Sent) -> trace.Context | None:
        """The input limit that the agent works to, else the one that the user has set for the model."""
        settings = {name.lower(): values[-1] for name, values in self._store.checkout.config.items()}
        configured = count(settings.get(f"gitplus.limit.{sent.model}.input".lower()))
        if not (limit := sent.input_limit or configured):
            return None
        source: trace.LimitSource = "runtime" if sent.input_limit else "other"
        return trace.Context(effective_input_limit_tokens=limit, effective_input_limit_source=source)

    def _check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise StorageError("The run ended before they were read")
        if self._offered - self._taken > _MAX_WAITING_BYTES:
            raise StorageError("Requests came faster than they could be read")
