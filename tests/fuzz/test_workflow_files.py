"""Whatever a workflow file holds, it compiles to the right thing or is refused with a message."""

import json
import re
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from gitplus.errors import BadInput, TooLarge
from gitplus.workflow.compiler.files import compile_all, contract_of
from gitplus.workflow.compiler.steps import Options
from gitplus.workflow.contract import expressions
from gitplus.workflow.contract.document import parse, plain_value
from gitplus.workflow.contract.table import as_text
from gitplus.workflow.runtime import endpoints
from gitplus.workflow.runtime.runner import Runner
from gitplus.workflow.validator.files import validate
from tests.workflow.mutants import FEWER, JSON, mistyped, reshaped
from tests.workflow.support import compiled, markdown, step, write

YAML = [*"\n\t :-#&*|>[]{},?!'\"\r\0\x85\u2028\ufeff", "", "&a ", "*a", "\n  ", "\n- ", "---\n", "<<: ", "|+", "${{"]
MARKERS = ["# git+ begin: generated, do not edit\n", "# git+ end\n", "# git+ was:", '\n# git+ options: {"config": 5}\n']
HEADERS = {"Authorization": "Bearer ${{ secrets.TOKEN }}", "x-key": "made-up-literal"}
FRONT = {
    "on": {"issues": {"types": ["opened"]}, "schedule": [{"cron": "daily"}], "roles": ["admin"], "workflow_call": None},
    "if": "${{ github.actor != 'x' }}",
    "engine": {"id": "codex", "version": "1", "args": ["--a"], "env": {"A": "b"}},
    "permissions": {"contents": "read"},
    "env": {"GH_AW_OTLP_ENDPOINTS": "[]", "B": 1},
    "imports": [{"uses": "part.md#Part", "with": {"name": "x"}}],
    "steps": [{"run": "make"}],
    "jobs": {"after": {"needs": "agent", "outputs": {"a": "b"}, "steps": [{"run": "true"}]}},
    "mcp-servers": {"a": {"command": "a", "args": ["b"], "env": {"C": "d"}}, "b": {"url": "u", "headers": {"k": "v"}}},
    "observability": {
        "record": True,
        "otlp": {
            "endpoint": [{"url": "https://otel.example.com", "headers": HEADERS}],
            "if-missing": "warn",
            "attributes": {"a": "${{ vars.A }}"},
            "resource-attributes": {"b": "c"},
            "github-app": {"audience": "a"},
            "mode": "auto",
            "signals": ["logs"],
            "redact": ["a+"],
        },
    },
}
PART = {
    "import-schema": {"name": {"required": True}, "more": {"default": [{"run": "a"}]}},
    "env": {"NAME": "${{ github.aw.import-inputs.name }}"},
    "steps": "${{ github.aw.import-inputs.more }}",
}
ACTIONS = {
    "name": "CI",
    "on": {"push": None, "workflow_call": {"inputs": {"a": {"type": "string"}}, "secrets": {"B": None}}},
    "env": {"GH_AW_OTLP_ENDPOINTS": '[{"url":"https://otel.example.com","headers":"a=${{ secrets.A }}"}]', "C": "d"},
    "jobs": {
        "build": {"runs-on": "x", "outputs": {"a": "b"}, "steps": [{"run": "make\nmake test\n"}, {"uses": "a/b@v1"}]},
        "agent": {
            "needs": ["build"],
            "steps": [{"uses": "github/gh-aw-actions/setup@v1", "with": {"destination": "x"}}, {"run": "a\n\n"}],
        },
        "call": {"needs": "build", "uses": "./.github/workflows/ci.yml", "with": {"a": "b"}},
    },
}


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def reference(text):
    """As PyYAML's own composer reads it, with every scalar as text."""
    return yaml.load(text, yaml.CBaseLoader)


def alike(ours, theirs):
    if isinstance(theirs, dict):
        return list(ours) == list(theirs) and all(alike(ours[key], theirs[key]) for key in theirs)
    if isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(alike, ours, theirs))
    return ours in (theirs, plain_value(theirs))


