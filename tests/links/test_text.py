from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from gitplus.links import strokes
from gitplus.links.text import Text, pair
from tests.support.simulation import simulate

files = st.lists(st.sampled_from([b"a", b"b", b"else:", b"", b"  return total", b"}"]), max_size=30).map(b"\n".join)


@given(files, files)
def test_as_many_equal_lines_pair_as_can_and_each_once(before, after):
    old, new = Text(before), Text(after)
    pairs = pair(old, new)
    assert all(new.lines[place] == old.lines[was] for place, was in pairs.items())
    assert len(set(pairs.values())) == len(pairs) == (Counter(old.lines) & Counter(new.lines)).total()


@given(files.filter(bytes.strip), st.binary(min_size=1))
def test_strokes_survive_storage(data, path):
    text, stroke = Text(data), strokes.Stroke(strokes.ADDED, strokes.TOOL, 5, 7, "sha1:ab", path)
    stroke.marks = list(text.marks(set(range(len(text.lines)))).values())
    [read] = strokes.decode(strokes.encode([stroke]), "")
    assert all(getattr(read, name) == getattr(stroke, name) for name in stroke.__slots__)


@given(st.text("+- 0f1\ntool", max_size=60))
def test_any_bytes_can_be_read(text):
    assert all(stroke.marks for stroke in strokes.decode(b"git+lines/1 \n+ tool " + text.encode(), ""))


def test_the_simulation(tmp_path):
    """One short seed, in which a single line is over 1%. `python -m bench links` holds many to the real targets."""
    tally = simulate(tmp_path / "home", seed=1, rounds=2)
    assert min(tally["agents"], tally["person"]) > 20
    assert tally["right"] >= 0.95 * tally["agents"]
    assert tally["stolen"] + tally["base stolen"] <= 0.05 * tally["person"]
