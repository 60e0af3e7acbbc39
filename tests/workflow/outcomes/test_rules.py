import hashlib
import time

import pytest

from gitplus.errors import BadInput
from gitplus.workflow.github import GitHub
from gitplus.workflow.outcomes.items import read_items
from gitplus.workflow.outcomes.rules import evaluate
from tests.workflow.outcomes.github import BOT, CLOSED, EARLIER, LATER, MERGED, OPEN, PERSON, line, untouched, write

PULL, ISSUE = line("create_pull_request"), line("create_issue")
COMMENT = line("add_comment", url="https://github.com/example/demo/issues/1#issuecomment-9")
LABELS = line("add_labels", labelsAdded=["Bug", "old"], labelsBefore=["old"])
REVIEWER = line("add_reviewer", metadata={"requested_reviewers": ["reviewer"]})
AFTER = {"title": "t", "body_hash": hashlib.sha256(b"a\nb").hexdigest()}
UPDATE = line("update_issue", before_state={"title": "t", "body_hash": "0"}, after_state=AFTER)
DISPATCH = line("dispatch_workflow", None, metadata={"run_id": 5})
DROPPED = {"issues/1": CLOSED | {"state_reason": "not_planned"}}
OWN = {"issues/comments/9": {"id": 9, "created_at": "2026-03-01T10:00:00Z", "reactions": {"total_count": 0}}}


def closers(*actors):
    """After a page and more of other events."""
    return {"issues/1/events": [{"event": "labeled"}] * 150 + [{"event": "closed", "actor": one} for one in actors]}


def by(user, time=LATER):
    return [{"user": user, "created_at": time, "submitted_at": time}]


@pytest.fixture
def judge(github, tmp_path):
    def ask(*lines, patience=120):
        client = GitHub(github.env, patience, lambda _: None, ask.slept.append)
        return [evaluate(item, client) for item in read_items(write(tmp_path / "items", *lines), None)]

    ask.slept = []
    return ask


@pytest.mark.parametrize(
    ("item", "things", "result"),
    [
        (PULL, {"pulls/1": MERGED}, "accepted"),
        (PULL, {"pulls/1": CLOSED}, "rejected"),
        (PULL, {"pulls/1": OPEN}, "pending"),
        (PULL, {}, "rejected"),
        (PULL, {"pulls": None}, "error"),
        (PULL, {"pulls/1": {}}, "error"),
        (PULL | {"url": "https://github.com/example/demo/issues/1"}, {"issues/1": OPEN}, "pending"),
        (ISSUE, {"issues/1": CLOSED | {"state_reason": "completed"}}, "accepted"),
        (ISSUE, {"issues/1": OPEN | {"state_reason": "reopened"}}, "pending"),
        (ISSUE, DROPPED | closers(PERSON, BOT), "lifecycle"),
        (ISSUE, DROPPED | closers(BOT, PERSON), "rejected"),
        (ISSUE, DROPPED, "error"),
        (ISSUE, {}, "rejected"),
        (COMMENT, {"issues/comments/9": {"reactions": {"total_count": 1}}}, "accepted"),
        (COMMENT, OWN | {"issues/1/comments": by(BOT) * 100 + by(PERSON)}, "accepted"),
        (COMMENT, OWN | {"issues/1/comments": by(PERSON, EARLIER) + by(BOT) + [by(PERSON)[0] | {"id": 9}]}, "pending"),
        (COMMENT, {}, "rejected"),
        (line("add_comment", id=9, url="https://github.com/example/demo/discussions/1"), {}, "unknown"),
        (LABELS, {"issues/1/labels": [{"name": "bug"}]}, "accepted"),
        (LABELS, {"issues/1/labels": [{"name": "old"}]}, "rejected"),
        (LABELS, {}, "error"),
        (line("add_labels"), {}, "unknown"),
        (line("close_issue"), {"issues/1": OPEN}, "rejected"),
        (line("close_issue"), {"issues/1": CLOSED} | closers(BOT), "lifecycle_close"),
        (line("close-pull-request"), {"pulls/1": CLOSED} | closers(PERSON), "accepted"),
        (line("close_pull_request"), {"pulls/1": MERGED}, "rejected"),
        (REVIEWER, {"pulls/1/reviews": by(PERSON)}, "accepted"),
        (REVIEWER, {"pulls/1/reviews": by(BOT), "pulls/1": MERGED}, "ignored"),
        (REVIEWER, {"pulls/1/reviews": by(PERSON, EARLIER), "pulls/1": OPEN}, "pending"),
        (UPDATE, {"issues/1": {"title": "other", "body": "a \r\nb\n"}}, "accepted"),
        (UPDATE, {"issues/1": {"title": "t", "body": None}}, "rejected"),
        (line("update_pull_request", after_state={"base": "m"}), {"pulls/1": {"base": {"ref": "m"}}}, "accepted"),
        (line("update_issue"), {}, "unknown"),
        (DISPATCH, {"actions/runs/5": {"conclusion": "success"}}, "accepted"),
        (DISPATCH, {"actions/runs/5": {"conclusion": "failure"}}, "rejected"),
        (DISPATCH, {"actions/runs/5": {"conclusion": None}}, "pending"),
        (line("create_discussion"), {}, "unknown"),
        (line("resolve_pull_request_review_thread"), {}, "unknown"),
        (ISSUE | {"provider": "jira"}, {}, "unknown"),
        (ISSUE | {"repo": "example/.."}, {}, "unknown"),
        ({"type": "noop"}, {}, "skipped"),
    ],
)
def test_each_rule(github, judge, item, things, result):
    github.things |= things
    assert judge(item)[0].result == result