@st.composite
def styled(draw, document):
    """`document` as one of the many ways in which people lay YAML out."""

    class Dumper(yaml.SafeDumper):
        def increase_indent(self, flow=False, indentless=False):
            return super().increase_indent(flow, indentless and flush_dashes)

    flush_dashes, blocks = draw(st.booleans()), draw(st.booleans())
    Dumper.add_representer(
        str, lambda own, text: own.represent_scalar("tag:yaml.org,2002:str", text, "|" * (blocks and "\n" in text))
    )
    layout = {"indent": draw(st.integers(2, 5)), "default_flow_style": draw(st.sampled_from([False, None]))}
    text = yaml.dump(
        document, None, Dumper, sort_keys=draw(st.booleans()), explicit_start=draw(st.booleans()), **layout
    )
    lines = text.splitlines(keepends=True)
    keys = [at for at, line in enumerate(lines) if re.match(r"[ -]*\w[\w-]*:", line)]
    for at in sorted(draw(st.sets(st.sampled_from(keys), max_size=4)), reverse=True):
        lines.insert(at, draw(st.sampled_from(["# A note.\n", "\n", "  # - not: a step\n"])))
    return "".join(lines).replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


def compiled_or_refused(path):
    validate(path)
    try:
        shown = json.dumps(contract_of(path).document())
        return compiled(path), shown
    except BadInput:
        return None, ""


def steps_in(job):
    """Without the variables of gh-aw's setup action, which loses its endpoint."""
    steps = job.get("steps") if isinstance(job, dict) else None
    return [one | {"env": ""} if "gh-aw" in str(one) else one for one in steps] if isinstance(steps, list) else []


def instrumented(root, text):
    """The file must still parse, hold each of the author's steps in order, and not change a second time."""
    (path := write(root, "ci.yml", "")).write_bytes(text.encode())
    if not compiled_or_refused(path)[0]:
        assert path.read_bytes() == text.encode()
        return False
    if "# git+" not in text:
        before, after = reference(text)["jobs"], reference(path.read_bytes())["jobs"]
        for name in before:
            left = iter(steps_in(after[name]))
            assert all(one in left for one in steps_in(before[name]))
    assert compile_all([path], Options())[0].current
    validate(path)
    return True


@given(mistyped("a: &a {b: [1, 3.10, 'c'], d: ~}\ne:\n- *a\n- |\n  f\n- g: true\n", YAML) | st.text())
def test_yaml_reads_as_the_reference_does(text):
    with suppress(BadInput, yaml.composer.ComposerError):  # YAML lets an anchor be defined again, and PyYAML does not.
        assert alike(parse(text, "f"), reference(text) if parse(text, "f") else {})


@given(styled(ACTIONS))
@FEWER
def test_any_layout_is_instrumented_in_place(text):
    with scratch() as root:
        assert instrumented(root, text)


@given(
    styled(ACTIONS).flatmap(lambda text: mistyped(text, YAML + MARKERS))
    | reshaped(ACTIONS).map(lambda changed: yaml.dump(changed, sort_keys=False))
)
@example("on: push\njobs:\n  a:\n    ? steps\n    : - run: a\n")
@example("on: push\njobs: {a: {steps: [{run: a}]}}\n" + MARKERS[-1])
def test_a_damaged_actions_file_is_instrumented_or_refused(text):
    with scratch() as root:
        instrumented(root, text)


def compile_markdown(main, part):
    with scratch() as root:
        write(root, "part.md", "").write_bytes(part.encode())
        (path := write(root, "main.md", "")).write_bytes(main.encode())
        workflow, shown = compiled_or_refused(path)
        if not workflow:
            return None
        assert "made-up-literal" not in shown or "x-key: made-up-literal" not in main
        assert alike(workflow, reference(path.with_suffix(".lock.yml").read_bytes()))
        assert step(workflow["jobs"]["agent"], "agentic_execution")["env"]["GITPLUS_PROMPT"].strip()
        return workflow


def as_markdown(front, body="# Part\nDo it.\n"):
    return f"---\n{yaml.dump(front)}---\n{body}"


INPUTS = st.sampled_from(
    ["${{ github.aw.inputs.more }}", "a${{ github.aw.inputs.name.b }}", "main.md", "/", "a/b/..@."]
)


def test_the_undamaged_workflow_compiles():
    assert "after" in compile_markdown(as_markdown(FRONT), as_markdown(PART))["jobs"]


