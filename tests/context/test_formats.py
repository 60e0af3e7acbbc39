import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitplus.errors import BadInput, TooLarge
from gitplus.records.context_pack import ContextPack, Item, View, decode_pack, encode_pack, raw_path, spell_path
from gitplus.records.context_render import PLAIN_TEXT, Segment, decode_render, encode_render

OID = "sha1:" + "a" * 40
segments = st.lists(
    st.builds(Segment, st.sampled_from(["system", "tool", "acme/memory"]), st.just(PLAIN_TEXT), st.binary(max_size=40)),
    max_size=4,
)


def test_a_render_has_the_documented_bytes():
    assert encode_render([Segment("user", "a/b", b"hi")]) == (
        b"git+ContextRender\0v1\0" + b"\0\0\0\1" + b"\0\0\0\4user" + b"\0\0\0\3a/b" + b"\0\0\0\0\0\0\0\2hi"
    )


@given(segments, st.integers(1, 20))
def test_only_a_whole_render_decodes(parts, cut):
    data = encode_render(parts)
    assert decode_render(data) == parts
    for damaged in (data[:-cut], data + b"\0" * cut):
        with pytest.raises(BadInput):
            decode_render(damaged)


@pytest.mark.parametrize(
    "parts",
    [
        [Segment("assistant", PLAIN_TEXT, b"")],
        [Segment("a/" + "b" * 127, PLAIN_TEXT, b"")],
        [Segment("user", "", b"")],
        [Segment("user", "x" * 257, b"")],
        [Segment("user", PLAIN_TEXT, b"")] * 1025,
        [Segment("user", PLAIN_TEXT, bytes(2**24 + 1))],
        [Segment("user", PLAIN_TEXT, bytes(2**24))] * 4,
    ],
)
def test_a_render_past_a_limit_is_refused(parts):
    with pytest.raises(BadInput):
        encode_render(parts)


@given(st.binary(min_size=1) | st.text('"\\0123é\n', min_size=1).map(str.encode))
def test_any_file_name_survives_a_pack(name):
    pack = ContextPack(version=1, view=View(tree=OID), items=[Item("blob", spell_path(name), OID)])
    data = encode_pack(pack)
    assert data.decode() == json.dumps(json.loads(data), indent=2, ensure_ascii=False) + "\n"
    assert raw_path(decode_pack(data).items[0].path) == name


@pytest.mark.parametrize(
    "item",
    [
        {"kind": "blob"},
        {"kind": "blob", "blob": OID, "commit": OID},
        {"kind": "blob", "blob": OID, "range": [3, 3]},
        {"kind": "blob", "blob": "a" * 40},
        {"kind": "gitlink", "commit": OID, "range": [0, 1]},
        {"kind": "gitlink", "blob": OID},
        {"kind": "tree", "blob": OID},
    ],
)
def test_an_invalid_item_is_refused(item):
    with pytest.raises(BadInput, match="invalid"):
        decode_pack(json.dumps({"version": 1, "view": {"tree": OID}, "items": [{"path": "a", **item}]}).encode())


@pytest.mark.parametrize("items", [[Item("blob", "a", OID)] * 4097, [Item("blob", "a" * 2**20, OID)]])
def test_a_pack_past_a_limit_is_refused(items):
    with pytest.raises(TooLarge):
        encode_pack(ContextPack(version=1, view=View(tree=OID), items=items))