@pytest.mark.parametrize(
    ("things", "zero_touch"),
    [
        ({"issues/1/comments": by(BOT)}, True),
        ({"pulls/1/commits": [{"author": PERSON, "commit": {"committer": {"date": EARLIER}}}]}, True),
        ({"issues/1/comments": by(PERSON)}, False),
        ({"pulls/1/reviews": by(PERSON)}, False),
        ({"pulls/1/commits": [{"author": None, "commit": {"committer": {"date": LATER}}}]}, False),
        ({"pulls/1/reviews": None}, None),
        ({"pulls/1": MERGED | {"commits": 300}}, None),
    ],
)
def test_zero_touch_needs_all_three_lists(github, judge, things, zero_touch):
    github.things |= {"pulls/1": MERGED} | untouched(1) | things
    (finding,) = judge(PULL)
    assert (finding.result, finding.zero_touch) == ("accepted", zero_touch)


SECONDARY = (403, {}, {"message": "You have exceeded a secondary rate limit"})


@pytest.mark.parametrize(
    ("refusals", "slept", "result"),
    [
        ([(429, {"retry-after": "7"}, {})], [7], "pending"),
        ([SECONDARY, SECONDARY], [60, 120], "pending"),
        ([SECONDARY] * 3, [60, 120], "error"),
        ([(429, {"retry-after": "1"}, {})] * 9, [1] * 4, "error"),
        ([(403, {}, {"message": "Resource not accessible"})], [], "error"),
        ([(502, {}, b"<html>")], [0.5], "pending"),
        ([(500, {}, {})] * 3, [0.5, 2], "error"),
        ([(200, {}, b"<html>")], [], "error"),
        ([(301, {"location": "/repos/example/demo/pulls/1"}, {})], [], "pending"),
    ],
)
def test_limits_and_errors(github, judge, refusals, slept, result):
    github.things["pulls/1"], github.refusals = OPEN, list(refusals)
    assert (judge(PULL, patience=200)[0].result, judge.slept) == (result, slept)


@pytest.mark.parametrize(("status", "first"), [(200, "pending"), (403, "error")])
def test_no_request_follows_a_spent_limit(github, judge, status, first):
    github.refusals = [(status, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": int(time.time()) + 3000}, OPEN)]
    assert [finding.result for finding in judge(PULL, ISSUE)] == [first, "error"]
    assert (len(github.asked), judge.slept) == (1, [])


def test_a_refused_token_is_tried_once(github, judge):
    github.refusals = [(401, {}, {})]
    assert ([finding.detail for finding in judge(PULL, ISSUE)], len(github.asked)) == (["401"] * 2, 1)


def test_the_token_goes_to_the_api_alone(github, judge, scripted):
    heard = []
    other = scripted(lambda *request: heard.append(request) or (200, {}, []))
    github.refusals = [(301, {"location": other}, {}), (200, {"link": f'<{other}>; rel="next"'}, [])]
    github.things["issues/1"] = OPEN
    found = judge(PULL, LABELS, ISSUE | {"url": f"{other}/example/demo/issues/1"})
    assert ([finding.detail for finding in found], heard) == (["other host", "other host", "open"], [])


@pytest.mark.parametrize("coding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it(tmp_path, coding):
    clean = write(tmp_path / "clean", PULL, LABELS)
    (tmp_path / "saved").write_bytes(f"\n{clean.read_text() * 2}".replace("\n", "\r\n \r\n").encode(coding))
    assert read_items(tmp_path / "saved", None) == read_items(clean, None)


def test_a_line_that_is_no_item_is_named(tmp_path):
    with pytest.raises(BadInput, match="items:2 "):
        read_items(write(tmp_path / "items", PULL, [1]), None)
