"""Strategies that damage valid input a little."""

import copy

from hypothesis import settings
from hypothesis import strategies as st

FEWER = settings(max_examples=settings().max_examples // 3)
"""For a test whose every example runs a job or a server."""
SCALARS = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=8)
    | st.sampled_from([-1, 2**63, 10**30, "", "7", "²", "\ud800", "a\0b", "a\nb", "${{", "0001-01-01T00:00:00+23:00"])
)
JSON = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=4,
)


@st.composite
def reshaped(draw, valid, values=JSON):
    """`valid` with one to three of its values replaced or removed."""
    holder = [copy.deepcopy(valid)]
    for _ in range(draw(st.integers(1, 3))):
        places = list(_places(holder))
        inside, key = places[draw(st.integers(0, len(places) - 1))]
        if inside is not holder and draw(st.integers(0, 4)) == 4:
            del inside[key]
        else:
            inside[key] = draw(values)
    return holder[0]


@st.composite
def mistyped(draw, valid, pieces):
    """The text or bytes `valid`, with one to three stretches replaced by one of `pieces`."""
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(valid)))
        valid = valid[:start] + draw(st.sampled_from(pieces)) + valid[start + draw(st.sampled_from([0, 0, 1, 3, 20])) :]
    return valid


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield from _places(value[key])
        yield value, key
