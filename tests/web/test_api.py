"""The API gives what the commands give, a page at a time, and only to whom it should."""

import os
import re
import socket
from pathlib import Path
from urllib.parse import quote, unquote

import pytest

from tests.shown import example
from tests.support.ui import serving
from tests.web import scene as scenes


def test_the_documents_are_those_of_the_commands(scene):
    listed = scene.sandbox.json("session", "list")["sessions"]
    served = scene.ui.get("sessions")["sessions"]
    assert [{name: row[name] for name in own} for own, row in zip(listed, served, strict=True)] == listed
    for session in ("claude", "codex", scene.session):
        assert scene.ui.get(f"sessions/{session}") == scene.sandbox.audit(session)
    usage = scene.ui.get("usage?by=agent")
    assert usage["total"] == scene.sandbox.json("usage")["total"]
    assert sum(one["usage"].get("inputTokens", 0) for one in usage["periods"]) == usage["total"]["inputTokens"]


def test_pages_add_up_to_the_whole(scene):
    session = f"sessions/{scene.session}"
    for path, field in (("sessions", "sessions"), (session, "invocations"), (f"{session}/rows", "rows")):
        whole = scene.ui.get(path)[field]
        pages = [scene.ui.get(f"{path}?offset={offset}&limit=2") for offset in range(0, len(whole) + 2, 2)]
        assert len(whole) > 2
        assert [item for page in pages for item in page[field]] == whole
        assert {page["total"] for page in pages} == {len(whole)}


def test_the_list_filters_and_sorts(scene):
    def found(query):
        return [row["id"] for row in scene.ui.get(f"sessions?{query}")["sessions"]]

    assert found("q=TOKEN+note") == found("branch=main") == [scene.session]
    assert found("agent=gemini&trust=verified&since=2001-01-01") == ["gemini"]
    assert found("trust=damaged") == found("since=2999-01-01") == []
    costs = [row["usage"].get("costUsd", 0) for row in scene.ui.get("sessions?sort=cost")["sessions"]]
    assert costs == sorted(costs, reverse=True)


def test_a_commit_and_a_line_lead_to_the_edit_that_was_made_blind(scene):
    [file] = scene.ui.get(f"commits/{scene.commit}")["files"]
    assert file["stories"] == [{"session": scene.session, "finding": "left"}]
    assert scene.ui.get(f"diff?before={file['before']}&after={file['after']}")["lines"][-1] == "+// TODO: expiry"
    *older, line = scene.ui.get(f"lines?path={example.TEST}")["lines"]
    assert not any("session" in one for one in older)
    assert line["session"] == scene.session
    story = scene.ui.get(f"sessions/{scene.session}/story?path={example.TEST}")
    [edit] = (event for event in story["events"] if event.get("finding") == "left")
    row = scene.ui.get(f"sessions/{scene.session}/invocations/{edit['number']}")
    assert (row["id"], [one["context"] for one in row["edits"]]) == (edit["invocation"], ["absent"])


def test_a_commit_may_be_named_by_a_ref_with_slashes(scene):
    assert scene.ui.get("commits/refs%2Fheads%2Fmain") == scene.ui.get("commits/HEAD")


def test_every_described_endpoint_answers(scene):
    record = scene.ui.get("sessions/claude/rows")["rows"][0]["id"]
    values = {"session": "claude", "invocation": "1", "record": record, "rev": "HEAD", "path": example.TEST, "q": "x"}
    described = scene.ui.request("/api/openapi.json").body.decode()
    api = scene.ui.get("openapi.json")
    assert set(re.findall(r'#/components/schemas/([^"]+)', described)) <= api["components"]["schemas"].keys()
    assert {"/api/sessions", "/api/sessions/{session}"} < api["paths"].keys()
    for path, methods in api["paths"].items():
        needed = [one["name"] for one in methods["get"]["parameters"] if one["required"] and one["in"] == "query"]
        query = "&".join(f"{name}={values[name]}" for name in needed)
        assert scene.ui.get(f"{path.format(**values).removeprefix('/api/')}?{query}")


