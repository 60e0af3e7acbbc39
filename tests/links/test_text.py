import random
from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitplus.links import strokes
from gitplus.links.text import Text, pair
from tests.support import simulation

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


@pytest.fixture
def library(tmp_path, monkeypatch):
    """Made-up code in place of the standard library's, so that the simulation goes alike under every Python."""
    rng, common = random.Random(1), ["", "", "    else:", "        return None", "    try:", "        raise", "    )"]

    def line():
        name, value = (rng.choice(["count", "item", "path", "size"]) + str(rng.randrange(400)) for _ in range(2))
        return rng.choice([rng.choice(common), f"    if {name}:", f"    {name} = self.convert({value}, strict=True)"])

    for number in range(100):  # With few, the person retypes what an agent wrote.
        (tmp_path / f"module{number}.py").write_text("".join(f"{line()}\n" for _ in range(600)))
    monkeypatch.setattr(simulation, "sysconfig", SimpleNamespace(get_path=lambda name: tmp_path))


@pytest.mark.parametrize(("quoted", "right"), [(True, 0.98), (False, 0.95)])
def test_the_simulation(tmp_path, library, quoted, right):
    """One short seed, in which one line of the person's is over the target. `python -m bench links` has many."""
    tally = simulation.simulate(tmp_path / "home", seed=1, rounds=2, quoted=quoted)
    assert min(tally["agents"], tally["person"]) > 40
    assert tally["right"] >= right * tally["agents"]
    assert (tally["wrong"], tally["stolen"]) == (0, 0)
    assert tally["base stolen"] <= 0.005 * tally["base"]
