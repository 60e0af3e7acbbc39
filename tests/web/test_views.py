"""Every view in real Chromium."""

import pytest

from demo.model_server import ModelServer, Reply, Tool
from tests.agents.drivers import AGENTS, PROGRAMS, new_workspace
from tests.shown import example
from tests.support.sandbox import Sandbox
from tests.support.ui import serving
from tests.web import scene as scenes

pytestmark = pytest.mark.ui

LEFT = "This file had left the context before the edit."
VIEWS = {
    "sessions": [scenes.PROMPT, "opencode", "Verified"],
    "sessions/{session}": ["Context compacted", "2 attempts", "Input pressure"],
    "sessions/claude?i=1": ["Requested", "Responded", "Operations"],
    "sessions/{session}?tab=context&file={file}": [LEFT, "+// TODO: expiry"],
    "sessions/{session}?tab=work": [scenes.NOTE, scenes.QUESTION],
    "usage": ["gpt-5-mini"],
    "usage?by=agent&of=tokens": ["copilot", "Share of tokens"],
    "compare?a=claude&b=gemini": ["Peak input pressure", "read_file"],
    "commits": ["matched"],
    "commits/{commit}": [scenes.PROMPT, LEFT, "+// TODO: expiry"],
    "files": ["tests"],
    "files?path={file}": ["// TODO: expiry"],
    "tasks": [scenes.TASK],
    "decisions": [scenes.QUESTION, "Waiting"],
    "concepts": [scenes.CONCEPT, "Stale"],
    "memory": ["frozen clock"],
    "search?q=frozen": ["expiry tests need a"],
}


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 1440), ("light", 380)])
def test_each_view_shows_its_data_fits_and_has_no_serious_barrier(scene, window, scheme, width):
    window.page.emulate_media(color_scheme=scheme)
    window.page.set_viewport_size({"width": width, "height": 900})
    found = {}
    for view, texts in VIEWS.items():
        window.open(scene.ui, view.format(session=scene.session, commit=scene.commit, file=example.TEST))
        window.sees(*(text for text in texts if width > 400 or text != "Share of tokens"))
        found[view] = window.barriers() + window.overflows()
    assert {view: faults for view, faults in found.items() if faults} == {}


@pytest.mark.parametrize("agent", AGENTS)
def test_a_real_agents_rows_and_totals_are_those_of_the_audit(scene, window, agent):
    audit = scene.sandbox.audit(agent)
    page = window.open(scene.ui, "sessions")
    page.get_by_role("link", name=agent, exact=True).click()
    window.sees(f"{audit['usage']['inputTokens']:,}", within=".stats")
    window.rows().first.wait_for()
    counts = [row["runtime"].get("usage", {}).get("inputTokens") for row in audit["invocations"]]
    shown = [text.strip() for text in window.rows().locator(".metered").all_inner_texts() if text.strip()]
    assert shown == ["\N{EN DASH}" if count is None else f"{count:,}" for count in counts]


def test_the_panel(scene, window):
    def fact(label):
        return page.locator(".fact").filter(has=page.get_by_text(label, exact=True)).inner_text().split("\n")[1:]

    page = window.open(scene.ui, f"sessions/{scene.session}?i=2")
    window.sees("Attempt 2", within="aside")
    assert page.locator("aside h3").all_inner_texts()[:3] == ["Context", "Runtime", "Attempts"]
    assert (fact("Requested"), fact("Responded")) == (["gpt-5-mini", "reported"], ["gpt-5-mini-20260101", "reported"])
    assert [fact(label)[-1] for label in ("Latency", "Input", "Cost")] == ["observed", "reported", "derived"]

    window.rows().filter(has_text="length").click()
    window.sees("length", within="aside")
    assert page.locator("aside .bad, [aria-selected=true] .bad").count() == 0
    assert "Attempts" not in page.locator("aside h3").all_inner_texts()
    window.rows().filter(has_text="1 file left").click()
    window.sees("Workspace", "+// TODO: expiry", within="aside")

    capture = scene.ui.get("sessions/claude/invocations/1")["capture"]
    window.open(scene.ui, "sessions/claude?i=1").get_by_text("Expert").click()
    link = page.get_by_role("link", name="Open trace").get_attribute("href")
    assert link == f"http://localhost/trace/{capture['traceId']}?span={capture['spanId']}"
    page.locator(".expert .diff summary").first.click()
    window.sees("BEGIN SSH SIGNATURE", within="aside")
    assert window.barriers() == []


