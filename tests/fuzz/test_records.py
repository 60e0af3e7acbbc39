"""Payloads, signatures, keys, ids, packs, renders, trees and events: a right reading or a clear refusal."""

import base64
import json
import re
from contextlib import suppress
from typing import get_args

import msgspec
import pytest
from cryptography.hazmat.primitives import serialization
from hypothesis import given
from hypothesis import strategies as st

from gitplus.capture import events
from gitplus.context.trees import parse_listing
from gitplus.errors import BadInput
from gitplus.ledger import keys
from gitplus.privacy.labels import label
from gitplus.records import ids, payload, sshsig
from gitplus.records.authority import fingerprint
from gitplus.records.context_pack import decode_pack, encode_pack, raw_path, spell_path
from gitplus.records.context_render import PLAIN_TEXT, Segment, decode_render, encode_render
from gitplus.records.document import QualifiedId, encode
from gitplus.records.trace import InvocationTelemetry
from tests.fuzz.variants import damaged, reshaped

OID = "sha1:" + "a" * 40
KEY = sshsig.SecretKey(bytes(range(32)))
SIGNED = sshsig.signature_file(b"payload", [KEY])
USAGE = {"source": "provider", "inputTokens": 5, "cacheReadInputTokens": 2}
EVENTS = [
    {"type": "invocation-telemetry", "usage": USAGE, "attempts": [{"index": 1, "status": "ok"}]},
    {"type": "tool-operation", "tool": {"name": "edit", "type": "function"}, "invocation": "abcd"},
    {"type": "workspace-transition", "beforeTree": OID, "afterTree": OID, "operation": {"record": OID, "index": 0}},
    {"type": "batch", "entries": [{"type": "tool-operation", "tool": {"name": "read"}, "result": {"exitCode": 1}}]},
    {"type": "trace-health", "source": "otel", "sampling": "none", "transformed": False, "dropped": 0},
]
ENVELOPE = {"version": 1, "repo": "r", "id": "i", "issuedAt": "2027-01-02T07:14:26.312Z", "parents": [OID]}
PACK = {
    "version": 1,
    "view": {"base": None, "tree": OID},
    "items": [
        {"kind": "blob", "path": '"\\377"', "blob": OID, "range": [0, 9]},
        {"kind": "gitlink", "path": "lib", "commit": OID},
    ],
    "omissions": [{"reason": "binary", "count": 2}],
}


def documents(*valid):
    texts = st.sampled_from(valid).flatmap(reshaped).map(lambda value: json.dumps(value).encode())
    return texts | st.sampled_from([encode(value) for value in valid]).flatmap(damaged)


def strings(value):
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in strings(item)]
    return [value] if isinstance(value, str) else []


def restamped(fact):
    return payload.decode(payload.Stamper({"repo": "r"}).stamp(fact, [])[0])[1]


@given(documents(*(ENVELOPE | event for event in EVENTS)))
def test_a_payload_reads_as_json_has_it_or_not_at_all(data):
    envelope, fact = payload.decode(data)
    if fact:
        plain = json.loads(data.decode(errors="replace"), strict=False)
        assert (envelope.type, envelope.repo, envelope.version) == (plain["type"], plain["repo"], 1)
        assert restamped(fact) == fact


@pytest.mark.parametrize("kind", get_args(payload.AnyFact), ids=lambda kind: kind.__name__)
def test_no_fact_has_a_field_of_the_envelope(kind):
    """Both are in one JSON object, where the later key would win."""
    taken = set(payload.Envelope.__struct_encode_fields__) - {"content"}
    assert taken.isdisjoint(kind.__struct_encode_fields__)


@given(documents(*EVENTS, EVENTS, [EVENTS[1]] * 2))
def test_an_event_is_refused_or_reads_back_with_plain_names_only(data):
    batch = msgspec.convert(EVENTS[3], payload.AnyFact)
    with suppress(BadInput):
        for fact in events.parse(data, lambda name: (OID, batch if name == OID else InvocationTelemetry())):
            assert restamped(fact) == fact
            assert all(label(text) for text in strings(json.loads(encode(fact))) if text)


@given(damaged(SIGNED), st.sampled_from([b"payload", b"another"]))
def test_a_damaged_signature_file_vouches_for_nothing_new(data, signed):
    assert sshsig.verified_signers(signed, data) in ([(), (KEY.fingerprint,)] if signed == b"payload" else [()])


BLOB = base64.b64decode("".join(json.loads(SIGNED)[0].splitlines()[1:-1]))


