"""Section 5: what a configuration resolves to."""

import json
import shutil

import jsonschema
import pytest

from gitplus.errors import BadInput
from gitplus.workflow.compiler.files import contract_of
from gitplus.workflow.contract.document import parse
from gitplus.workflow.contract.settings import SCHEMA
from tests.workflow.support import SECRET, markdown, write

URL, OTHER = "https://otel.example.com:4318", "https://other.example.com"
ACCEPTED = [
    {"endpoint": URL, "headers": "a=b,c=${{ secrets.C }}"},
    {"endpoint": "${{ secrets.URL }}", "headers": "${{ secrets.HEADERS }}", "if-missing": "warn"},
    {"endpoint": {"url": URL, "headers": {"x-version": 1}}, "if-missing": "${{ vars.POLICY }}"},
    {"endpoint": [{"url": URL}, {"url": "http://localhost:4318", "headers": "a=b"}], "if-missing": "ignore"},
    {"attributes": {"a.b": "c"}, "resource-attributes": {"team": "${{ github.repository_owner }}"}},
    {"endpoint": URL, "github-app": {"audience": "otel"}},
    {"endpoint": URL, "github-app": {"app-id": "${{ vars.ID }}", "private-key": "${{ secrets.KEY }}"}},
]
REJECTED = [
    ({"endpoint": [URL]}, "not a mapping"),
    ({"endpoint": "otel.example.com"}, "not an HTTP"),
    ({"endpoint": {"url": URL, "header": "a=b"}}, "not a known key"),
    ({"endpoint": URL, "headers": f"Authorization: Bearer {SECRET}=="}, "written with a colon"),
    ({"endpoint": URL, "if-missing": "block"}, "error, warn or ignore"),
    ({"attributes": {"a": ["b"]}}, "single value"),
    ({"resource-attributes": {"a": "${{ secrets.A }}"}}, "secrets"),
    ({"resource-attributes": {"${{ github.head_ref }}": "a"}}, "attribute name"),
    ({"github-app": {"permissions": {"contents": "read"}}}, "not a known key"),
    ({"github-app": {"app-id": "1"}}, "go together"),
    ({"mode": "sidecar"}, "`mode` is not understood"),
    ({"signals": []}, "`signals` is not understood"),
    ({"signals": ["profiles"]}, "`signals` is not understood"),
    ({"capture-content": True}, "`capture-content` is not understood"),
    ({"redact": [7]}, "pattern 1"),
]
BEYOND_THE_SCHEMA = [
    ({"capture-content": "full"}, "needs a redaction policy"),
    *(({"redact": [pattern]}, "pattern 1") for pattern in ("(", "a*", "${{ secrets.A }}", "a\nb")),
    ({"endpoint": "http://otel.example.com", "headers": "a=b"}, "plain HTTP"),
    ({"endpoint": "http://otel.example.com", "github-app": {}}, "plain HTTP"),
    ({"endpoint": f"https://me:{SECRET}@otel.example.com"}, "login"),
    ({"endpoint": "${{ github.event.issue.title }}"}, "outsiders"),
    ({"endpoint": URL, "headers": {"a": "${{ github.head_ref }}"}}, "outsiders"),
    ({"endpoint": [{"headers": "a=b"}]}, "no endpoint has a URL"),
]


def schema_accepts(otlp):
    return jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text())).is_valid({"observability": {"otlp": otlp}})


@pytest.mark.parametrize("otlp", ACCEPTED)
def test_accepted_forms(tmp_path, otlp):
    assert contract_of(markdown(tmp_path, otlp)).settings.entries
    assert schema_accepts(otlp)


@pytest.mark.parametrize(("otlp", "cause"), REJECTED + BEYOND_THE_SCHEMA)
def test_rejected_forms(tmp_path, otlp, cause):
    with pytest.raises(BadInput, match=rf"demo\.md:3: .*{cause}") as caught:
        contract_of(markdown(tmp_path, otlp))
    assert caught.value.remedy
    assert SECRET not in str(caught.value)
    assert schema_accepts(otlp) == ((otlp, cause) in BEYOND_THE_SCHEMA)


