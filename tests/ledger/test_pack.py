"""Git itself reads back whatever goes into a pack."""

import random
import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from gitplus.git.pack import BLOB, Pack, indexed_ids


def lookalikes(seed, size, count):
    """Blobs of nearly one size that differ in patches, as records do, with the bytes that templates dislike."""
    rng = random.Random(seed)
    base = bytes(rng.choices(b"%b\0\xff abc", k=size))
    for _ in range(count):
        blob = bytearray(base[: size - rng.randrange(2)])
        for _ in range(rng.randrange(3) if blob else 0):
            start = rng.choice([0, len(blob) - 1, rng.randrange(len(blob))])
            patch = rng.randbytes(min(rng.choice([1, 37, 127, 128, 200]), len(blob) - start))
            blob[start : start + len(patch)] = patch
        yield bytes(blob)


@settings(max_examples=40)
@given(seed=st.integers(), size=st.sampled_from([1, 127, 129, 300, 1400, 4096, 4097, 70_000]), count=st.integers(1, 80))
def test_git_indexes_a_pack_exactly_as_we_do(tmp_path_factory, seed, size, count):
    folder, stencils = tmp_path_factory.mktemp("pack"), {}
    blobs = list(lookalikes(seed, size, count))
    for name, share in (("first", blobs[::2]), ("second", blobs)):  # The second starts with what the first taught.
        pack = Pack("sha1", stencils)
        oids = {pack.add(BLOB, blob).hex() for blob in share}
        _, data, index = pack.finish()
        (folder / f"{name}.pack").write_bytes(data)
        subprocess.run(["git", "index-pack", f"{name}.pack"], cwd=folder, check=True, capture_output=True)
        assert (folder / f"{name}.idx").read_bytes() == index
        assert set(indexed_ids(index, "sha1").decode().split()) == oids


def test_lookalikes_are_stored_as_small_deltas():
    pack, noise = Pack("sha1", {}), random.Random(1).randbytes(1000)
    for number in range(100):
        pack.add(BLOB, noise[:500] + b"%08d" % number + noise[500:])
    assert len(pack.finish()[1]) < 5000
