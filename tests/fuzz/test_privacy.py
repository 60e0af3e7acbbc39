"""The secret scanner finds a credential wherever it stands, spares names, and reads any text once."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitplus.errors import BadInput
from gitplus.privacy import labels
from gitplus.privacy.labels import error_class, identifier, label
from gitplus.privacy.secrets import DEFAULT, REDACTED, Scanner
from gitplus.records import ids

BODY = "MADEUP0123456789"
PREFIXES = "ghp_ gho_ github_pat_ glpat- npm_ hf_ pypi- gsk_ xai- xoxb- sk- sk-ant- sk_live_ rk_test_ AKIA ASIA"
SECRETS = [prefix + BODY for prefix in PREFIXES.split()] + [f"AIza{BODY * 2}", f"ya29.{BODY * 2}"]
SECRETS += [f"eyJ{BODY}.eyJ{BODY}.{BODY}", f"https://me:{BODY}@example.com", f"api_key={BODY}"]
JOINTS = [" ", "\n", "\\n", "/", ":", "=", '"', "-", ".", "_", "__", "%3D", "%20"]
RUNS = ["a", "_", "sk-", "_sk-", "npm_a_", "hf_a-", "eyJ", "eyJaaaaaaaa.", "-eyJ", "%20eyJ", "://", "://a:", "token="]
RUNS += ["bearer ", "basic a", "-----BEGIN ", "-----BEGIN PRIVATE KEY-----", "AKIA", "_AIza", "secret:    ", "\\n"]
TEXT = st.lists(st.text(max_size=3) | st.sampled_from(JOINTS + RUNS), max_size=6).map("".join)


@given(TEXT, st.sampled_from(JOINTS), st.sampled_from(SECRETS), st.sampled_from(" \n\"'"), TEXT)
def test_a_credential_is_found_wherever_it_stands(before, joint, secret, end, after):
    text = before + joint + secret + end + after
    assert DEFAULT.finds(text)
    assert BODY not in DEFAULT.scrub(text)
    assert (label(text), identifier(text), error_class(text)) == (None, None, "_OTHER")


@pytest.mark.parametrize("secret", SECRETS)
def test_no_name_in_the_chain_can_carry_one(secret):
    assert [identifier(form % secret) for form in ("%s", "mcp__server__%s", "call_%s", "%s_tool")] == [None] * 4
    with pytest.raises(BadInput) as refusal:
        ids.checked_session(secret)
    assert BODY not in str(refusal.value)


@given(TEXT)
def test_text_changes_only_if_something_is_found(text):
    assert (DEFAULT.scrub(text) != text) == DEFAULT.finds(text)


@pytest.mark.parametrize(
    "name",
    [
        "npm_install_dependencies",
        "mcp__hub__hf_search_models_by_task",
        "xai-grok-4-fast-reasoning",
        "risk-assessment-agent-2027",
        "mcp__ops__task-runner-for-2027-builds",
        "toolu_01A09q90qw90lq917835lq9",
    ],
)
def test_names_pass(name):
    assert label(name) == identifier(name) == name


def test_a_pattern_that_can_match_nothing_finds_only_what_it_spells():
    scanner = Scanner(["(ACME[0-9]+)?"])
    assert (scanner.finds("plain"), scanner.scrub("a ACME1 b")) == (False, f"a {REDACTED} b")


def test_a_repositorys_own_patterns_close_the_gate_to_names_and_ids(monkeypatch):
    monkeypatch.setattr(labels, "_own", {})
    assert label("deploy-BADGE77")
    labels.withhold(["(", "BADGE[0-9]+"])
    assert (label("deploy-BADGE77"), identifier("call_BADGE77"), identifier("call_1")) == (None, None, "call_1")


@pytest.mark.parametrize("unit", RUNS)
def test_a_long_run_is_no_hang(unit):
    """A scan that grew with the square of the length would take minutes. `python -m bench knowledge` has the ratio."""
    assert BODY not in DEFAULT.scrub(f"{unit * (100_000 // len(unit))} ghp_{BODY}")
