"""Adds instrumentation to a parsed Actions workflow, wherever it came from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from gitplus.errors import BadInput
from gitplus.workflow.compiler import last_jobs, lock, steps
from gitplus.workflow.compiler.steps import Options, Step
from gitplus.workflow.compiler.triggers import CONTEXT_INPUT, accept_context, events
from gitplus.workflow.contract import expressions, variables
from gitplus.workflow.contract.table import Table, as_list, as_text
from gitplus.workflow.contract.workflow import Contract
from gitplus.workflow.names import ATTRIBUTES, KEY, RESOURCE, is_trusted_variable

_OUTPUTS = {
    "setup-trace-id": "trace-id",
    "setup-span-id": "span-id",
    "setup-parent-span-id": "parent-span-id",
    "setup-traceparent": "next-traceparent",
    "setup-aw-context": "aw-context",
}
_ALWAYS = ("", "always()", "${{ always() }}")


def needs_of(job: Table) -> list[str]:
    needs = job.get("needs") or []
    return [as_text(name) for name in as_list(needs)]


def steps_of(job: Table) -> list[Table]:
    found = job.sequence("steps")
    if not all(isinstance(step, Table) for step in found):
        raise job.fault("steps", "a step is not a mapping", "Write each as `- run: ...` or `- uses: ...`.")
    return found


@dataclass
class Instrumenter:
    """`takes_context` says whether the workflow that a job `uses` has our input. `describing` is for our steps."""

    workflow: Table
    contract: Contract
    options: Options
    takes_context: Callable[[str], bool]
    describing: dict[str, str] = field(default_factory=dict)

    def run(self) -> None:
        """Change `workflow`. What the user should know is added to the settings' notices."""
        workflow, everything = self.workflow, self.contract.variables
        jobs = workflow.table("jobs")
        if not jobs:
            raise workflow.fault("jobs", "this is not an Actions workflow: it has no jobs", "Name a workflow file.")
        trusted = {name: value for name, value in everything.items() if is_trusted_variable(name)}
        settings = self.contract.settings
        if (settings.extended.on or settings.record) and self.options.artifact is False:
            raise BadInput(f"{workflow.file}: Level 3 and `record` read the jobs' artifacts", "Pass --artifact.")
        self._take_credentials(workflow)
        _put(workflow, "env", {**workflow.table("env"), **{k: v for k, v in everything.items() if k not in trusted}})
        secrets = expressions.secrets_in(" ".join(map(as_text, (everything | self._minting()).values())))
        accept_context(workflow, [*secrets, *([KEY] if settings.record else [])])
        traced = [name for name in jobs if self._can_trace(jobs.table(name))]
        for name in jobs:
            job = jobs.table(name)
            upstream = [need for need in needs_of(job) if need in traced]
            if name in traced:
                self._trace(job, upstream, trusted | self._take_credentials(job))
            elif upstream and self.takes_context(job.text("uses")):
                job["with"] = {CONTEXT_INPUT: _first_of(upstream, "setup-aw-context"), **job.table("with")}
        for name in _guarded(jobs, traced) if self.contract.settings.fallback else ():
            jobs[name]["steps"].append(steps.guard())
        if settings.extended.on:
            shared = self.describing | trusted | self._minting() | self._unjoined() | self._from_caller()
            parent = {"GITPLUS_PARENT": _first_of(traced, "setup-traceparent")} if traced else {}
            self._allow_oidc(last_jobs.add_finish(jobs, traced, self.options, shared | parent | self._collector()))
        if settings.record:
            last_jobs.add_record(jobs, self.options)

    def _from_caller(self) -> dict[str, str]:
        called = CONTEXT_INPUT in events(self.workflow).table("workflow_call").table("inputs")
        return {"GH_AW_SETUP_AW_CONTEXT": f"${{{{ inputs.{CONTEXT_INPUT} }}}}"} if called else {}

    def _collector(self) -> dict[str, str]:
        wanted = self.contract.settings.extended.uses_collector
        return {"GITPLUS_COLLECTOR": "${{ vars.GITPLUS_COLLECTOR }}"} if wanted else {}

    def _can_trace(self, job: Table) -> bool:
        if any(step.get("id") == steps.SETUP_ID for step in steps_of(job)):
            remedy = "Compile its source, or restore the `# git+` comments around the generated steps."
            raise job.fault("steps", "this job already has Git+'s steps, without their markers", remedy)
        if "windows" in as_text(job.get("runs-on")).lower() and "${{" not in as_text(job.get("runs-on")):
            self.contract.settings.notices.append(f"{job.where()}: a Windows job is not instrumented")
            return False
        return bool(job.get("steps"))

    def _take_credentials(self, holder: Table) -> dict[str, Any]:
        """Take the variables that can hold headers out of a workflow's or job's `env`."""
        env = holder.table("env")
        taken = {name: env.pop(name) for name in list(env) if is_trusted_variable(name)}
        if taken:
            notice = f"{env.where(next(iter(taken)))}: only trusted steps get {' and '.join(taken)}"
            self.contract.settings.notices.append(notice)
        if taken and not env:
            del holder["env"]
        return taken

    def _trace(self, job: Table, upstream: list[str], trusted: dict[str, Any]) -> None:
        own = steps_of(job)
        index = lock.setup_index(own)
        opening: list[Step] = [] if index is None else [*own[: index + 1]]
        shared = self.describing | trusted | self._minting() | self._unjoined()
        start = {"GITPLUS_PARENT": _first_of(upstream, "setup-traceparent")} if upstream else {}
        start |= self._from_caller()
        end = lock.results(job, needs_of(job), self.workflow["jobs"]) | self._collector()
        if self.contract.settings.extended.on and "activated" in job.table("outputs"):
            end["GITPLUS_ACTIVATED"] = job["outputs"]["activated"]
        if "agent" in needs_of(job):
            end["GH_AW_AGENT_CONCLUSION"] = "${{ needs.agent.result }}"
        if index is not None and self.contract.settings.extended.uses_collector:
            raise job.fault("steps", "gh-aw's gateway cannot export through our Collector", "Use `mode: direct`.")
        if index is not None:
            shared |= lock.take_over(own, own[index], trusted)
            start["GITPLUS_ADOPT"] = "true"
        self._allow_oidc(job)
        outputs = job.table("outputs")
        ours = {name: steps.from_setup(output) for name, output in _OUTPUTS.items() if name not in outputs}
        _put(job, "outputs", outputs | ours)
        job["steps"] = [
            *opening,
            steps.install(self.options),
            steps.setup(shared | start),
            *own[len(opening) :],
            steps.conclusion(shared | end),
            *([] if self.options.artifact is False else [steps.upload()]),
        ]

    def _minting(self) -> dict[str, str]:
        app = self.contract.settings.github_app
        if app and app.app_id:
            return {"GITPLUS_OTLP_APP_ID": app.app_id, "GITPLUS_OTLP_APP_KEY": app.private_key}
        return {"GITPLUS_OTLP_OIDC": "true", "GITPLUS_OTLP_AUDIENCE": app.audience} if app else {}

    def _unjoined(self) -> dict[str, str]:
        """Attributes one to a variable. In the joined variables, a comma or a quote in a value could add a key."""
        contract, found = self.contract, dict[str, str]()
        resource = variables.resource_attributes(contract.settings, contract.identity)
        for kind, joined, pairs, custom in (
            ("ATTRIBUTE", ATTRIBUTES, contract.settings.attributes, contract.settings.attributes),
            ("RESOURCE", RESOURCE, resource, contract.settings.resource_attributes),
        ):
            if joined not in contract.env and any(map(expressions.has_expression, custom.values())):
                found |= {f"GITPLUS_{kind}_{n}": f"{key}={value}" for n, (key, value) in enumerate(pairs.items())}
        return found

    def _allow_oidc(self, job: Table) -> None:
        if "GITPLUS_OTLP_OIDC" not in self._minting():
            return
        permissions = job.get("permissions", self.workflow.get("permissions"))
        if isinstance(permissions, dict):
            _put(job, "permissions", {**permissions, "id-token": "write"})
        elif permissions != "write-all":
            remedy = "List the job's `permissions` one by one, so that Git+ can add it."
            raise job.fault("permissions", "an OIDC token needs `id-token: write`", remedy)


def _put(table: Table, key: str, value: Any) -> None:
    """Set `key`. A new one goes before the long part of the table."""
    later = {} if key in table else {name: table.pop(name) for name in _from_body(list(table))}
    table[key] = value
    table.update(later)


def _from_body(keys: list[str]) -> list[str]:
    return next((keys[index:] for index, key in enumerate(keys) if key in ("jobs", "steps")), [])


def _first_of(jobs: list[str], output: str) -> str:
    return "${{ " + " || ".join(f"needs.{job}.outputs.{output}" for job in jobs) + " }}"


def _guarded(jobs: Table, traced: list[str]) -> list[str]:
    """A job whose failure holds no other back, and that always runs if there is one. Otherwise every last job."""
    needed = {need for name in jobs for need in needs_of(jobs.table(name))}
    last = [name for name in traced if name not in needed] or traced[-1:]
    return [name for name in last if as_text(jobs[name].get("if")) in _ALWAYS][:1] or last