@pytest.mark.parametrize(
    ("path", "status"),
    [
        *((f"sessions?{query}", 400) for query in ("limit=0", "limit=1001", "offset=-1", "sort=x", "since=soon")),
        *((f"lines?path={quote(path)}", 400) for path in ("../.gitconfig", "/etc", ".git/config", "a\0", "")),
        *((f"sessions/{name}", 404) for name in ("absent", "--all", "claude/invocations/99", "claude/records/x")),
        *((path, 404) for path in ("commits/--all", "commits/nothing", "lines?path=absent", "tree?rev=x", "nowhere")),
        ("diff?before=HEAD", 400),
        ("search?q=x&kind=y", 400),
    ],
)
def test_a_wrong_request_is_told_why(scene, path, status):
    assert scene.ui.get(path, status)["problem"]


def test_it_needs_its_token(scene):
    ui = scene.ui
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", ui.address)
    for path in (
        "/api/sessions",
        "/api/pulse",
        "/api/openapi.json",
        "/api/sessions?token=wrong",
        "/api/tree?token=%FF",
    ):
        for header in ("", "Bearer wrong", f"Basic {ui.token}"):
            assert ui.request(path, Authorization=header).status == 401
    assert ui.request(f"/api/sessions?token={ui.token}", Authorization="").status == 200
    page = ui.request("/", Authorization="")
    assert (page.status, page.getheader("Set-Cookie")) == (200, None)
    assert ui.token.encode() not in page.body
    assert ui.request("/static/../page.py", Authorization="").status == 404


def test_it_checks_host_and_origin_and_only_reads(scene):
    ui, port = scene.ui, scene.ui.host.rpartition(":")[2]
    for host in ("example.invalid", f"localhost.example.invalid:{port}", ""):
        assert {ui.request(path, Host=host).status for path in ("/", "/api/sessions")} == {403}
    for origin in ("http://example.invalid", "null", "http://127.0.0.1:1"):
        assert ui.request("/api/sessions", Origin=origin).status == 403
    assert ui.request("/api/sessions", Host=f"localhost:{port}", Origin=f"http://localhost:{port}").status == 200
    assert {ui.request("/api/sessions", method).status for method in ("POST", "PUT", "DELETE", "OPTIONS")} == {405}
    for response in (ui.request("/"), ui.request("/api/sessions"), ui.request("/api/sessions", Authorization="")):
        policy = response.getheader("Content-Security-Policy")
        assert policy.startswith("default-src 'none'")
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert response.getheader("Cache-Control") == "no-store"


def test_a_port_that_is_taken_is_said(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in sandbox.gitplus("ui", "--port", taken.getsockname()[1], status=2).stderr


def test_an_export_holds_content_only_when_asked(scene, tmp_path):
    content = (scenes.PROMPT, scenes.NOTE, scenes.QUESTION, example.TEST, "TODO: expiry")
    plain = scene.sandbox.gitplus("export", "--html", scene.session).stdout
    assert scene.ui.get(f"sessions/{scene.session}/rows")["rows"][0]["id"] in plain
    assert [text for text in (*content, str(scene.sandbox.home), "localhost/trace") if text in plain] == []
    scene.sandbox.gitplus("export", "--html", scene.session, "--content", "-o", tmp_path / "all.html")
    assert all(text in (tmp_path / "all.html").read_text() for text in content)
    assert "--html" in scene.sandbox.gitplus("export", status=2).stderr


def test_nor_does_it_hold_what_a_revoked_key_wrote(sandbox):
    sandbox.gitplus("hub", "init")
    sandbox.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key := sandbox.home / "other")
    sandbox.gitplus("hub", "grant", f"{key}.pub")
    sandbox.gitplus("session", "open", "--session", "s", "--prompt", scenes.PROMPT, "--key", key)
    sandbox.gitplus("hub", "revoke", f"{key}.pub", "--reason", "compromised")
    assert sandbox.json("session", "show")["untrusted"]["prompts"]
    assert scenes.PROMPT not in sandbox.gitplus("export", "--html").stdout


def test_the_browser_gets_the_token_from_a_private_file_and_not_from_its_command_line(sandbox, tmp_path):
    os.mkfifo(told := tmp_path / "told")
    sandbox.env["BROWSER"] = f"sh -c 'echo \"$0\" > {told}' %s"
    with serving(sandbox, "--open") as ui:
        given = told.read_text().strip()
        file = Path(unquote(given.removeprefix("file://")))
        assert ui.token not in given
        assert ui.address in file.read_text()
        assert file.stat().st_mode & 0o077 == 0
        ui.get("pulse")
    assert not file.exists()
