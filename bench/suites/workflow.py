"""What instrumentation adds to a CI job, and how fast workflows compile."""

import os

from bench.lab import Figure
from tests.otlp_backend import over_http
from tests.workflow.support import Job, endpoints, markdown


def measure(lab):
    sandbox = lab.sandbox()
    with over_http() as backend:
        trusted = endpoints((backend.url, "Authorization=Bearer made-up"))
        before = _children_cpu()
        (taken,) = lab.seconds(lambda: Job(sandbox, trusted=trusted).setup().conclude())
        cpu = (_children_cpu() - before) / (len(backend.spans) / 2)
    yield Figure("A job's setup and conclusion", taken, "s", f"{cpu:.2f} s of CPU", at_most=0.5)

    otlp = {"endpoint": [{"url": "https://otel.example.com", "headers": {"Authorization": "${{ secrets.TOKEN }}"}}]}
    markdown(sandbox.repo, otlp, "shared/otlp.md", on=None)
    folder = sandbox.repo / ".github" / "workflows"

    def compile_afresh():
        for path in folder.glob("*.lock.yml"):
            path.unlink()
        sandbox.gitplus("workflow", "compile")

    for total, at_most, runs in ((100, 2, 5), (1000, None, 1)):
        for number in range(total):
            front = {"on": "issues", "imports": ["shared/otlp.md"], "steps": [{"run": "make"}]}
            markdown(sandbox.repo, name=f"w{number}.md", body="Triage the issue.\n" * 100, **front)
        (taken,) = lab.seconds(compile_afresh, runs=runs)
        yield Figure(f"Compile {total:,} workflows", taken, "s", at_most=at_most)


def _children_cpu():
    times = os.times()
    return times.children_user + times.children_system
