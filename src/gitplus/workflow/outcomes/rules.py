"""The rule for each type of safe output, from gh-aw's outcome specification 1.0.4. Age alone decides nothing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from gitplus.records.session import OutcomeResult
from gitplus.workflow.github import PUBLIC_API, GitHub, Json, Missing, Unanswered
from gitplus.workflow.loose import json_object
from gitplus.workflow.outcomes.items import Item
from gitplus.workflow.outcomes.replies import as_entry, counts_of, is_bot, is_open, names, state_of, time_of

_SKIPPED = ("noop", "missing_tool", "missing_data", "incomplete")
_FAILED_RUNS = ("failure", "timed_out", "cancelled", "action_required", "startup_failure")


@dataclass
class Finding:
    """`detail` is our own wording, never GitHub's. `at` is when it was settled, in milliseconds, if that is known."""

    result: OutcomeResult
    detail: str
    at: int | None = None
    zero_touch: bool | None = None
    counts: dict[str, int] = field(default_factory=dict)
    error: Unanswered | None = None


class Subject:
    """One item, and the way to ask about it."""

    def __init__(self, item: Item, github: GitHub) -> None:
        self.item, self._github = item, github

    def one(self, path: str) -> Json:
        return self._github.one(f"repos/{self.item.repository}/{path.format(self.item.number)}")

    def all(self, path: str) -> list[Json]:
        return self._github.all(f"repos/{self.item.repository}/{path.format(self.item.number)}")

    def can_list(self, things: str) -> None:
        """Raises Unanswered if the token cannot."""
        self._github.page(f"{self._github.address}/repos/{self.item.repository}/{things}?per_page=1")

    def by_people(self, entries: Iterable[Json], time: str, since: int | None) -> list[Json]:
        """Those that no bot made, from `since` on. GitHub's times are whole seconds."""
        start = (since or 0) // 1000 * 1000
        return [one for one in entries if not is_bot(one.get("user")) and (time_of(one, time) or -1) >= start]


def evaluate(item: Item, github: GitHub) -> Finding:
    """Never raises: what GitHub did not say is an `error`."""
    if item.type.removeprefix("report_") in _SKIPPED:
        return Finding("skipped", "changes nothing")
    if item.type not in RULES or item.place == "discussions" or item.told.get("provider", "github") != "github":
        return Finding("unknown", "no rule for it")
    if not (item.repository and item.number) or (item.type == "add_comment" and not item.comment):
        return Finding("unknown", "its line does not identify it")
    subject = Subject(item, github)
    try:
        if github.address == PUBLIC_API and item.host not in ("", "github.com"):
            raise Unanswered("other_host", "It is not on github.com", "Set GITHUB_API_URL to its server's API.")
        return RULES[item.type](subject)
    except Unanswered as error:
        return Finding("error", error.kind.replace("_", " "), error=error)


def _created(subject: Subject, path: str, listing: str) -> Json | None:
    """`None` if it was deleted. What the token may not see is a 404 too, so it must be able to list such things."""
    try:
        return subject.one(path)
    except Missing:
        subject.can_list(listing)
        return None


def _pull_request(subject: Subject) -> Finding:
    if subject.item.place == "issues":  # gh-aw opens an issue when it cannot push.
        return _issue(subject)
    if (pull := _created(subject, "pulls/{}", "pulls")) is None:
        return Finding("rejected", "deleted")
    if pull.get("merged"):
        return Finding("accepted", "merged", time_of(pull, "merged_at"), _untouched(subject, pull), counts_of(pull))
    if is_open(pull):
        return Finding("pending", "open", counts=counts_of(pull))
    return Finding("rejected", "closed without a merge", time_of(pull, "closed_at"), counts=counts_of(pull))


def _untouched(subject: Subject, pull: Json) -> bool | None:
    """Unknown unless comments, reviews and commits were all read. GitHub lists at most 250 commits."""
    since = subject.item.created or time_of(pull, "created_at")
    try:
        comments, reviews = subject.all("issues/{}/comments"), subject.all("pulls/{}/reviews")
        commits = subject.all("pulls/{}/commits")
    except Unanswered:
        return None
    pushed = list(map(as_entry, commits))
    lists = ((comments, "created_at"), (reviews, "submitted_at"), (pushed, "date"))
    if any(subject.by_people(entries, time, since) for entries, time in lists):
        return False
    return True if pull.get("commits") in (None, len(commits)) else None