def test_t_ot_002_block_is_rejected_at_its_line(sandbox):
    text = "---\non: push\nobservability:\n  otlp:\n    endpoint: http://otel.example.com\n    if-missing: block\n---\n"
    done = sandbox.gitplus("workflow", "compile", write(sandbox.repo, "a.md", text), status=2)
    assert "a.md:6: `if-missing` cannot be `block`. Use error, warn or ignore." in done.stderr


def test_headers_are_sorted_kept_to_their_entry_and_rewritten_only_for_sentry(tmp_path):
    headers = {"b": "1,2", "Authorization": "${{ secrets.A }}"}
    listed = [{"url": "https://o1.ingest.sentry.io", "headers": headers}, {"url": f"{URL}/sentry", "headers": headers}]
    settings = contract_of(
        markdown(tmp_path, {"endpoint": [*listed, {"url": ""}, {"url": OTHER}], "headers": "a=b"})
    ).settings
    expected = ["x-sentry-auth=${{ secrets.A }},b=1%2C2", "Authorization=${{ secrets.A }},b=1%2C2", ""]
    assert [entry.headers for entry in settings.entries] == expected
    assert ["unused" in settings.notices[0], "discarded" in settings.notices[1]] == [True, True]


def test_check_lists_static_hosts_and_no_header_value(sandbox):
    listed = [{"url": URL, "headers": f"Authorization=Bearer {SECRET}"}, {"url": "${{ secrets.URL }}"}]
    path = markdown(sandbox.repo, {"endpoint": listed}, env={"GH_AW_OTLP_ALL_HEADERS": f"a={SECRET}"})
    for form in ([], ["--json"]):
        done = sandbox.gitplus("workflow", "check", path, *form)
        assert SECRET not in done.stdout + done.stderr
    document = json.loads(done.stdout)
    assert document["allowlist"] == ["otel.example.com"]
    assert document["env"]["OTEL_EXPORTER_OTLP_HEADERS"] == "Authorization=***"
    assert json.loads(sandbox.gitplus("workflow", "check", "--schema").stdout)["$defs"]


def test_default_fallback(tmp_path):
    env = contract_of(markdown(tmp_path)).variables
    default = "${{ secrets.GH_AW_DEFAULT_OTLP_ENDPOINT || vars.GH_AW_DEFAULT_OTLP_ENDPOINT }}"
    assert (env["OTEL_EXPORTER_OTLP_ENDPOINT"], env["GH_AW_OTLP_IF_MISSING"]) == (default, "ignore")
    assert env["OTEL_EXPORTER_OTLP_HEADERS"] == "${{ secrets.GH_AW_DEFAULT_OTLP_HEADERS }}"
    assert contract_of(markdown(tmp_path, {"if-missing": "warn"})).settings.policy == "warn"
    assert contract_of(markdown(tmp_path, {"endpoint": URL})).settings.policy == "error"
    assert contract_of(markdown(tmp_path, {"endpoint": "", "if-missing": "warn"})).settings.entries == []


def test_imports_add_endpoints_and_the_earliest_setting_wins(tmp_path):
    url = "${{ github.aw.import-inputs.url }}"
    markdown(tmp_path, {"endpoint": "https://deep.example"}, "shared/deep.md", on=None)
    markdown(
        tmp_path,
        {"endpoint": url, "attributes": {"a": "1", "b": "1"}},
        "shared/a.md",
        on=None,
        imports=["shared/deep.md"],
    )
    markdown(
        tmp_path,
        {"endpoint": [{"url": URL}, {"url": "https://b.example"}], "attributes": {"b": "2"}},
        "shared/b.md",
        on=None,
    )
    imports = [
        {"uses": "shared/a.md", "with": {"url": OTHER}},
        ".github/workflows/shared/b.md",
        "shared/b.md",
        "no.md?",
    ]
    settings = contract_of(markdown(tmp_path, {"endpoint": URL, "attributes": {"a": "0"}}, imports=imports)).settings
    assert [entry.url for entry in settings.entries] == [URL, OTHER, "https://b.example", "https://deep.example"]
    assert settings.attributes == {"a": "0", "b": "1"}


