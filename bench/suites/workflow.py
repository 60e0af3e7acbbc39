"""What instrumentation adds to a CI job, and each `workflow` command on usual input and on ten times that."""

import json
import resource
from functools import partial

from bench.lab import Figure
from tests.otlp_backend import over_http
from tests.support import otlp
from tests.workflow.extended import ALL, run_agent
from tests.workflow.outcomes import github
from tests.workflow.servers import answering
from tests.workflow.support import Job, endpoints, markdown, write

OTLP = {"endpoint": [{"url": "https://otel.example.com", "headers": {"Authorization": "${{ secrets.TOKEN }}"}}]}


def measure(lab):
    sandbox = lab.sandbox()
    with over_http() as backend:
        trusted = endpoints((backend.url, "Authorization=Bearer made-up"))
        before = _children_cpu()
        (taken,) = lab.seconds(lambda: Job(sandbox, trusted=trusted).setup().conclude(), runs=5)
        cpu = (_children_cpu() - before) / (len(backend.spans) / 2)
        yield Figure("A job's setup and conclusion", taken, "s", f"{cpu:.2f} s of CPU", at_most=0.5)
        yield from at_two_sizes(lab, "A Level 3 job", 200, "calls", partial(_job, trusted=trusted))
    yield from at_two_sizes(lab, "workflow check", 20, "imports", _check)
    yield from at_two_sizes(lab, "workflow compile", 100, "workflows", _compile)
    yield from at_two_sizes(lab, "workflow compile, in place", 20, "jobs", _instrument)
    yield from at_two_sizes(lab, "workflow validate", 1000, "spans", _validate)
    yield from at_two_sizes(lab, "workflow span", 10, "attributes", _span)
    fake = github.FakeGitHub()
    with answering(fake.answer) as fake.url:
        yield from at_two_sizes(lab, "workflow outcomes", 20, "items", partial(_outcomes, fake=fake))


def at_two_sizes(lab, name, usual, unit, prepare):
    """`prepare(sandbox, size)` gives the action. Ten times the input may cost ten times as much, and no more."""
    sandbox = lab.sandbox()
    small, large = prepare(sandbox, usual), prepare(lab.sandbox(), 10 * usual)
    yield lab.against_python(f"{name}: {usual:,} {unit}", sandbox, small, runs=3)
    little, much = map(_cpu_of, (small, large))
    detail = f"{much:.2f} s / {little:.2f} s of CPU"
    yield Figure(f"{name}: {10 * usual:,} {unit}", much / little, "x usual", detail, at_most=10)


def _job(sandbox, size, trusted):
    sent = otlp.traces(*(otlp.chat() if number % 2 else otlp.tool("read") for number in range(size)))
    return lambda: run_agent(Job(sandbox, trusted=trusted, **ALL).setup(), sent).conclude()


def _check(sandbox, size):
    names = [f"shared/{number}.md" for number in range(size - 1)]
    for name in names:
        markdown(sandbox.repo, OTLP, name, on=None)
    return partial(sandbox.gitplus, "workflow", "check", markdown(sandbox.repo, imports=names))


def _compile(sandbox, size):
    folder = markdown(sandbox.repo, OTLP, "shared/otlp.md", on=None).parents[1]
    front = {"on": "issues", "imports": ["shared/otlp.md"], "steps": [{"run": "make"}]}
    for number in range(size):
        markdown(sandbox.repo, name=f"w{number}.md", body="Triage the issue.\n" * 100, **front)

    def afresh():
        for path in folder.glob("*.lock.yml"):
            path.unlink()
        sandbox.gitplus("workflow", "compile")

    return afresh


def _instrument(sandbox, size):
    steps = "      - name: Build\n        run: make\n" * 20
    jobs = (
        f"  job{n}:\n    runs-on: x\n    needs: [{f'job{n - 1}' * bool(n)}]\n    steps:\n{steps}" for n in range(size)
    )
    return partial(
        sandbox.gitplus, "workflow", "compile", write(sandbox.repo, "ci.yml", "on: push\njobs:\n" + "".join(jobs))
    )


def _validate(sandbox, size):
    mirror = Job(sandbox).setup().conclude().mirror
    with mirror.open("a") as file:
        file.writelines(json.dumps(otlp.traces(*(otlp.chat() for _ in range(100)))) + "\n" for _ in range(size // 100))
    return partial(sandbox.gitplus, "workflow", "validate", mirror)


def _span(sandbox, size):
    return partial(Job(sandbox).setup().run, "git+", "workflow", "span", "a", *(f"-ak{n}=v" for n in range(size)))


def _outcomes(sandbox, size, fake):
    numbers = range(1, size + 1)
    fake.things |= {f"issues/{number}": github.OPEN for number in numbers}
    path = github.write(sandbox.home / "items.jsonl", *(github.line("create_issue", number) for number in numbers))
    return partial(sandbox.gitplus, "workflow", "outcomes", path, "--run-id", "1", env=fake.env)


def _cpu_of(action):
    before = _children_cpu()
    action()
    return _children_cpu() - before


def _children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