def verifies(blob):
    armored = f"-----BEGIN SSH SIGNATURE-----\n{base64.b64encode(blob).decode()}\n-----END SSH SIGNATURE-----\n"
    return sshsig.verified_signers(b"payload", json.dumps([armored]).encode()) == (KEY.fingerprint,)


@given(damaged(BLOB))
def test_no_byte_of_a_signature_can_change(blob):
    assert verifies(blob) == (blob == BLOB)


def test_a_signature_with_bytes_after_it_is_refused_as_openssh_refuses_it():
    (*start, signature), _ = sshsig.unwire(BLOB[10:], 5)
    assert verifies(BLOB[:10] + sshsig.wire(*start, signature))
    assert not verifies(BLOB[:10] + sshsig.wire(*start, signature + b"more"))


@given(damaged(KEY.public_blob))
def test_a_public_key_has_a_fingerprint_if_the_library_reads_it(blob):
    line, expected = f"ssh-ed25519 {base64.b64encode(blob).decode()}", None
    with suppress(ValueError):
        expected = serialization.load_ssh_public_key(line.encode()) and fingerprint(blob)
    assert sshsig.line_fingerprint(line) == expected


@given(data=st.data())
def test_a_key_file_gives_a_key_or_is_refused(tmp_path, data):
    secret, line = keys.generate()
    (path := tmp_path / "key").write_bytes(data.draw(damaged(secret) | damaged(line.encode())))
    with suppress(BadInput):
        assert sshsig.line_fingerprint(keys.public_line(path))


@given(damaged(OID.encode()).map(lambda data: data.decode(errors="replace")) | st.just(OID + "\n"))
def test_a_qualified_id_is_an_algorithm_and_its_digits(text):
    name, _, digits = text.partition(":")
    expected = len(digits) == {"sha1": 40, "sha256": 64}.get(name) and set(digits) <= set("0123456789abcdef")
    assert bool(ids.is_qualified(text)) == expected
    with suppress(msgspec.ValidationError):
        assert msgspec.convert(text, QualifiedId)
        assert expected


@given(st.lists(st.sampled_from([*"a.-/@{\\ ~^:?*[\0\x7f\né", ".lock", "\udc80"]), max_size=4).map("".join))
def test_a_name_that_is_allowed_is_one_that_git_allows(sandbox, name):
    if ids.is_session(name):
        sandbox.git("check-ref-format", ids.TRACE_REFS + name)
        assert ids.name_of(ids.TRACE_REFS + name) == name


@given(st.integers(0, 253_402_300_799_999), damaged(b"2027-01-02T07:14:26.312+01:00"))
def test_times_and_ids_round_trip(milliseconds, other):
    assert ids.milliseconds_of(ids.timestamp(milliseconds)) == milliseconds
    assert ids.id_time(ids.derived_id(milliseconds, other)) == milliseconds
    assert isinstance(ids.milliseconds_of(other.decode(errors="surrogateescape")), int | None)


@given(documents(PACK))
def test_a_pack_reads_alike_both_ways_and_round_trips(data):
    try:
        pack = decode_pack(data)
    except BadInput:
        with pytest.raises(BadInput):
            decode_pack(data, {})
        return
    assert decode_pack(encode_pack(pack)) == pack
    shared = decode_pack(data, {})
    assert (shared.view, shared.items, shared.omissions or None) == (pack.view, pack.items, pack.omissions or None)
    for path in (raw_path(item.path) for item in pack.items):
        assert raw_path(spell_path(path)) == path


@given(damaged(encode_render([Segment("user", PLAIN_TEXT, b"task"), Segment("a/é", "b", b"")])))
def test_a_render_has_one_spelling(data):
    with suppress(BadInput):
        assert encode_render(decode_render(data)) == data


@given(damaged(b"100644 a b\0" + bytes(20) + b"040000 c\0" + b"1" * 20))
def test_a_tree_is_read_up_to_its_first_fault(data):
    expected, rest = {}, data
    while found := re.match(rb"(?s)0*([1-9]\d*) ([^\0]*)\0(.{20})", rest):
        expected[found[2]], rest = (found[1], found[3].hex()), rest[found.end() :]
    assert parse_listing(data, 20) == expected


@pytest.mark.parametrize("unit", [b"0", b"1", b"1 ", b"[", b'{"a":'])
def test_a_long_run_is_no_hang(unit):
    data = unit * 200_000
    assert (parse_listing(data, 20), payload.decode(b'{"a":' + data)) == ({}, (None, None))
    assert sshsig.verified_signers(b"", data) == ()
    for parse in (decode_pack, decode_render, lambda text: events.parse(text, None)):
        with pytest.raises(BadInput):
            parse(b'{"a":' + data)
