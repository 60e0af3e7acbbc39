"""Strategies that spoil valid input a little."""

from hypothesis import strategies as st

_TEXTS = st.text(max_size=6) | st.sampled_from(["", "0", "1e999", "\ud800", "batch", "a\n", "sk-" + "0" * 16])
_SCALARS = st.none() | st.booleans() | st.integers(-1, 3) | st.integers(-(2**70), 2**70) | st.floats() | _TEXTS
VALUES = _SCALARS | st.lists(_SCALARS, max_size=2) | st.dictionaries(_TEXTS, _SCALARS, max_size=2)


@st.composite
def damaged(draw, data, pieces=None):
    """`data` with a few stretches replaced, by any bytes or by some of `pieces`."""
    for _ in range(draw(st.integers(0, 3))):
        start = draw(st.integers(0, len(data)))
        put = draw(st.binary(max_size=3) | st.sampled_from(pieces or [b"0", b"1", b'"', b"\\", b"\n", b"\xff"]))
        data = data[:start] + put + data[start + draw(st.sampled_from([0, 1, len(put), 8, len(data)])) :]
    return data


@st.composite
def reshaped(draw, value):
    """A JSON value with one part replaced, added or left out."""
    if not (value and isinstance(value, dict | list)) or draw(st.integers(0, 5)) == 5:
        return draw(VALUES)
    copy = value.copy()
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    match draw(st.integers(0, 5)):
        case 4:
            del copy[key]
        case 5 if isinstance(value, dict):
            copy[draw(_TEXTS)] = draw(VALUES)
        case _:
            copy[key] = draw(reshaped(value[key]))
    return copy
