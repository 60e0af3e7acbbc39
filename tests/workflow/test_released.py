"""A job installs the newest Git+, and runs the steps that an older one compiled. The lock file is never regenerated."""

import re
from pathlib import Path

from gitplus.workflow.contract.document import parse
from gitplus.workflow.contract.table import as_text
from tests.workflow.extended import spans_at
from tests.workflow.support import SECRET, Job, step

RELEASED = parse(Path(__file__).with_name("released.lock.yml").read_text(), "released")


def test_the_steps_of_a_released_lock_file_still_run(sandbox, backend):
    known = {"vars.URL": backend.url, "secrets.TOKEN": SECRET, "steps.gitplus-install.outputs.program": "git+"}
    known |= {"job.status": "success", "needs.agent.result": "success", "runner.temp": str(sandbox.home)}

    def filled(env):
        return {
            name: re.sub(r"\$\{\{ (.*?) \}\}", lambda found: known.get(found[1], ""), as_text(env[name]))
            for name in env
        }

    def run(name, *step_ids):
        job = Job(sandbox, name, **filled(RELEASED["env"]))
        for one in (step(RELEASED["jobs"][name], step_id) for step_id in step_ids):
            job.run("sh", "-ec", one["run"], env=filled(one["env"]))
            known.update({f"steps.{one['id']}.outputs.{output}": value for output, value in job.outputs.items()})
        assert job.events == []
        return job

    assert "Do the work." in run("agent", "gitplus-setup", "agentic_execution", "gitplus-conclusion").log
    run("gitplus-finish", "gitplus-finish")
    sent = {span.name for span in spans_at(backend)}
    assert {"gh-aw.agent.setup", "gh-aw.agent.agent", "gh-aw.agent.conclusion", "RUN released"} <= sent
    assert {delivery.headers["x-key"] for delivery in backend.deliveries} == {SECRET}