def _issue(subject: Subject) -> Finding:
    if (issue := _created(subject, "issues/{}", "issues")) is None:
        return Finding("rejected", "deleted")
    reason, at, counts = issue.get("state_reason"), time_of(issue, "closed_at"), counts_of(issue)
    if is_open(issue):
        return Finding("pending", "open", counts=counts)
    if reason == "completed":
        return Finding("accepted", "completed", at, counts=counts)
    if reason not in ("not_planned", "duplicate"):
        return Finding("unknown", "closed with no reason", counts=counts)
    if _closed_by_bot(subject):
        return Finding("lifecycle", "closed by a bot", at, counts=counts)
    return Finding("rejected", f"closed as {str(reason).replace('_', ' ')}", at, counts=counts)


def _comment(subject: Subject) -> Finding:
    own = subject.item.comment
    if (comment := _created(subject, f"issues/comments/{own}", "issues")) is None:
        return Finding("rejected", "deleted")
    counts = counts_of(comment)
    if counts.get("reactions_total"):
        return Finding("accepted", "has a reaction", counts=counts)
    others = (one for one in subject.all("issues/{}/comments") if one.get("id") != own)
    if replies := subject.by_people(others, "created_at", time_of(comment, "created_at") or subject.item.created):
        return Finding("accepted", "has a reply", time_of(replies[0], "created_at"), counts=counts)
    return Finding("pending", "no reaction or reply", counts=counts)


def _labels(subject: Subject) -> Finding:
    told = subject.item.told
    before = told.get("labelsBefore", json_object(told.get("before_state")).get("labels"))
    after = told.get("labelsAdded", told.get("labels", json_object(told.get("after_state")).get("labels")))
    if not (added := names(after) - names(before)):
        return Finding("unknown", "no added label was recorded")
    kept = added <= names(subject.all("issues/{}/labels"))
    return Finding("accepted", "labels kept") if kept else Finding("rejected", "a label was removed")


def _closing(subject: Subject) -> Finding:
    thing = subject.one("pulls/{}" if subject.item.type == "close_pull_request" else "issues/{}")
    if thing.get("merged"):
        return Finding("rejected", "merged", time_of(thing, "merged_at"))
    if is_open(thing):
        return Finding("rejected", "reopened")
    if _closed_by_bot(subject):
        return Finding("lifecycle_close", "closed by a bot", time_of(thing, "closed_at"))
    return Finding("accepted", "closed by a person", time_of(thing, "closed_at"))


def _reviewer(subject: Subject) -> Finding:
    if not (asked := names(subject.item.metadata.get("requested_reviewers"))):
        return Finding("unknown", "no reviewer was recorded")
    start = (subject.item.created or 0) // 1000 * 1000
    for review in subject.all("pulls/{}/reviews"):
        if names([review.get("user")]) & asked and (at := time_of(review, "submitted_at")) and at >= start:
            return Finding("accepted", "reviewed", at)
    if is_open(pull := subject.one("pulls/{}")):
        return Finding("pending", "no review yet")
    return Finding("ignored", "closed without the review", time_of(pull, "closed_at"))


def _update(subject: Subject) -> Finding:
    """Only the fields that the update changed are compared."""
    before, after = (state_of(json_object(subject.item.told.get(name))) for name in ("before_state", "after_state"))
    if not (changed := {name: value for name, value in after.items() if name not in before or before[name] != value}):
        return Finding("unknown", "no change was recorded")
    now = state_of(subject.one("pulls/{}" if subject.item.type == "update_pull_request" else "issues/{}"))
    kept = all(now.get(name) == value for name, value in changed.items())
    return Finding("accepted", "update kept") if kept else Finding("rejected", "update undone or replaced")


def _dispatch(subject: Subject) -> Finding:
    run = subject.one("actions/runs/{}")
    conclusion, at = run.get("conclusion"), time_of(run, "updated_at")
    if conclusion is None:
        return Finding("pending", "still running")
    if conclusion == "success":
        return Finding("accepted", "run succeeded", at)
    return Finding("rejected", "run failed", at) if conclusion in _FAILED_RUNS else Finding("ignored", "no effect", at)


RULES: dict[str, Callable[[Subject], Finding]] = {
    "create_pull_request": _pull_request,
    "create_issue": _issue,
    "add_comment": _comment,
    "add_labels": _labels,
    "close_issue": _closing,
    "close_pull_request": _closing,
    "add_reviewer": _reviewer,
    "update_issue": _update,
    "update_pull_request": _update,
    "dispatch_workflow": _dispatch,
}


def _closed_by_bot(subject: Subject) -> bool:
    closings = [event for event in subject.all("issues/{}/events") if event.get("event") == "closed"]
    closings.sort(key=lambda event: time_of(event, "created_at") or 0)
    return bool(closings) and is_bot(closings[-1].get("actor"))
