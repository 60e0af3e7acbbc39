"""Whatever the web API is asked, it answers or says what is wrong, and it answers nobody who lacks the token."""

import json
import os
from urllib.parse import quote, urlencode

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gitplus.web import views  # noqa: F401
from gitplus.web.endpoints import ENDPOINTS
from tests.shown import example as work
from tests.support.sandbox import Sandbox
from tests.support.ui import serving
from tests.web import scene as scenes

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "150"))
PARAMETERS = {one.path: one.parameters.__struct_fields__ for one in ENDPOINTS}
PIECES = [
    *("HEAD", "main", "^", "~1", "^{tree}", "^!", "^@", "..", ":", ":/", "@{", "@{9}", "@{u}", "}", "-", "--all", "*"),
    *("/", ".", "\\", '"', '"\\377"', '"\\000"', '"a\\012"', "\n", " ", "\0", "%", "é", "\u202e", "(", "AND", "sha1:"),
    *("0", "1", "-1", "2147483648", "1e3", "null", "0" * 40, "f" * 64, "x" * 300, "x" * 4000, "7d", "99999w", "today"),
    *("0001-01-01", "9999-12-31", "T23:59", "+23:59", "claude", "refs/hub/trace/", "tests", work.TEST, "agent", "tool"),
]
USUAL = {"session": "claude", "invocation": "1", "record": "x", "rev": "HEAD", "path": work.TEST, "q": "token"}
values = (
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join) | st.text(max_size=8) | st.binary(max_size=8)
)


@st.composite
def requests(draw):
    path = draw(st.sampled_from([path for path, names in sorted(PARAMETERS.items()) if names]))
    return path, draw(st.dictionaries(st.sampled_from(PARAMETERS[path]), values, min_size=1, max_size=2))


@pytest.fixture(scope="module")
def ui(tmp_path_factory):
    scenes.build(sandbox := Sandbox.create(tmp_path_factory.mktemp("web") / "home"))
    with serving(sandbox) as served:
        yield served


@settings(max_examples=EXAMPLES)
@given(requests())
@example(("/api/commits/{rev}", {"rev": "^HEAD"}))
@example(("/api/commits/{rev}", {"rev": "/"}))
@example(("/api/tree", {"path": '"\\000"'}))
def test_paths_and_queries(ui, asked):
    path, changes = asked
    told = {name: value for name, value in USUAL.items() if name in PARAMETERS[path]} | changes
    address = path.format(**{name: quote(value, safe="") for name, value in told.items()})
    response = ui.request(f"{address}?{urlencode(told)}")
    assert response.status in (200, 400, 404), response.body
    assert ("problem" in json.loads(response.body)) == (response.status != 200)


@settings(max_examples=EXAMPLES)
@given(st.integers(0, 31), st.integers(0, 2), st.binary(max_size=3), st.sampled_from(["/", "//", "/./", "/static/../"]))
def test_only_the_token_itself_passes(ui, start, cut, put, root):
    token = ui.token.encode()
    changed = token[:start] + put + token[start + cut :]
    in_query = ui.request(f"/api/pulse?token={quote(changed)}", Authorization="")
    assert in_query.status == (200 if changed == token else 401)
    header = bytes(byte for byte in changed if byte > 32 and byte != 127)
    assert ui.request("/api/pulse", Authorization=b"bearer " + header).status == (200 if header == token else 401)
    assert ui.request(f"{root}api/sessions{quote(put)}", Authorization="").status in (401, 404)
