"""Strategies that bend valid JSON documents and bytes out of shape."""

import copy
import json

import msgspec
from hypothesis import strategies as st

from gitplus.records.payload import Stamper, decode
from tests.support.mutation import mutated

ODD = [-1, 2**53, 2**64, 0.5, 1e999, "", "\0", "\ud83d", "9" * 5000, "[" * 5000, "\n", "0001-01-01T00:00:00"]
values = st.recursive(
    st.sampled_from([None, True, 0, 7, [], {}, *ODD]) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["", "type", "text"]), inner),
    max_leaves=3,
)


def _places(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from _places(node[key])


@st.composite
def bent(draw, document):
    """A few values are replaced, dropped, given a neighbour, or swapped for another part of the document."""
    document, rng = copy.deepcopy(document), draw(st.randoms(use_true_random=True))
    for value in draw(st.lists(values, min_size=1, max_size=6)):
        if places := list(_places(document)):
            (node, key), (other, its), way = rng.choice(places), rng.choice(places), rng.random()
            if way < 0.1:
                del node[key]
            elif way < 0.2 and isinstance(node, dict):
                node[rng.choice(["", str(its)])] = copy.deepcopy(value)
            else:
                node[key] = copy.deepcopy(other[its] if way < 0.3 else value)
    return document


def torn(data):
    return mutated(st.just(data), [b"\n", b'"', b"[" * 2000])


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def bent_lines(rows):
    return bent(rows).map(as_lines) | torn(as_lines(rows))


def assert_storable(*facts):
    """Each reads back from its payload as it was."""
    for fact in facts:
        payload, _ = Stamper({"repo": "r", "session": "s"}).stamp(fact, [])
        assert msgspec.to_builtins(decode(payload)[1]) == msgspec.to_builtins(fact)
