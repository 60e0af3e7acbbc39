"""The two jobs that follow all others. They run none of the repository's code, and no agent."""

from typing import Any

from gitplus.workflow.compiler import steps
from gitplus.workflow.compiler.steps import Options, Step
from gitplus.workflow.contract import expressions
from gitplus.workflow.contract.table import Table
from gitplus.workflow.names import KEY

FINISH, RECORD = "gitplus-finish", "gitplus-record"

_MIRRORS = "${{ runner.temp }}/gitplus-mirrors"
_ANY_RAN = "always() && ({})".format(
    " || ".join(f"contains(needs.*.result, '{result}')" for result in ("success", "failure", "cancelled"))
)


def add_finish(jobs: Table, traced: list[str], options: Options, env: dict[str, Any]) -> Table:
    """Ends the run's span. It cannot fail the run."""
    lines = (
        f"{name} ${{{{ needs.{name}.result }}}}"
        + (f" ${{{{ needs.{name}.outputs.setup-span-id }}}}" if name in traced else "")
        for name in jobs
    )
    env = {"GITPLUS": steps.PROGRAM, "MIRRORS": _MIRRORS, **env, "GITPLUS_NEEDS": "\n".join(lines)}
    when = {"if_": steps.INSTALLED, "continue_on_error": True, "timeout_minutes": 2}
    finish = steps.script("End the run's span", '"$GITPLUS" workflow job finish "$MIRRORS"', env, id=FINISH, **when)
    return _add(jobs, FINISH, {}, [steps.install(options), _download(), finish, steps.upload(FINISH)])


def add_record(jobs: Table, options: Options) -> None:
    """Signs the mirrors into Git. No other job sees the key, or needs a token that can write."""
    for name in jobs:
        if KEY in expressions.secrets_in(repr(jobs[name])):
            raise jobs.fault(name, f"the job `{name}` reads {KEY}", "Only the job that Git+ adds may hold that key.")
    permissions = jobs.table("agent").get("permissions")
    if permissions == "write-all" or (isinstance(permissions, dict) and permissions.get("contents") == "write"):
        remedy = "Give it `contents: read`, and push its changes from a later job."
        raise jobs.fault("agent", "an agent that may write to the repository could remove its own record", remedy)
    checkout: Step = {"name": "Check out", "uses": steps.CHECKOUT}
    env = {"GITPLUS": steps.PROGRAM, "MIRRORS": _MIRRORS, KEY: f"${{{{ secrets.{KEY} }}}}"}
    run = '"$GITPLUS" workflow record "$MIRRORS"'
    record = steps.script("Sign the run into Git", run, env, id=RECORD, if_=steps.INSTALLED, timeout_minutes=10)
    _add(jobs, RECORD, {"contents": "write"}, [steps.install(options), checkout, _download(), record])


def _download() -> Step:
    wanted = {"pattern": "otel-*", "path": _MIRRORS}
    return {"name": "Download telemetry", "continue-on-error": True, "uses": steps.DOWNLOAD, "with": wanted}


def _add(jobs: Table, name: str, permissions: dict[str, str], listed: list[Step]) -> Table:
    if name in jobs:
        raise jobs.fault(name, f"Git+ needs the job name `{name}`", "Rename yours.")
    labels = (jobs.table(other).get("runs-on") for other in jobs)
    usable = (label for label in labels if label and "${{" not in str(label) and "windows" not in str(label).lower())
    when = {"needs": list(jobs), "if": _ANY_RAN, "runs-on": next(usable, "ubuntu-latest")}
    jobs[name] = jobs.made(when | {"permissions": permissions, "steps": listed})
    return jobs.table(name)
