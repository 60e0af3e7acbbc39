"""The resource, and the attributes that every built-in span has (sections 8 and 10), under their shipped names."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from gitplus import __version__
from gitplus.workflow.loose import json_object, known, word
from gitplus.workflow.names import ATTRIBUTES, RESOURCE
from gitplus.workflow.runtime.runner import Runner

SYSTEMS = {"copilot": "github_models", "claude": "anthropic", "codex": "openai", "gemini": "google_vertex_ai"}

_FROM_GITHUB = ("repository", "run_id", "event_name", "ref", "ref_name", "head_ref", "sha", "job", "actor_id")
_FROM_RUNNER = ("os", "arch", "name", "environment")
_FROM_CALLER = {
    "trigger.item_type": ("item_type",),
    "trigger.item_number": ("item_number",),
    "trigger.label": ("trigger_label",),
    "trigger.comment_id": ("comment_id",),
    "origin.event": ("origin_event", "event_type"),
    "root.repo": ("root_repo", "repo"),
    "root.workflow_id": ("root_workflow_id", "workflow_id"),
    "deployment.state": ("deployment_state",),
    "workflow_run.conclusion": ("workflow_run_conclusion",),
}
_TEMPLATE = re.compile(r"\{\{\s*([\w./-]+)\s*\}\}")


def resource(runner: Runner) -> dict[str, Any]:
    """What the user set wins over what the runner says."""
    get = runner.get
    repository, run_id = get("GITHUB_REPOSITORY"), get("GITHUB_RUN_ID")
    run_url = f"{get('GITHUB_SERVER_URL') or 'https://github.com'}/{repository}/actions/runs/{run_id}"
    ours = {
        "service.name": "gh-aw",
        "service.version": __version__,
        "gh-aw.workflow.name": _workflow_name(runner) or "unknown",
        "gh-aw.repository": repository,
        "gh-aw.run.id": run_id,
        "gh-aw.engine.id": get("GH_AW_INFO_ENGINE_ID"),
        **{f"github.{name}": get(f"GITHUB_{name.upper()}") for name in _FROM_GITHUB},
        "github.run_attempt": runner.attempt,
        "github.workflow_ref": _workflow_ref(runner),
        "github.actions.run_url": run_url if repository and run_id else "",
        **{f"runner.{name}": get(f"RUNNER_{name.upper()}") for name in _FROM_RUNNER},
        "gh-aw.awf.version": get("GH_AW_INFO_AWF_VERSION"),
        "gh-aw.awmg.version": get("GH_AW_INFO_AWMG_VERSION"),
        "deployment.environment": "staging" if get("GH_AW_INFO_STAGED") == "true" else "production",
    }
    return known(ours) | own_resource(runner)


def own_resource(runner: Runner) -> dict[str, Any]:
    """What the standard variables say. As in any SDK, the service's own variable wins."""
    joined = (pair.partition("=") for pair in runner.get(RESOURCE).split(","))
    own = _unjoined(runner, "RESOURCE") or {unquote(key.strip()): unquote(value.strip()) for key, _, value in joined}
    return known(own) | known({"service.name": runner.get("OTEL_SERVICE_NAME")})


def common(runner: Runner, resource: Mapping[str, Any], caller: Mapping[str, Any], since: int) -> dict[str, Any]:
    """`since` says which of gh-aw's files are this job's."""
    get, info = runner.get, runner.document("aw_info.json", since)
    caller = caller or json_object(info.get("context"))
    engine = get("GH_AW_INFO_ENGINE_ID") or word(info, "engine_id")
    modified = info.get("body_modified", {"true": True, "false": False}.get(get("GH_AW_INFO_BODY_MODIFIED")))
    variants = runner.document("experiments/assignments.json", since)
    variants = {name: variants[name] for name in sorted(variants)[:16] if isinstance(variants[name], str)}
    facts = {
        "workflow.name": resource.get("gh-aw.workflow.name"),
        "job.name": get("GITHUB_JOB"),
        "run.id": get("GITHUB_RUN_ID"),
        "run.attempt": runner.attempt,
        "run.actor": get("GITHUB_ACTOR"),
        "repository": get("GITHUB_REPOSITORY"),
        "staged": info.get("staged") is True or get("GH_AW_INFO_STAGED") == "true",
        "engine.id": engine,
        "event_name": get("GITHUB_EVENT_NAME"),
        "frontmatter.source": get("GH_AW_INFO_FRONTMATTER_SOURCE") or word(info, "frontmatter_source"),
        "frontmatter.emoji": get("GH_AW_INFO_FRONTMATTER_EMOJI") or word(info, "frontmatter_emoji"),
        "frontmatter.body_modified": modified if isinstance(modified, bool) else None,
        **{name: word(caller, *keys) or word(info, *keys[:1]) for name, keys in _FROM_CALLER.items()},
        **_episode(runner, caller),
        **{f"experiment.{name}": variant for name, variant in variants.items()},
        "experiments": json.dumps(variants, separators=(",", ":")) if variants else None,
    }
    return known({f"gh-aw.{name}": value for name, value in facts.items()} | system(engine))