@given(reshaped(FRONT, JSON | INPUTS).map(as_markdown) | mistyped(as_markdown(FRONT), YAML))
def test_damaged_frontmatter(main):
    compile_markdown(main, as_markdown(PART))


@given(reshaped(PART, JSON | INPUTS).map(as_markdown) | mistyped(as_markdown(PART), YAML))
@example(
    as_markdown(
        {"import-schema": {"name": None, "more": {"default": ["${{ github.aw.inputs.more }}"]}}}
        | {"env": {"A": PART["steps"]}}
    )
)
def test_a_damaged_import(part):
    compile_markdown(as_markdown(FRONT), part)


@pytest.mark.parametrize("grown", ['"{0}{0}"', '["{0}", "{0}"]', '[[[[[[[[[[[[[[[[[[[["{0}"]]]]]]]]]]]]]]]]]]]]'])
def test_inputs_that_grow_with_each_import_are_refused(tmp_path, grown):
    passed = grown.format("${{ github.aw.inputs.a }}")
    for number in range(22):
        write(tmp_path, f"{number}.md", f"---\nimports: [{{uses: '{number + 1}.md?', with: {{a: {passed}}}}}]\n---\n")
    with pytest.raises(TooLarge):
        contract_of(markdown(tmp_path, imports=[{"uses": "0.md", "with": {"a": "text"}}]))


def as_actions_reads(text):
    """The code of each expression, or `None` if one is never closed. Inside quotes, braces close nothing."""
    found = []
    while "${{" in text:
        text, quoted = text.partition("${{")[2], False
        for at, letter in enumerate(text):
            quoted ^= letter == "'"
            if not quoted and text.startswith("}}", at):
                break
        else:
            return None
        found.append(text[:at])
        text = text[at + 2 :]
    return found


PIECES = [
    "${{ ",
    " }}",
    "}",
    "'",
    "'}}'",
    "'${{'",
    " secrets.A ",
    " vars.B ",
    " && ",
    "\n",
    "text",
    "---",
    "#",
    "\t",
    '"',
]


@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
@example("${{ '}}' && secrets.A }}")
@example("${{ '${{' }}")
def test_a_prompt_arrives_whole_and_reads_no_secret(body):
    code = as_actions_reads(body)
    bare = code and [re.sub("'[^']*'", "", one) for one in code]
    readable = code is not None and not any("${{" in one for one in bare)
    if readable:
        assert [one[3:-2] for one in expressions.EXPRESSION.findall(body)] == code
    with scratch() as root:
        try:
            (path := markdown(root)).write_text(f"---\non: push\n---\nDo. {body}")
            workflow = compiled(path)
        except BadInput:
            assert not readable or any(re.search("secrets|text", one) for one in bare)
        else:
            prompt = step(workflow["jobs"]["agent"], "agentic_execution")["env"]["GITPLUS_PROMPT"]
            assert prompt == f"Do. {body}".strip() + "\n"
            assert readable
            assert not any("secrets" in one for one in bare)


def sent_headers(declared):
    with scratch() as root:
        variables = contract_of(markdown(root, {"endpoint": "https://otel.example.com", "headers": declared})).variables
    runner = Runner({name: as_text(value) for name, value in variables.items()})
    endpoints.mask(runner)
    return endpoints.resolve(runner).usable, runner


@given(
    st.dictionaries(
        st.sampled_from(["a", "x-key"]), st.text("ab =,:;\"'\\{}#", min_size=1).map("z{}z0".format), min_size=1
    )
)
def test_headers_arrive_as_they_were_written_and_are_masked(headers):
    usable, runner = sent_headers(headers)
    assert usable[1].headers == headers
    assert {runner.redactor.text(value) for value in headers.values()} == {"[REDACTED]"}


@given(mistyped("a=made-up-1,x-key=Bearer%20made-up-2", [*'=,: %\té"', "", "%0A", "%ff", "${{"]) | st.text())
def test_a_header_string_is_sendable_or_refused(text):
    with suppress(BadInput):
        usable, runner = sent_headers(text)
        assert usable or runner.diagnostics
        for name, value in usable[1].headers.items() if usable else ():
            assert re.fullmatch(r"[!-9;-~]+: [ -~]+", f"{name}: {value}")
