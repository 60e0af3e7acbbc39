"""The validator finds what is wrong, by section; and the conformance page names only tests that exist."""

import json
import re
from pathlib import Path

import pytest

from gitplus.workflow.validator.files import validate
from tests.support import otlp
from tests.workflow.support import markdown, write

ROOT = Path(__file__).parents[2]
OUTCOME = "gh-aw.outcome.evaluate"


def sections(path):
    return {finding.section for finding in validate(path)}


@pytest.mark.parametrize(
    ("line", "section"),
    [
        ("{torn", "14"),
        (json.dumps({"version": 1, "payload": {}}), "14"),
        (otlp.span(spanId="short"), "14"),
        (otlp.span(took=-1), "4.4"),
        (otlp.span("run 123456789"), "9.9"),
        (otlp.span(status={"code": 2}), "10.5"),
        (otlp.span(told={"gen_ai.output.messages": "text"}), "15.2"),
        (otlp.span(told={"note": "ghp_" + "a1" * 18}), "15.1"),
        (otlp.span("gh-aw.agent.setup", {"gh-aw.job.name": "other"}), "10.2"),
        (otlp.span("gh-aw.agent.setup"), "8.4"),
        (otlp.span("gh-aw.agent.agent", {"gh-aw.engine.id": "claude"}), "10.3"),
    ],
)
def test_faults_in_a_mirror(tmp_path, line, section):
    path = tmp_path / "otel.jsonl"
    path.write_text(line if isinstance(line, str) else json.dumps(otlp.traces(line)))
    assert section in sections(path)
    assert "ghp_" not in str(validate(path))


def test_t_ot_010_an_outcome_span_must_name_its_type(tmp_path):
    path, told = (
        tmp_path / "otel.jsonl",
        {f"gh-aw.outcome.{name}": "x" for name in ("result", "source_run_id", "source_workflow", "repo")},
    )
    for given, found in (({}, True), ({"gh-aw.outcome.type": "create_issue"}, False)):
        path.write_text(json.dumps(otlp.traces(otlp.span(OUTCOME, told | given))))
        assert ("13.3" in sections(path)) == found


def test_faults_in_workflow_files(sandbox):
    assert sections(markdown(sandbox.repo, {"if-missing": "block"})) == {"5.5"}
    path = write(
        sandbox.repo, "ci.yml", "env:\n  OTEL_EXPORTER_OTLP_HEADERS: a=b\njobs:\n  a:\n    steps: [{run: make}]\n"
    )
    document = json.loads(sandbox.gitplus("workflow", "validate", path, "--json", status=1).stdout)
    assert {(found["section"], found["line"]) for found in document["findings"]} == {("6.1", 2), ("6.2", 2), ("7.4", 5)}


def test_a_mirror_of_an_older_gh_aw(shared):
    assert sections(shared / "fixtures/workflows/samples/otel.generated.jsonl") == {
        "8.1",
        "9.2",
        "10.3",
        "10.5",
        "17.1",
    }


def test_every_test_on_the_conformance_page_exists():
    page = (ROOT / "docs" / "conformance.md").read_text()
    source = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    assert set(re.findall(r"`(test_\w+)`", page)) - set(re.findall(r"^def (test_\w+)", source, re.MULTILINE)) == set()
    assert set(re.findall(r"`test_t_ot_(\d+)", page)) == {f"{number:03}" for number in range(1, 12)}
