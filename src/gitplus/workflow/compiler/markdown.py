"""From a Markdown workflow to an Actions workflow with activation, agent and conclusion jobs, not yet instrumented."""

from collections.abc import Sequence
from typing import Any

from gitplus.errors import BadInput
from gitplus.workflow.compiler import mcp, steps, support, triggers
from gitplus.workflow.compiler.engines import engine_steps
from gitplus.workflow.compiler.instrument import needs_of
from gitplus.workflow.compiler.prompt import prompt
from gitplus.workflow.compiler.steps import Step
from gitplus.workflow.contract import expressions, variables
from gitplus.workflow.contract.sources import Source
from gitplus.workflow.contract.table import Table, as_list, as_text
from gitplus.workflow.contract.workflow import Contract, engine_of
from gitplus.workflow.names import is_trusted_variable

BUILT_IN = ("activation", "agent", "conclusion")
DEFAULT_MINUTES = 20
_ROLES = {"admin": "admin", "maintainer": "maintain", "maintain": "maintain", "write": "write", "triage": "triage"}
_ACTIVATED = "needs.activation.outputs.activated == 'true'"
_NOT_A_FORK = "(!github.event.pull_request || github.event.pull_request.head.repo.id == github.repository_id)"
_ACTIVATE = f"""\
case "$GITHUB_EVENT_NAME" in
  {" | ".join(triggers.INSIDERS_ONLY)}) ;;
  *)
    role="$(gh api "repos/$GITHUB_REPOSITORY/collaborators/$GITHUB_ACTOR/permission" --jq .role_name)" || role=unknown
    case " $ROLES " in
      *" $role "*) ;;
      *) echo "::notice::The agent does not run: the actor's role is $role, not one of $ROLES."; exit 0 ;;
    esac ;;
esac
echo "activated=true" >> "$GITHUB_OUTPUT"
"""


def build(sources: Sequence[Source], contract: Contract) -> Table:
    """Raises BadInput for anything that only gh-aw can run safely."""
    front = sources[0].front
    support.check_keys(sources)
    on, roles = _triggers(front, contract.identity.id)
    custom = _custom_jobs(sources)
    after = _downstream(custom)
    runner = {"runs-on": front.get("runs-on") or "ubuntu-latest"}
    jobs = {
        "activation": front.made(_activation(front, on, roles, runner)),
        **{name: job for name, job in custom.items() if name not in after},
        "agent": front.made(_agent(sources, contract, [name for name in custom if name not in after], runner)),
        **{name: job for name, job in custom.items() if name in after},
        "conclusion": front.made(_conclusion(front, list(custom), runner)),
    }
    top = {"name": contract.identity.name, **_copied(front, "run-name"), "on": on, "permissions": {}}
    env = front.made(contract.env)
    env.spots = front.table("env").spots
    return front.made(top | _copied(front, "concurrency") | {"env": env, "jobs": front.made(jobs)})


def describing(sources: Sequence[Source], contract: Contract) -> dict[str, str]:
    """What the runtime is told of the workflow, under gh-aw's names."""
    front = sources[0].front
    told = {
        "GH_AW_INFO_WORKFLOW_NAME": contract.identity.name,
        "GH_AW_INFO_ENGINE_ID": contract.identity.engine,
        "GH_AW_INFO_MODEL": _model(sources),
        "GH_AW_INFO_FRONTMATTER_SOURCE": front.text("source"),
        "GH_AW_INFO_FRONTMATTER_EMOJI": front.text("emoji"),
        "GH_AW_TRACKER_ID": front.text("tracker-id"),
    }
    return {name: value for name, value in told.items() if value}


def _triggers(front: Table, workflow_id: str) -> tuple[Table, list[str]]:
    """The events, and the roles that may cause them. No roles means that nobody has to be checked."""
    on = triggers.events(front)
    if not on.keys() - {"roles"}:
        raise front.fault("on", "there is no trigger, so this is a fragment", "Add `on`, or import the file.")
    if isinstance(front["on"], str) and triggers.cron(front["on"], workflow_id):
        on.clear()
        on.update(schedule=front["on"], workflow_dispatch=None)
    support.check_triggers(on)
    if "schedule" in on:
        on["schedule"] = triggers.schedule(on, workflow_id)
    given = on.pop("roles", ["admin", "maintainer", "write"])
    roles = [as_text(role) for role in as_list(given)]
    if roles != ["all"] and not (roles and set(roles) <= _ROLES.keys()):
        raise on.fault("roles", "`roles` is not understood", f"Write `all`, or a list of: {', '.join(_ROLES)}.")
    unchecked = roles == ["all"] or on.keys() <= set(triggers.INSIDERS_ONLY)
    return on, [] if unchecked else [_ROLES[role] for role in roles]


