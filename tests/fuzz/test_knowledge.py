"""Concept files, their citations, and notes: a right reading or a clear refusal."""

import json
from contextlib import suppress
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitplus.context.views import open_view
from gitplus.errors import BadInput
from gitplus.knowledge import concepts
from gitplus.knowledge.bundle import File
from gitplus.knowledge.checking import check_files
from gitplus.knowledge.recall import named_paths
from gitplus.ledger.store import Store
from gitplus.records.document import encode
from tests.fuzz.variants import damaged, reshaped
from tests.support.project import commit
from tests.support.sandbox import Sandbox

OID = "sha1:" + "1" * 40
FILE = f"""---
type: Gotcha
title: "Tokens"
stale_after: 2027-04-02T10:00:00Z
verified: [{{by: reviewer}}]
gitplus:
  evidence:
    - kind: blob
      path: "a.py"
      blob: {OID}
      range: [0, 9]
---
The body.
""".encode()
YAML = [
    b"\\ud800",
    b"\\U99999999",
    b"\\0",
    b"&a ",
    b"*a",
    b"!!x ",
    b"? ",
    b"- ",
    b"[",
    b"{",
    b": ",
    b"\n",
    b"\t",
    b"|\n",
]
YAML += [b"\n...\n", b"\n--- a\n", b"%YAML 1.1\n", b"\r", b"\xef\xbb\xbf", b"\xc2\x85", b'"', b"#"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    sandbox = Sandbox.create(tmp_path_factory.mktemp("home"))
    commit(sandbox, {"a.py": "a"})
    [record] = sandbox.record({"type": "invocation-telemetry"})
    with mock.patch.dict("os.environ", sandbox.env, clear=True):
        store = Store.open(sandbox.repo)
    with open_view(store.checkout, "HEAD") as opened:
        yield record, lambda text: check_files(store, [File("a", "a.md", text.encode())], opened)


@settings(max_examples=2 * settings.default.max_examples)
@given(damaged(FILE, YAML))
def test_a_concept_is_refused_or_survives_being_written_again(data):
    try:
        concept, body = concepts.parse(data)
    except BadInput:
        return
    again, text = concepts.parse(concepts.render(concept, body))
    assert (again.type, again.stale_after, again.gitplus, text) == (
        concept.type,
        concept.stale_after,
        concept.gitplus,
        body,
    )


@pytest.mark.parametrize(
    "front",
    [
        'type: "\\ud800"',
        'type: "\\U99999999"',
        'type: "\\U00110000"',
        f"%YAML 1.{'1' * 5000}\n--- {{type: a}}",
        "type: a\n--- {type: b}",
        "type: " + "[" * 100_000,
    ],
    ids=lambda text: text[:20],
)
def test_what_yaml_allows_and_a_concept_cannot_hold_is_refused(front):
    with pytest.raises(BadInput):
        concepts.parse(f"---\n{front}\n---\n".encode())


@settings(max_examples=settings.default.max_examples // 3)
@given(data=st.data())
def test_no_citation_but_the_records_own_id_is_verified(project, data):
    record, check = project
    cited = data.draw(damaged(record.encode()).map(lambda text: text.decode(errors="replace")))
    evidence = data.draw(reshaped([{"kind": "blob", "path": "a.py", "blob": OID, "range": [0, 1]}]))
    for front in ({"sources": [{"resource": f"gitplus:record:{cited}"}]}, {"gitplus": {"evidence": evidence}}):
        text = f"---\n{json.dumps({'type': 'a'} | front)}\n---\n"
        [checked] = check(text)
        verified = [found.record for found in checked.citations if found.state == "verified"]
        assert verified == [record] * ("sources" in front and cited == record)
        assert json.loads(encode(checked))["standing"] == checked.standing


def test_front_matter_may_be_json_with_an_escaped_emoji():
    assert concepts.parse(f"---\n{json.dumps({'type': '🔑'})}\n---".encode())[0].type == "🔑"


def test_long_runs_are_no_hang():
    assert named_paths(f"{'a' * 10**6} see ./src/a.py, then b.txt.") == [b"src/a.py", b"b.txt"]
    for unit in (b" ", b"\n", b"---\n-", b"\n--- "):
        with suppress(BadInput):
            concepts.parse(unit * 20_000 + b"x")