def system(engine: str) -> dict[str, str]:
    return {"gen_ai.system": SYSTEMS.get(engine, engine)}


def with_custom(runner: Runner, built_in: dict[str, Any]) -> dict[str, Any]:
    """`built_in`, and the workflow's `attributes`, in which `{{ name }}` stands for a built-in one's value."""
    given = runner.get(ATTRIBUTES)
    custom = _unjoined(runner, "ATTRIBUTE") or json_object(given)
    if given not in ("", "{}") and not custom:
        runner.report("gh_aw.config.invalid", f"{ATTRIBUTES} is not a JSON object, and was ignored")
    filled = {key: _TEMPLATE.sub(lambda name: word(built_in, name[1]), word(custom, key)) for key in custom}
    return built_in | {key: value for key, value in filled.items() if key not in built_in}


def triggering(event: Mapping[str, Any]) -> dict[str, Any]:
    """What an event's payload says of the item that started the run. No free text is taken but a label's name."""
    kind = next((kind for kind in ("pull_request", "issue", "discussion") if json_object(event.get(kind))), "")
    item = json_object(event.get(kind))
    facts = {
        "trigger.item_type": "pull_request" if "pull_request" in item else kind,
        "trigger.item_number": word(item, "number"),
        "trigger.label": word(json_object(event.get("label")), "name"),
        "trigger.comment_id": word(json_object(event.get("comment")), "id"),
        "deployment.state": word(json_object(event.get("deployment_status")), "state"),
        "workflow_run.conclusion": word(json_object(event.get("workflow_run")), "conclusion"),
    }
    return known({f"gh-aw.{name}": value for name, value in facts.items()})


def _episode(runner: Runner, caller: Mapping[str, Any]) -> dict[str, str]:
    """A hop is one workflow's run, and an episode is a chain of them."""
    run_id, attempt = runner.get("GITHUB_RUN_ID"), runner.attempt
    hop = f"{run_id}-{attempt}:{_workflow_ref(runner)}".removesuffix(":") if run_id else ""
    inherited = word(caller, "hop_id", "workflow_call_id")
    parent = word(caller, "parent_hop_id") or ("" if inherited == hop else inherited)
    episode = word(caller, "episode_id") or inherited or hop
    return {
        "episode.id": episode,
        "episode.kind": episode and ("workflow_call" if parent else "run"),
        **dict.fromkeys(("hop.id", "workflow_call.id"), hop),
        **dict.fromkeys(("hop.parent_id", "workflow_call.parent_id"), parent),
    }


def _workflow_name(runner: Runner) -> str:
    return runner.get("GH_AW_INFO_WORKFLOW_NAME", "GH_AW_SETUP_WORKFLOW_NAME", "GITHUB_WORKFLOW")


def _workflow_ref(runner: Runner) -> str:
    return runner.get("GH_AW_CURRENT_WORKFLOW_REF", "GITHUB_WORKFLOW_REF")


def _unjoined(runner: Runner, kind: str) -> dict[str, str]:
    given = (value for name, value in sorted(runner.environ.items()) if re.fullmatch(rf"GITPLUS_{kind}_\d+", name))
    return {key: value for key, _, value in (pair.partition("=") for pair in given)}