def _activation(front: Table, on: Table, roles: list[str], runner: dict[str, Any]) -> dict[str, Any]:
    conditions = _condition(front)
    conditions += [_NOT_A_FORK] if any(event.startswith(("pull_request", "workflow_call")) for event in on) else []
    env = {"GH_TOKEN": "${{ github.token }}", "ROLES": " ".join(roles)} if roles else {}
    run = _ACTIVATE if roles else _ACTIVATE.splitlines()[-1]
    return {
        **({"if": " && ".join(conditions)} if conditions else {}),
        **runner,
        "permissions": {"contents": "read"},
        "outputs": front.made({"activated": "${{ steps.activate.outputs.activated }}"}),
        "steps": [front.made(steps.script("Decide whether the agent runs", run, env, id="activate"))],
    }


def _agent(sources: Sequence[Source], contract: Contract, needs: list[str], runner: dict[str, Any]) -> dict[str, Any]:
    front, engine = sources[0].front, engine_of(sources)
    servers = mcp.routes(sources, contract.identity.engine)
    reachable = engine.table("env") | servers.env
    held = [*variables.exposed(contract.settings, contract.env | reachable), *filter(is_trusted_variable, reachable)]
    if held:
        remedy = "Remove it, or give the agent a secret of its own."
        raise front.fault("env", f"`{held[0]}` would hand an exporter's credential to the agent", remedy)
    permissions = front.get("permissions", {"contents": "read"}) or {}
    minutes = front.get("timeout-minutes", DEFAULT_MINUTES)
    if not (type(minutes) is int and minutes > 0) and "${{" not in as_text(minutes):
        raise front.fault("timeout-minutes", "`timeout-minutes` is not a number of minutes", "Write one from 1 up.")
    before = [step for source in [*sources[1:], sources[0]] for step in source.front.sequence("steps")]
    after = [step for source in [*sources[1:], sources[0]] for step in source.front.sequence("post-steps")]
    readable = not isinstance(permissions, dict) or permissions.get("contents") in ("read", "write")
    own_checkout = any(isinstance(step, Table) and step.text("uses").startswith("actions/checkout@") for step in before)
    checkout: Step = {"name": "Check out", "uses": steps.CHECKOUT, "with": {"persist-credentials": False}}
    running = engine_steps(
        contract.identity.engine, engine, _model(sources), prompt(sources), minutes, permissions, servers
    )
    listed = [*([checkout] if readable and not own_checkout else []), *before, *running, *after]
    return {
        "needs": ["activation", *needs],
        "if": _ACTIVATED,
        **runner,
        "permissions": permissions,
        **_copied(front, "environment", "container", "services"),
        "steps": [front.made(step) if type(step) is dict else step for step in listed],
    }


def _conclusion(front: Table, custom: list[str], runner: dict[str, Any]) -> dict[str, Any]:
    run = 'echo "Agent: $RESULT" | tee -a "$GITHUB_STEP_SUMMARY"'
    report = front.made(steps.script("Report the agent's result", run, {"RESULT": "${{ needs.agent.result }}"}))
    when = "always() && needs.activation.result != 'skipped'"
    return {"needs": ["activation", "agent", *custom], "if": when, **runner, "permissions": {}, "steps": [report]}


def _custom_jobs(sources: Sequence[Source]) -> dict[str, Table]:
    """Each follows activation, and runs only if the agent may."""
    found: dict[str, Table] = {}
    for source in sources:
        jobs = source.front.table("jobs")
        for name in jobs:
            if name in (*BUILT_IN, "pre_activation", "pre-activation", "safe_outputs", "detection"):
                raise support.refusal(jobs.where(name), f"changing the built-in job `{name}`")
            found.setdefault(name, jobs.table(name))
    for job in found.values():
        if unknown := [need for need in needs_of(job) if need not in (*found, "activation", "agent")]:
            raise BadInput(f"{job.where('needs')}: a job cannot need `{unknown[0]}`", "Name agent or a job of yours.")
        job["needs"] = list(dict.fromkeys(["activation", *needs_of(job)]))
        job["if"] = " && ".join([_ACTIVATED, *_condition(job)])
        if "uses" not in job:
            job.setdefault("runs-on", "ubuntu-latest")
    return found


def _downstream(custom: dict[str, Table]) -> set[str]:
    """The jobs that wait for the agent, which waits for all the others."""
    after = {"agent"}
    while more := {name for name, job in custom.items() if after.intersection(needs_of(job))} - after:
        after |= more
    return after


def _condition(table: Table) -> list[str]:
    """The `if` of `table`, if it has one, ready to be joined to others."""
    own = table.text("if").strip()
    if expressions.EXPRESSION.fullmatch(own):
        return [f"({own[3:-2].strip()})"]
    if expressions.has_expression(expressions.QUOTED.sub("", own)):
        raise table.fault("if", "`if` has text outside its ${{ }}, so it would always hold", "Write one expression.")
    return [f"({own})"] if own else []


def _model(sources: Sequence[Source]) -> str:
    return sources[0].front.text("model") or engine_of(sources).text("model")


def _copied(front: Table, *keys: str) -> dict[str, Any]:
    return {key: front[key] for key in keys if key in front}
