"""Damages valid input, for the fuzz tests."""

from hypothesis import strategies as st


@st.composite
def mutated(draw, valid, pieces=()):
    """Bytes from the strategy `valid`, with a few runs cut out or replaced by noise or one of `pieces`."""
    data = draw(valid)
    for _ in range(draw(st.integers(1, 3))):
        start, cut = draw(st.integers(0, len(data))), draw(st.sampled_from([0, 1, 1, 2, 8, len(data)]))
        data = data[:start] + draw(st.binary(max_size=3) | st.sampled_from([b"", *pieces])) + data[start + cut :]
    return data
