"""A real MLflow shows the OTLP export. `make test-mlflow` runs this."""

import json
import os
import urllib.request
from pathlib import Path

import pytest

from bench.peer import mlflow
from tests.export import history

pytestmark = pytest.mark.mlflow
FIXTURES = Path(__file__).parents[1] / "fixtures"


def traces_of(server):
    place = {"type": "MLFLOW_EXPERIMENT", "mlflow_experiment": {"experiment_id": "0"}}
    asked = json.dumps({"locations": [place], "max_results": 500}).encode()
    request = urllib.request.Request(
        f"{server.url}/api/3.0/mlflow/traces/search", asked, {"Content-Type": "application/json"}
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as reply:
        return json.load(reply)["traces"]


def test_mlflow_has_the_tokens_of_each_session(sandbox):
    history.play(sandbox, history.EVERY_CASE)
    for agent in ("claude", "codex", "copilot", "gemini", "opencode"):
        sandbox.gitplus("ingest", "--session", agent, *sorted((FIXTURES / agent).glob("[0-9]*")))
    names = {"input_tokens": "inputTokens", "output_tokens": "outputTokens"}
    names["cache_read_input_tokens"] = "cacheReadInputTokens"
    rows = sandbox.json("usage", "--by", "session")["rows"]
    wanted = {row["session"]: [row.get(name, 0) for name in names.values()] for row in rows}
    with mlflow(Path(os.environ["MLFLOW"]), sandbox) as server:
        for _ in range(2):  # What is sent again is not added again.
            said = sandbox.gitplus("export", "--endpoint", server.url, "--header", "x-mlflow-experiment-id=0").stderr
            assert f"sent {server.stored_spans():,} spans of 8 sessions" in said
            found = {session: [0] * len(names) for session in wanted}
            for trace in traces_of(server):
                usage = json.loads(trace["trace_metadata"].get("mlflow.trace.tokenUsage", "{}"))
                sums = found[trace["trace_metadata"]["mlflow.trace.session"]]
                sums[:] = [before + usage.get(name, 0) for before, name in zip(sums, names, strict=True)]
            assert found == wanted