@pytest.mark.parametrize(
    ("imports", "cause"),
    [
        (["loop.md"], "cycle"),
        (["none.md"], "not found"),
        (["o/r/a.md@v1"], "downloads nothing"),
        (["a.md", "b.md"], "also set"),
        (["a.md", {"uses": "a.md", "with": {"x": 1}}], "different inputs"),
        (["a.md#Nowhere"], "no section"),
    ],
)
def test_bad_imports(tmp_path, imports, cause):
    markdown(tmp_path, name="loop.md", on=None, imports=["demo.md"])
    for name in ("a.md", "b.md"):
        markdown(tmp_path, name=name, on=None, env={"X": name})
    with pytest.raises(BadInput, match=cause):
        contract_of(markdown(tmp_path, imports=imports))


def test_a_file_as_windows_saves_it(tmp_path):
    path = markdown(tmp_path, {"endpoint": URL})
    clean = contract_of(path).document()
    path.write_bytes(b"\xef\xbb\xbf\r\n" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert contract_of(path).document() == clean
    path.write_text("\n")
    with pytest.raises(BadInput, match="empty"):
        contract_of(path)


@pytest.mark.parametrize(
    "text",
    [
        "a: " + "[" * 1000,
        "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
        "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(600)),
        "a: 1\na: 2",
    ],
    ids=["deep", "wide by aliases", "deep by aliases", "repeated"],
)
def test_yaml_past_the_limits_is_refused(text):
    with pytest.raises(BadInput, match=r"f:\d+: "):
        parse(text, "f")


def test_an_alias_shares_nothing_with_its_anchor():
    found = parse("a: &a\n  b:\n    - c: 1\nd: *a\n", "f")
    found["d"]["b"][0]["c"] = 2
    assert found == {"a": {"b": [{"c": 1}]}, "d": {"b": [{"c": 2}]}}
    assert (found["a"].block, found["d"].block, found["d"].where("b")) == (True, False, "f:2")


SENTRY, GRAFANA = "GH_AW_OTEL_SENTRY_ENDPOINT", "GH_AW_OTEL_GRAFANA_ENDPOINT"
REAL = [
    (".github/workflows/smoke-call-workflow.md", [SENTRY, GRAFANA], [["x-sentry-auth"], ["Authorization"]]),
    (".github/workflows/smoke-workflow-call.md", [SENTRY, GRAFANA], [["x-sentry-auth"], ["Authorization"]]),
    (["shared/reporting-otlp.md"], ["GH_AW_OTEL_ENDPOINT"], [[]]),
    (
        ["shared/sentry.md", "shared/otlp.md", "shared/otel-observability.md"],
        [SENTRY, GRAFANA, "OTLP_ENDPOINT"],
        [["x-sentry-auth"], ["Authorization"], ["Authorization"]],
    ),
    ("pkg/cli/workflows/test-top-level-github-app-otlp-import.md", ["GH_AW_OTEL_ENDPOINT"], [[]]),
]


@pytest.mark.parametrize(("file", "secrets", "headers"), REAL)
def test_real_workflows(shared, tmp_path, file, secrets, headers):
    root = shutil.copytree(shared / "fixtures/workflows/github-gh-aw", tmp_path / "repo")
    contract = contract_of(root / file if isinstance(file, str) else markdown(root, imports=file))
    expected = [
        {"url": f"${{{{ secrets.{name} }}}}", "headers": names} for name, names in zip(secrets, headers, strict=True)
    ]
    assert contract.document()["endpoints"] == expected
    assert contract.settings.allowlist == list(dict.fromkeys(contract.settings.allowed))
    assert contract.document().get("githubApp") == ("app-token" if "github-app" in file else None)


def test_variables_equal_those_of_a_real_lock_file(shared):
    folder = shared / "fixtures/workflows/github-gh-aw-firewall/.github/workflows"
    theirs = parse((folder / "smoke-otel-tracing.lock.yml").read_text(), "lock")["env"]
    assert contract_of(folder / "smoke-otel-tracing.md").variables == theirs


@pytest.mark.parametrize(
    ("text", "cause"), [("a:\n\tb: c", "tabs"), ("a:\xa0b\nc: d", "no-break"), ("```yaml\na: b\n```", "backticks")]
)
def test_a_common_slip_in_yaml_is_named(text, cause):
    with pytest.raises(BadInput, match=cause):
        parse(text, "f")
