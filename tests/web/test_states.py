"""The page as the repository changes under it, and when something is missing or wrong."""

import pytest

from tests.support.sandbox import Sandbox
from tests.support.ui import serving
from tests.web.scene import call, ingest

pytestmark = pytest.mark.ui

MARKUP = "</script><img src=x onerror=alert(1)><!--"


def test_it_updates_as_an_agent_is_recorded(sandbox, ui, window):
    page = window.open(ui)
    window.sees("No session has been recorded here yet", "git+ run -- claude")
    assert window.barriers() == []
    ingest(sandbox, "claude")
    page.get_by_role("link", name="claude").click()
    window.rows().first.click()
    window.sees("Invocation 1 ")
    sandbox.record(call("newest-model"), session="claude")
    window.sees("newest-model", "Invocation 1 ")


def test_a_long_list_draws_what_is_in_sight_and_follows_its_end(sandbox, ui, window):
    sandbox.record(*(call(f"model-{number}") for number in range(1, 901)))
    page = window.open(ui, "sessions/s?i=700")
    window.sees("model-700", within="[aria-selected=true]")
    assert window.rows().count() < 60
    page.keyboard.press("End")
    window.sees("Invocation 900 ")
    sandbox.record(*(call(f"later-{number}") for number in range(50)))
    window.sees("later-49", within="[role=rowgroup]")


def test_a_clone_says_to_sync_and_shows_what_a_sync_lands(sandbox, window, tmp_path):
    sandbox.git("init", "--bare", tmp_path / "remote")
    sandbox.git("remote", "add", "origin", tmp_path / "remote")
    ingest(sandbox, "gemini")
    sandbox.gitplus("sync")
    clone = Sandbox.create(tmp_path / "other")
    clone.git("clone", tmp_path / "remote", "../clone")
    with serving(clone := clone.at(clone.home / "clone")) as ui:
        window.open(ui)
        window.sees("Records are not fetched", "git+ sync")
        clone.record(call())
        clone.gitplus("session", "open", "--session", "s", "--prompt", "A newcomer's prompt")
        clone.gitplus("sync")
        window.sees("gemini", "Verified", within="[role=rowgroup]")
        window.rows().filter(has_text="Partly counted").click()
        window.sees("Signer not admitted: 2 records", "git+ hub grant SHA256:", "Summed apart")
        assert "100" not in window.page.locator(".stats").inner_text()
        window.page.get_by_role("link", name="Work").click()
        window.sees("Prompts: not trusted", "A newcomer's prompt")


def test_redacted_and_damaged_records_say_what_to_do(sandbox, ui, window):
    sandbox.gitplus("session", "open", "--session", "s", "--prompt", "A private prompt")
    sandbox.record(call(), call(), call())
    page = window.open(ui, "sessions/s")
    window.sees("A private prompt")
    sandbox.gitplus("redact", "refs/hub/session/s", "--reason", "private")
    window.sees("Redacted: 1 record", "Nothing needs doing")
    assert "A private prompt" not in page.content()
    sandbox.git("update-ref", "refs/hub/trace/s", "refs/hub/trace/s~")
    window.sees("Damaged", "Rewound: 1 record", "git update-ref refs/hub/trace/s")
    assert window.barriers() == []
    window.open(ui, "sessions")
    window.sees("Damaged", within="[role=rowgroup]")
    assert "A private prompt" not in page.content()


def test_a_missing_token_a_wrong_address_and_a_stopped_server_are_said(sandbox, window):
    with serving(sandbox) as ui:
        page = window.open(ui, "sessions/absent")
        window.sees("No session has been recorded")
        for view in ("usage", "compare", "commits", "files", "tasks", "decisions", "concepts", "memory", "x/%"):
            window.open(ui, view).locator(".empty h2").wait_for()
        page.goto(f"http://{ui.host}/?token=old")
        window.sees("This page needs its token")
        window.open(ui)
        window.sees("No session has been recorded")
    window.sees("The server has stopped")


def test_output_tokens_are_charted_where_the_input_is_unknown(sandbox, ui, window):
    sandbox.record(call("m") | {"usage": {"source": "provider", "outputTokens": 7}})
    window.open(ui, "usage?of=tokens").get_by_role("img", name="Chart: Tokens").wait_for()
    window.sees("100%", within="tbody")


def test_markup_in_names_stays_text(sandbox, ui, window, tmp_path):
    name, path = "<b>#%&+", "<img src=x onerror=alert(1)>#?.txt"
    (sandbox.repo / path).write_text(f"{MARKUP}\n")
    sandbox.git("add", "-A")
    sandbox.git("commit", "-m", MARKUP)
    sandbox.git("config", "gitplus.traceUrl", "javascript:alert('{traceId}')")
    sandbox.gitplus("session", "open", "--session", name, "--prompt", MARKUP, "--agent", MARKUP)
    sandbox.gitplus("session", "produce", "--session", name, "--note", MARKUP, "--commit", "HEAD")
    sandbox.gitplus("session", "ask", "--session", name, "--question", MARKUP, "--option", MARKUP)
    sandbox.gitplus("task", "open", "--title", MARKUP)
    sandbox.gitplus("knowledge", "new", "x", "--title", MARKUP, "--body", MARKUP)
    traced = call(MARKUP, agent={"name": MARKUP}, capture={"transport": "otel", "traceId": "ab" * 16})
    sandbox.record(traced, {"type": "tool-operation", "tool": {"name": MARKUP}}, session=name)
    sandbox.gitplus("export", "--html", "--content", name, "-o", tmp_path / "a.html")

    def stays_text(within="main"):
        window.sees(MARKUP, within=within)
        assert page.locator("body img, body script, a[href^=javascript]").count() == 0

    page = window.page
    for view in ("usage", "commits", "commits/HEAD", "tasks", "decisions", "concepts", "memory", "search?q=onerror"):
        window.open(ui, view)
        window.sees("onerror") if view.startswith("search") else stays_text()
    window.open(ui, "files").get_by_role("link", name=path).click()
    stays_text()
    window.open(ui, "sessions").get_by_role("link", name=MARKUP).click()
    for _ in ("served", "exported"):
        page.locator(".invocations [role=rowgroup] > *").first.click()
        stays_text("aside")
        page.goto((tmp_path / "a.html").as_uri())
