from threading import Event

import pytest

from gitplus.errors import StorageError
from gitplus.otlp.intake import Intake, Overloaded
from gitplus.otlp.limits import WAITING_BYTES
from gitplus.otlp.request import Receipt, Request


class HeldSink:
    """Stands still in its first write until it is released."""

    def __init__(self):
        self.writes, self.refusals, self.writing, self.released = [], [], Event(), Event()

    def record(self, requests):
        self.writes.append([request.body[:1] for request in requests])
        self.writing.set()
        self.released.wait(60)
        if requests[0].body == b"!":
            raise ZeroDivisionError
        return [Receipt()] * len(requests)

    def refused(self, error):
        self.refusals.append(error)


def request(body):
    return Request("traces", "protobuf", body)


@pytest.fixture
def held():
    sink = HeldSink()
    intake = Intake(sink, "token")
    yield sink, intake
    sink.released.set()
    intake.close()


def test_requests_that_wait_together_share_one_write(held):
    sink, intake = held
    answers = [intake.submit(request(b"a"))]
    sink.writing.wait(60)
    answers += [intake.submit(request(body)) for body in (b"b", b"c", b"d")]
    assert not any(answer.done() for answer in answers)
    sink.released.set()
    assert [answer.result(60) for answer in answers] == [Receipt()] * 4
    assert sink.writes == [[b"a"], [b"b", b"c", b"d"]]


def test_overload_is_refused_as_retryable_and_passes(held):
    sink, intake = held
    intake.submit(request(b"a"))
    sink.writing.wait(60)
    waiting = intake.submit(request(bytes(WAITING_BYTES)))
    with pytest.raises(Overloaded):
        intake.submit(request(b"b"))
    assert len(sink.refusals) == 1
    sink.released.set()
    waiting.result(60)
    assert intake.submit(request(b"b")).result(60) == Receipt()


def test_a_fault_in_the_sink_is_answered_counted_and_survived(held):
    sink, intake = held
    sink.released.set()
    assert isinstance(intake.submit(request(b"!")).exception(60), StorageError)
    assert intake.submit(request(b"a")).result(60) == Receipt()
    assert len(sink.refusals) == 1
