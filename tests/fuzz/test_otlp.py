"""OTLP's decoders, with the protobuf library as the reference, and all that lies between a request and its records."""

import asyncio
import codecs
import gzip
import io
import json
import socket
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitplus.capture import normalize, routing
from gitplus.capture.selection import into_records
from gitplus.errors import BadInput
from gitplus.otlp import bodies
from gitplus.otlp.decode import decode
from gitplus.otlp.json_lines import json_documents
from gitplus.otlp.recode import recode, to_message
from gitplus.otlp.request import Request
from gitplus.otlp.signals import Span
from gitplus.otlp.switch import Switchboard
from gitplus.records import payload
from tests.support import otlp
from tests.support.mutation import mutated

few = settings(max_examples=max(settings.default.max_examples // 3, 30))
texts = st.text(max_size=6)
JSON_PIECES = [b"null", b"[]", b"{}", b'"', b"\\ud83d", b"\\", b"1e999", b"-1", b"\xff", b"9" * 30, "²".encode()]


def number(low, high):
    return st.integers(low, high).flatmap(lambda whole: st.sampled_from([whole, str(whole)]))


def some(**fields):
    """Any of the fields, each of which may be null."""
    return st.fixed_dictionaries({}, optional={name: value | st.none() for name, value in fields.items()})


def one(name, value):
    return st.fixed_dictionaries({name: value})


def hex_id(size):
    return st.binary(min_size=size, max_size=size).flatmap(lambda raw: st.sampled_from([raw.hex(), raw.hex().upper()]))


scalars = st.one_of(
    one("stringValue", texts),
    one("intValue", number(-(2**63), 2**63 - 1)),
    one("doubleValue", st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from(["Infinity", "1.5", 2])),
    one("boolValue", st.booleans()),
    st.sampled_from([{}, {"bytesValue": "AA=="}, {"kvlistValue": {}}, {"arrayValue": {}}]),
)
values = scalars | one("arrayValue", some(values=st.lists(scalars, max_size=3)))
attributes = st.lists(some(key=texts, value=values), max_size=3)
times, counts = number(0, 2**64 - 1), number(0, 2**32 - 1)
spans = st.builds(
    dict.__or__,
    st.fixed_dictionaries({"traceId": hex_id(16) | hex_id(3), "spanId": hex_id(8)}),
    some(
        parentSpanId=hex_id(8) | st.just(""),
        name=texts,
        kind=number(0, 9) | st.sampled_from(["SPAN_KIND_CLIENT", "SPAN_KIND_SERVER"]),
        startTimeUnixNano=times,
        endTimeUnixNano=times,
        status=some(code=st.sampled_from([0, 1, 2, "STATUS_CODE_OK", "STATUS_CODE_ERROR"]), message=texts),
        flags=counts,
        traceState=texts,
        droppedAttributesCount=counts,
        attributes=attributes,
        events=st.lists(some(name=texts, timeUnixNano=times, attributes=attributes), max_size=2),
        unheardOf=texts,
    ),
)
logs = some(
    traceId=hex_id(16),
    spanId=hex_id(8),
    eventName=texts,
    timeUnixNano=times,
    observedTimeUnixNano=times,
    attributes=attributes,
    body=values,
)


def requests_of(signal, kind, field, items):
    scoped = st.builds(
        dict.__or__,
        some(scope=some(name=texts, version=texts), schemaUrl=texts),
        one(field, st.lists(items, max_size=3)),
    )
    source = st.builds(
        dict.__or__,
        some(resource=some(attributes=attributes)),
        one(f"scope{kind}", st.lists(scoped, min_size=1, max_size=2)),
    )
    documents = one(f"resource{kind}", st.lists(source, min_size=1, max_size=2))
    return documents.map(lambda document: Request(signal, "json", otlp.as_json(document)))


requests = requests_of("traces", "Spans", "spans", spans) | requests_of("logs", "Logs", "logRecords", logs)


@cache
def recorded():
    paths = sorted(Path(__file__).parents[1].glob("fixtures/*/[0-9][0-9][0-9].*"))
    named = ((path.name.split("."), path.read_bytes()) for path in paths if "metrics" not in path.name)
    return [Request(signal, "json" if kind == "json" else "protobuf", body) for (_, signal, kind), body in named]


real = st.deferred(lambda: st.integers(0, len(recorded()) - 1)).map(lambda place: recorded()[place])


def assert_recordable(request, export):
    """Each fact that comes of it reads back from its payload as it was."""
    for harvest in normalize.normalize(request, export, routing.by_signal, None).values():
        for fact in into_records([*harvest.facts, *harvest.bystanders, *filter(None, [harvest.health(request, None)])]):
            stamped, _ = payload.Stamper({"repo": "r"}).stamp(fact, [])
            assert payload.decode(stamped)[1] == fact


@few
@given(requests)
def test_json_decodes_as_the_protobuf_library_reads_it(request):
    ours, reference = decode(request), decode(recode(request, "protobuf"))
    assert (ours.groups, ours.broken) == (reference.groups, reference.broken)


@few
@given(requests)
def test_protobuf_decodes_to_what_the_library_holds(request):
    def plain(boxed, nested=False):
        kind = boxed.WhichOneof("value")
        if kind == "array_value" and not nested:
            return [value for item in boxed.array_value.values if (value := plain(item, True)) is not None]
        return getattr(boxed, kind) if kind in ("string_value", "int_value", "double_value", "bool_value") else None

    message, traces = to_message(request), request.signal == "traces"
    scopes = [s for r in message.ListFields()[0][1] for s in (r.scope_spans if traces else r.scope_logs)]
    held = [item for scoped in scopes for item in (scoped.spans if traces else scoped.log_records)]
    valid = [
        item for item in held if not traces or (len(item.trace_id) == 16 and any(item.trace_id) and any(item.span_id))
    ]
    export = decode(recode(request, "protobuf"))
    assert export.broken.total() == len(held) - len(valid)
    for ours, item in zip((item for group in export.groups for item in group.items), valid, strict=True):
        told = {pair.key: value for pair in item.attributes if (value := plain(pair.value)) is not None}
        assert repr(ours.attributes) == repr(told)
        if isinstance(ours, Span):
            assert (ours.span_id, ours.start, ours.end) == (
                item.span_id.hex(),
                item.start_time_unix_nano,
                item.end_time_unix_nano,
            )


@given(real, st.data())
def test_a_damaged_request_is_recorded_or_refused(request, data):
    body = data.draw(mutated(st.just(request.body), JSON_PIECES) | st.binary(max_size=20))
    damaged = Request(request.signal, request.encoding, body)
    with suppress(BadInput):
        to_message(damaged)
    try:
        export = decode(damaged)
    except BadInput:
        if request.encoding == "protobuf":
            with pytest.raises(BadInput):
                to_message(damaged)
    else:
        assert_recordable(damaged, export)


def test_half_a_character_reads_alike_when_recorded_and_when_forwarded():
    request = Request("traces", "json", otlp.as_json(otlp.traces(otlp.span("cut \ud83d"))))
    for read in (request, recode(request, "protobuf")):
        assert decode(read).groups[0].items[0].name == "cut ?"


odd_scalars = st.one_of(
    st.integers(-(2**63), 2**63 - 1),
    st.floats(),
    st.booleans(),
    texts,
    st.sampled_from([2**53 - 1, 2**53, 2**32 - 1, "9" * 19, "²", "{}", "[1]", '{"usage": 1e999}', "true", "x" * 300]),
)


@given(real, st.lists(odd_scalars | st.lists(odd_scalars, max_size=2), min_size=1, max_size=4), st.integers(1, 7))
def test_any_value_in_a_real_agents_attribute_is_recorded_or_rejected(request, odd, stride):
    export = decode(request)
    for item in (item for group in export.groups for item in group.items):
        names = [name for name in item.attributes if not name.endswith(("operation.name", "event.name"))]
        item.attributes.update((name, odd[place % len(odd)]) for place, name in enumerate(names[stride - 1 :: stride]))
    assert_recordable(request, export)


documents = st.lists(st.dictionaries(texts, st.lists(st.integers() | texts, max_size=2), max_size=2), min_size=1)


@few
@given(documents, st.sampled_from([b"", codecs.BOM_UTF8]), st.sampled_from(["\n", "\r\n", "\n \n"]), st.booleans())
def test_json_lines_and_indented_json_are_split_into_their_documents(given_documents, mark, ending, indented):
    wanted = [given_documents] if indented else given_documents
    text = "\n".join(json.dumps(document, indent=2 if indented else None) for document in wanted)
    found = json_documents(io.BytesIO(mark + text.replace("\n", ending).encode()))
    assert [json.loads(document) for _, document in found] == wanted


@given(mutated(st.just(b'{"a": [1,\n2]}\n{"b": "c"}\n\n{}\n'), [*JSON_PIECES, b"\n", b"[" * 5000]))
def test_splitting_damaged_lines_drops_nothing_but_space(data):
    def solid(text):
        return b"".join(text.replace(codecs.BOM_UTF8, b"").split())

    if solid(data):
        assert solid(b"".join(document for _, document in json_documents(io.BytesIO(data)))) == solid(data)
    else:
        with pytest.raises(BadInput):
            list(json_documents(io.BytesIO(data)))


@given(mutated(st.just(gzip.compress(b"some text " * 9, mtime=0) + gzip.compress(b"and more", mtime=0))))
def test_damaged_gzip_gives_what_the_standard_library_gives_or_is_refused(data):
    with suppress(BadInput):
        assert bodies.gunzip(data) == gzip.decompress(data)


class Echo(asyncio.Protocol):
    """Answers with its name and all that it got, once that ends in a full stop."""

    def __init__(self, name):
        self.heard = name

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.heard += data
        if data.endswith(b"."):
            self.transport.write(self.heard)


@few
@given(mutated(st.sampled_from([b"PRI * HTTP/2.0", b"POST /"])), st.lists(st.integers(0, 6), max_size=4))
def test_the_switch_passes_every_byte_to_the_right_side_however_they_arrive(opening, cuts):
    sent = opening.replace(b".", b",") + b"."

    async def exchange():
        grpc_side = await asyncio.get_running_loop().create_server(lambda: Echo(b"grpc:"), "127.0.0.1", 0)

        async def grpc_port():
            return grpc_side.sockets[0].getsockname()[1]

        with socket.create_server(("127.0.0.1", 0)) as listener:
            serving = asyncio.create_task(Switchboard(lambda: Echo(b"http:"), grpc_port, None).serve(listener))
            reader, writer = await asyncio.open_connection(*listener.getsockname())
            for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
                writer.write(sent[start:end])
                await asyncio.sleep(0.001)
            heard = await asyncio.wait_for(reader.readuntil(b"."), 60)
            writer.close()
            await asyncio.sleep(0.001)
            serving.cancel()
            grpc_side.close()
            await asyncio.wait([serving])
            return heard

    assert asyncio.run(exchange()) == (b"grpc:" if sent.startswith(b"PRI ") else b"http:") + sent
