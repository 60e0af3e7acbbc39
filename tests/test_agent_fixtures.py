"""Requests recorded from the real agents read as the model server's ledger says. See `fixtures/record.py`."""

import json
from pathlib import Path

import pytest

from demo.compare import differences
from tests.agents.drivers import AGENTS, new_workspace
from tests.agents.leaks import leaks


@pytest.mark.parametrize("backwards", [False, True], ids=["in order", "backwards"])
@pytest.mark.parametrize("name", AGENTS)
def test_the_audit_equals_the_ledger_and_holds_no_content(name, backwards, tmp_path):
    folder = Path(__file__).parent / "fixtures" / name
    workspace = new_workspace(tmp_path)
    workspace.output("git+", "ingest", *sorted(map(str, folder.glob("[0-9]*")), reverse=backwards))
    ledger = json.loads((folder / "ledger.json").read_text())
    assert differences(ledger, workspace.audit(), AGENTS[name].unreported) == []
    assert leaks(workspace) == []
