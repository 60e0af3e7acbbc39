"""The `on` of a workflow: gh-aw's schedules in words, who may start an agent, and the input that carries context."""

import re
import zlib
from typing import Any

from gitplus.workflow.contract.table import Table, as_list, as_text

CONTEXT_INPUT = "aw_context"
INSIDERS_ONLY = ("schedule", "workflow_dispatch", "repository_dispatch", "push", "merge_group")
"""Events that only someone with write access can cause."""
EVENTS = (
    *INSIDERS_ONLY,
    *("branch_protection_rule", "check_run", "check_suite", "create", "delete", "deployment", "deployment_status"),
    *("discussion", "discussion_comment", "fork", "gollum", "issue_comment", "issues", "label", "milestone"),
    *("page_build", "public", "pull_request", "pull_request_review", "pull_request_review_comment"),
    *("pull_request_target", "registry_package", "release", "status", "watch", "workflow_call", "workflow_run"),
)
FILTERS = (
    *("types", "branches", "branches-ignore", "tags", "tags-ignore", "paths", "paths-ignore"),
    *("inputs", "outputs", "secrets", "workflows"),
)

_DAYS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
_CRON = re.compile(r"[\d*][\w*,/-]*(?: [\w*,/-]+){4}").fullmatch
_EVERY = re.compile(r"every ([1-9]\d?) ?(m|minutes?|h|hours?|d|days?)").fullmatch
_CALENDAR = re.compile(
    rf"(?:daily|(weekly)(?: on ({'|'.join(_DAYS)}))?)(?: (?:at|around) ([01]?\d|2[0-3]):([0-5]\d))?( on weekdays)?"
).fullmatch
_MAX_DISPATCH_INPUTS = 25


def events(workflow: Table) -> Table:
    """`on` as a mapping, whichever of its three forms was used."""
    declared = workflow.get("on")
    if not declared or isinstance(declared, Table):
        return workflow.table("on")
    return workflow.made(dict.fromkeys(map(as_text, as_list(declared))), "on")


def accept_context(workflow: Table, secrets: list[str]) -> None:
    """Let a caller or dispatcher pass its trace. A called workflow that lists its secrets must list ours too."""
    triggers = events(workflow)
    for event in ("workflow_call", "workflow_dispatch"):
        if event not in triggers:
            continue
        workflow["on"] = triggers
        trigger = triggers[event] = triggers.table(event)
        inputs = trigger.table("inputs")
        if CONTEXT_INPUT not in inputs and (event == "workflow_call" or len(inputs) < _MAX_DISPATCH_INPUTS):
            inputs[CONTEXT_INPUT] = {"description": "The caller's trace context.", "required": False, "type": "string"}
            trigger["inputs"] = inputs
        if listed := trigger.table("secrets"):
            known = {name.upper() for name in listed} | {"GITHUB_TOKEN"}
            listed.update({name: {"required": False} for name in secrets if name not in known})


def schedule(triggers: Table, workflow_id: str) -> list[Any]:
    """The schedule as Actions wants it."""
    declared = triggers["schedule"]
    found = []
    for item in as_list(declared):
        entry = item if isinstance(item, dict) else {"cron": item}
        line = cron(as_text(entry.get("cron")), workflow_id)
        if line is None:
            remedy = "Write cron, or hourly, daily, weekly, `weekly on monday`, `daily at 14:00` or `every 2 hours`."
            raise triggers.fault("schedule", "this schedule is not understood", remedy)
        found.append({**entry, "cron": line})
    return found


def cron(words: str, workflow_id: str) -> str | None:
    """A schedule as cron. What the words leave open follows from the workflow's id, to spread runs out."""
    words, seed = " ".join(words.split()), zlib.crc32(workflow_id.encode())
    minute, hour, day = seed % 60, seed // 60 % 24, seed // 1440 % 7
    if every := _EVERY("every 1h" if words.lower() == "hourly" else words.lower()):
        step = int(every[1])
        return {
            "m": f"*/{step} * * * *" if 5 <= step < 60 else None,
            "h": f"{minute} */{step} * * *" if step < 24 else None,
            "d": f"{minute} {hour} */{step} * *" if step < 32 else None,
        }[every[2][0]]
    if found := _CALENDAR(words.lower()):
        weekly, named, hours, minutes, weekdays = found.groups()
        days = str(_DAYS.index(named) if named else day) if weekly else "1-5" if weekdays else "*"
        return None if weekly and weekdays else f"{int(minutes or minute)} {int(hours or hour)} * * {days}"
    return words if _CRON(words) else None
