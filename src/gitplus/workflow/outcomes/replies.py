"""Picks values out of GitHub's objects, and out of the snapshots that gh-aw takes of them."""

import hashlib
from typing import Any

from gitplus.records import ids
from gitplus.workflow.github import Json, Unanswered
from gitplus.workflow.loose import json_list, json_object

_SIZES = ("comments", "review_comments", "changed_files", "additions", "deletions")
_REACTIONS = {
    "total": ("total_count",),
    "positive": ("+1", "heart", "hooray", "rocket"),
    "negative": ("-1", "confused"),
}


def is_bot(user: object) -> bool:
    """An account that was deleted, or a commit's author who has none, counts as a person."""
    told = json_object(user)
    return told.get("type") == "Bot" or str(told.get("login")).endswith("[bot]")


def is_open(thing: Json) -> bool:
    if thing.get("state") not in ("open", "closed"):
        raise Unanswered("malformed_reply", "GitHub's reply has no state", "Check GITHUB_API_URL.")
    return bool(thing["state"] == "open")


def time_of(thing: Json, name: str) -> int | None:
    return ids.milliseconds_of(str(thing.get(name)))


def as_entry(commit: Json) -> Json:
    """A commit's account and time, in the shape of a comment's."""
    committer = json_object(json_object(commit.get("commit")).get("committer"))
    return {"user": commit.get("author"), "date": committer.get("date")}


def names(listed: object) -> set[str]:
    """Labels or logins, as text or as objects. GitHub ignores their case."""
    found = (one.get("login", one.get("name")) if isinstance(one, dict) else one for one in json_list(listed))
    return {name.strip().lower() for name in found if isinstance(name, str)}


def counts_of(thing: Json) -> dict[str, int]:
    counts = {name: thing[name] for name in _SIZES if type(thing.get(name)) is int}
    if reactions := {name: count for name, count in json_object(thing.get("reactions")).items() if type(count) is int}:
        counts |= {f"reactions_{kind}": sum(reactions.get(one, 0) for one in ones) for kind, ones in _REACTIONS.items()}
    return counts


def state_of(thing: Json) -> dict[str, Any]:
    """The fields that an update can change, so that a snapshot and the live object compare equal."""
    state: dict[str, Any] = {
        name: str(thing[name]).strip() for name in ("title", "state", "body_hash") if name in thing
    }
    state |= {name: names(thing[name]) for name in ("labels", "assignees") if name in thing}
    if "body" in thing:
        lines = str(thing["body"] or "").replace("\r\n", "\n").split("\n")
        body = "\n".join(line.rstrip(" \t") for line in lines).strip()
        state["body_hash"] = hashlib.sha256(body.encode(errors="replace")).hexdigest()
    if "draft" in thing:
        state["draft"] = thing["draft"] is True
    if base := thing.get("base"):
        state["base"] = base.get("ref") if isinstance(base, dict) else base
    if head := thing.get("head_sha") or json_object(thing.get("head")).get("sha"):
        state["head_sha"] = head
    return state