def from_a_commit_to_the_story(window, ui):
    """Two clicks from the list of commits."""
    page = window.open(ui, "commits")
    page.get_by_role("link", name="Change").first.click()
    page.get_by_role("link", name="See its story").click()
    window.sees(LEFT, "Context compacted", "Left the context", within="aside")
    page.locator(".grid .blind").wait_for()
    assert page.locator(".grid .whole").count() == page.locator(".grid .compaction").count() == 1


def test_a_commit_leads_to_the_file_that_had_left_the_context(scene, window):
    from_a_commit_to_the_story(window, scene.ui)


@pytest.mark.skipif(not (PROGRAMS / "claude").exists(), reason="`make test-agents` installs Claude Code")
def test_so_does_one_of_claude_codes_and_its_line_leads_to_the_invocation(window, tmp_path):
    def bash(command, **more):
        return Reply(tool=Tool("Bash", {"command": command}), **more)

    def commit():
        sandbox.git("add", "-A")
        sandbox.git("commit", "-m", "Change")

    workspace = new_workspace(tmp_path)
    sandbox = Sandbox(workspace.home, workspace.repo)
    workspace.write(workspace.repo / example.TEST, example.FILES[example.TEST])
    commit()
    script = [
        bash(f"cat {example.TEST}"),
        bash("true", padding=162_000),
        Reply(f"<summary>{example.SUMMARY}</summary>"),
    ]
    with ModelServer([*script, bash(example.EDIT)]) as server:
        server.thinking_seconds = example.THINKING
        AGENTS["claude"].prepare(workspace, server.url)
        sandbox.gitplus("run", "--", "claude", "--allowedTools=Bash", "-p", "Fix it", env=workspace.env)
    commit()
    with serving(sandbox) as ui:
        from_a_commit_to_the_story(window, ui)
        window.page.get_by_role("link", name="Open the file").click()
        window.page.get_by_role("link", name="claude · Invocation 4").click()
        window.sees("Invocation 4", "+// TODO: expiry", within="aside")


def test_the_keyboard_alone_will_do_and_every_state_has_an_address(scene, window):
    page = window.open(scene.ui, "sessions")
    window.sees(scenes.PROMPT)
    for keys, text in ((["j", "x"], "Compare 1 of 2"), (["Enter"], "2 attempts"), (["j"], "Invocation 1 ")):
        for key in keys:
            page.keyboard.press(key)
            page.locator(".cursor").first.wait_for() if key == "j" else None
        window.sees(text)
    page.keyboard.press("j")
    window.sees("Invocation 2 ")
    assert "token" not in page.url
    page.reload()
    window.sees("Invocation 2 ")
    page.keyboard.press("Escape")
    page.locator("aside").wait_for(state="detached")
    page.keyboard.type("gt")
    window.sees(scenes.TASK)
    page.keyboard.type("t/frozen\n")
    window.sees("expiry tests need a")
    assert page.evaluate("getComputedStyle(document.body).colorScheme") == "dark"
    page.keyboard.press("?")
    window.sees("Close the panel", within="dialog")


def test_filters_and_comparison(scene, window):
    page = window.open(scene.ui, "sessions")
    page.get_by_label("Compare claude").check()
    page.get_by_label("Filter sessions").fill("gem")
    window.sees("1 session found")
    page.get_by_label("Compare gemini").check()
    page.get_by_role("link", name="Compare 2 of 2").click()
    window.sees("Peak input pressure", "read_file")
    window.open(scene.ui, f"sessions/{scene.session}").get_by_label("Rows to show").select_option("retried")
    window.rows().nth(1).wait_for(state="detached")
    assert "2 attempts" in window.rows().inner_text()


@pytest.mark.parametrize("content", [False, True])
def test_an_export_works_alone(scene, window, tmp_path, content):
    scene.sandbox.gitplus("export", "--html", scene.session, "-o", tmp_path / "a.html", *["--content"] * content)
    page = window.page
    page.goto((tmp_path / "a.html").as_uri())
    window.rows().filter(has_text="2 attempts").click()
    window.sees("Attempt 2", within="aside")
    assert page.locator("canvas").count() == 4
    assert window.barriers() == []
    page.get_by_role("link", name="Context", exact=True).click()
    if content:
        window.rows().first.click()
    window.sees(*([LEFT, "+// TODO: expiry"] if content else ["This export leaves files out"]))
