"""The jobs of a gh-aw lock file, which already open with gh-aw's setup action.

That action keeps choosing the ids and writing its setup span to the mirror, but loses its endpoints. Our steps adopt
that span and send the rest, so each span leaves once, redacted, and the mirror is uploaded after the last one.
"""

import re
from typing import Any

from gitplus.workflow.contract.table import Table, as_text
from gitplus.workflow.names import ENDPOINT, HEADERS

_is_setup = re.compile(r"(?:github|githubnext)/gh-aw(?:-actions|/actions)/setup@|\./actions/setup$").match
_is_own_script = re.compile(r'bash "\$\{RUNNER_TEMP\}/gh-aw/actions/\w*otlp\w*\.sh"\s*').fullmatch
_DESCRIBING = ("GH_AW_SETUP_", "GH_AW_INFO_", "GH_AW_CURRENT_WORKFLOW_REF")
_GATEWAY_ID = "start-mcp-gateway"
_ENGINE_IDS = ("agentic_execution", "detection_agentic_execution")
_TOKEN_INPUT = "otlp-oidc-token"


def setup_index(steps: list[Any]) -> int | None:
    """Where gh-aw's setup action stands among a job's steps, if it does."""
    own = (index for index, step in enumerate(steps) if _is_setup(step.text("uses")))
    return next((index for index in own if "destination" in steps[index].table("with")), None)


def is_engine(step: Table) -> bool:
    return step.get("id") in _ENGINE_IDS


def may_hold_headers(step: Table) -> bool:
    """Whether a step is one of gh-aw's trusted ones: the gateway's launcher, or a script that masks or checks."""
    return step.get("id") == _GATEWAY_ID or bool(_is_own_script(as_text(step.get("run"))))


def take_over(steps: list[Table], setup: Table, trusted: dict[str, Any]) -> dict[str, Any]:
    """Change gh-aw's steps so that it exports nothing itself. Returns what our steps need to know from them."""
    env = {name: value for name, value in setup.table("env").items() if name.startswith(_DESCRIBING)}
    if _TOKEN_INPUT in setup.table("with"):  # The action would put this token in every later step's environment.
        env["GITPLUS_OTLP_TOKEN"] = setup["with"].pop(_TOKEN_INPUT)
    headers = {HEADERS: trusted[HEADERS]} if HEADERS in trusted else {}
    authenticated = bool(headers) or "GITPLUS_OTLP_TOKEN" in env
    for step in steps:
        if may_hold_headers(step):
            _add(step, headers)
        if step is setup or (authenticated and is_engine(step)):
            _add(step, {ENDPOINT: ""})
        elif step.get("id") == _GATEWAY_ID and not headers and authenticated:
            _add(step, {HEADERS: f"Authorization=Bearer {env['GITPLUS_OTLP_TOKEN']}"})
    return env


def results(job: Table, needs: list[str], jobs: Table) -> dict[str, Any]:
    """What a job's conclusion can learn of the agent and of threat detection."""
    env = {}
    if timed_out := job.table("outputs").get("agentic_engine_timeout"):
        env["GITPLUS_TIMED_OUT"] = timed_out
    for fact in ("conclusion", "reason") if "detection" in needs else ():
        if f"detection_{fact}" in jobs.table("detection").table("outputs"):
            env[f"GH_AW_DETECTION_{fact.upper()}"] = f"${{{{ needs.detection.outputs.detection_{fact} }}}}"
    return env


def _add(step: Table, variables: dict[str, Any]) -> None:
    if variables:
        own = step.table("env")
        step["env"] = own | {name: value for name, value in variables.items() if name not in own}
