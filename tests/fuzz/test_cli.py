"""The command line's own small parsers give a right result or a clear refusal, whatever is typed."""

import os
import re
from contextlib import suppress
from datetime import datetime, timedelta
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitplus.audit.moments import parse_moment
from gitplus.cli import durations, options, terminal
from gitplus.errors import BadInput
from gitplus.git.repository import Repository
from gitplus.links.question import File, file_in
from gitplus.team import policy_hook
from tests.cli.command_lines import fault_in
from tests.support.sandbox import Sandbox

SPANS = {
    "s": timedelta(seconds=1),
    "min": timedelta(minutes=1),
    "hours": timedelta(hours=1),
    "d": timedelta(days=1),
    "weeks": timedelta(weeks=1),
    "mo": timedelta(days=30),
    "y": timedelta(days=365),
}
ARGUMENT = st.characters(exclude_characters="\0", exclude_categories=["Cs"]) | st.just("\udce9")
"""What can reach a program as an argument: no NUL, but bytes that are not UTF-8."""


@st.composite
def near(draw, *valid):
    """A valid text with a piece replaced, or anything at all."""
    text, noise = draw(st.sampled_from(valid)), "".join(draw(st.lists(st.sampled_from("09:-.#/ TZ+^@{") | ARGUMENT)))
    start = draw(st.integers(0, len(text)))
    return text[:start] + noise + text[draw(st.integers(start, len(text))) :]


@given(st.integers(0, 1000), st.sampled_from(["", " ", "."]), st.sampled_from(list(SPANS)), st.booleans())
def test_a_span_reads_as_its_length(count, gap, unit, shouted):
    text = f" {count}{gap}{unit.upper() if shouted else unit}\r\n"
    assert timedelta(milliseconds=durations.milliseconds(text, "it")) == count * SPANS[unit]


@given(near("90d", "12 hours", "30m", "3600"), st.booleans())
def test_any_other_span_is_one_number_and_a_unit_or_is_refused(text, short):
    with suppress(BadInput):
        found = durations.milliseconds(text, "it", short=short)
        [number] = map(int, re.findall(r"\d+", text))
        assert found % (1000 * number) == 0 if number else found == 0
        assert datetime.now() - timedelta(milliseconds=found)


@pytest.mark.parametrize("text", ["6m", "6M", "6 m"])
def test_m_is_minutes_only_where_nobody_means_months(text):
    assert durations.milliseconds(text, "--ttl", short=True) == 360_000
    with pytest.raises(BadInput, match="Write 6min or 6mo"):
        durations.milliseconds(text, "--older-than")


def test_a_date_is_no_span():
    assert list(filter(durations.is_span, ["today", "yesterday", "20270630", "2027-06-30", "9 days"])) == ["9 days"]


@given(near("2027-01-31T09:00+02:00", "yesterday", "7d", "0001-01-01", "9999-12-31", "2 weeks ago"), st.booleans())
def test_a_moment_has_its_offset_or_is_refused(text, end):
    with suppress(BadInput):
        assert parse_moment(text, end=end).utcoffset() is not None


@given(st.lists(st.text()))
def test_a_list_with_commas_loses_nothing_but_commas_and_blanks(values):
    items = options.listed(None, None, values)
    assert options.listed(None, None, [",".join(items)]) == items
    assert "".join("".join(items).split()) == "".join("".join(values).replace(",", "").split())


@given(st.text(st.sampled_from("ab `")), st.integers(40, 60))
def test_folding_a_message_keeps_its_words(text, columns):
    assert terminal._folded(f"git+: {text}", columns).split() == ["git+:", *text.split()]


@given(near("sync", "session").filter(lambda word: not word.startswith("-")))
def test_any_word_is_a_command_or_is_refused_by_name(word):
    assert (fault := fault_in([word], whole=False)) is None or repr(word) in fault


@given(near(f"{'0' * 40} {'a' * 40} refs/heads/main\n"))
def test_a_hooks_input_is_moves_or_is_refused(text):
    with suppress(BadInput):
        assert all(ref in text for ref in policy_hook.updates(text.encode(errors="surrogateescape")))


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    sandbox = Sandbox.create(tmp_path_factory.mktemp("targets").resolve() / "home")
    for name in ("app.py", "a:1"):
        (sandbox.repo / name).touch()
    sandbox.git("add", ".")
    sandbox.git("commit", "-qm", "Start")
    with patch.dict(os.environ, sandbox.env, clear=True):
        return Repository.discover(sandbox.repo)


@settings(max_examples=settings().max_examples // 2)
@given(
    st.sampled_from(["app.py", "a:1"]),
    st.integers(1, 10**8),
    st.integers(0, 99),
    st.sampled_from([":{}-{}", "#L{}-L{}"]),
)
def test_a_target_reads_as_its_file_and_lines(checkout, name, first, more, form):
    target = name + form.format(first, first + more)
    assert file_in(checkout, target, checkout.work_tree, None) == File(name, (first, first + more))


@settings(max_examples=settings().max_examples // 2)
@given(near("app.py:3-5", "./app.py", "main..HEAD", "HEAD"))
def test_any_other_target_is_a_file_that_exists_or_commits_or_is_refused(checkout, target):
    with suppress(BadInput):
        file = file_in(checkout, target, checkout.work_tree, None)
        assert file is None or (file.path in ("app.py", "a:1") and (not file.span or 0 < file.span[0] <= file.span[1]))
