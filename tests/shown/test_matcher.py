"""The matcher over a real work tree."""

import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitplus.capture.exposure.formats import APIS, Piece, Prompt, read_answer
from gitplus.capture.exposure.library import WorkTree
from gitplus.capture.exposure.matcher import Matcher
from gitplus.git.repository import Repository
from tests.shown import reads
from tests.shown.conftest import Project
from tests.support.sandbox import Sandbox

PATH = "lib/git/pack.py"
TWIN = "A sentence that two files have, letter for letter.\nAnd a second one, so that it is long enough.\n"
FILES = reads.FILES | {
    "a/twin.txt": TWIN,
    "b/twin.txt": TWIN,
    "bom.txt": "\ufeffThe first line follows a byte order mark.\r\nThe last has no line end at all.",
    "app/[id]/pagé.tsx": "export default function Page() {\n  return null;\n}\n",
    "empty.txt": "",
    "short.txt": "1.2.3\n",
}
VENDORED = reads.IGNORED["vendor/errors.py"]
LINES = FILES[PATH].split("\n")[:-1]
STYLES = {
    "plain": "{line}",
    "claude": "{number}\t{line}",
    "arrow": "{number:6}→{line}",
    "nl": "{number:6}\t{line}",
    "copilot": "{number}. {line}",
    "opencode": "{number}: {line}",
    "padded": "{number:05}| {line}",
    "gemini": "L{number}: {line}",
    "grep": PATH + ":{number}:{line}",
    "grep context": "./" + PATH + "-{number}-{line}",
    "git grep": "HEAD:" + PATH + ":{number}:{line}",
    "vimgrep": PATH + ":{number}:1:{line}",
    "coloured": "\x1b[35m" + PATH + "\x1b[m:\x1b[32m{number}\x1b[m:{line}",
    "diff": "+{line}",
    "crlf": "{line}\r",
}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    project = Project(Sandbox.create(tmp_path_factory.mktemp("home")))
    project.commit(FILES | reads.IGNORED)
    found = WorkTree(Repository.discover(project.sandbox.repo), "s", time.time_ns())
    yield found
    found.close()


def claims(library, text, *arguments):
    """Each claim as its path and its bytes."""
    prompt = Prompt()
    prompt.ask("call", list(arguments))
    prompt.result("call", text)
    excerpts = Matcher(library).find(prompt.pieces).excerpts
    return [(one.path, FILES[one.path].encode()[one.start : one.end].decode()) for one in excerpts]


@pytest.mark.parametrize("style", STYLES)
@settings(max_examples=8)
@given(first=st.integers(30, len(LINES) - 12), size=st.integers(10, 60), named=st.booleans())
def test_any_range_in_any_style_is_found_exactly(library, style, first, size, named):
    part = LINES[first - 1 : first - 1 + size]
    text = "\n".join(STYLES[style].format(number=number, line=line) for number, line in enumerate(part, first))
    ((path, found),) = claims(library, f"Exit code: 0\nOutput:\n{text}\n(more lines)", *[f"read {PATH}"] * named)
    assert (path, found.strip()) == (PATH, "\n".join(part).strip())


@pytest.mark.parametrize(
    "wrap",
    [
        lambda text: f"Please review:\n```python\n{text}```\nThanks",
        lambda text: f"<file>{text.strip()}</file>",
        lambda text: json.dumps({"output": text, "exit_code": 0}),
    ],
)
@pytest.mark.parametrize("path", ["lib/errors.py", "lib/near_copy.py"])
def test_an_attachment_that_names_no_file_is_found_whole(library, wrap, path):
    assert claims(library, wrap(FILES[path])) == [(path, FILES[path])]


@pytest.mark.parametrize("path", ["app/[id]/pagé.tsx", "short.txt", "bom.txt", "b/twin.txt", "lib/only_header.py"])
def test_a_file_that_was_asked_for_needs_no_telling_text(library, path):
    assert claims(library, FILES[path].lstrip("\ufeff"), f"cat '{path}'") == [(path, FILES[path])]


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("\n".join(FILES), ["git ls-files"]),
        (f"cat: {PATH}: Permission denied", [f"cat {PATH}"]),
        (f"{PATH}:14: error: Name 'x' is not defined", ["mypy"]),
        ("", ["cat empty.txt"]),
        (reads.HEADER + "\n".join(f"outside_{n} = compute({n})" for n in range(30)), []),
        (VENDORED, ["cat vendor/errors.py"]),
        (VENDORED, ["diff -q lib/errors.py vendor/errors.py; cat vendor/errors.py"]),
        ("\n".join(f"{n}\t{line}" for n, line in enumerate(VENDORED.split("\n"), 1)), ["ls lib/errors.py"]),
        (VENDORED, ["ls lib/only_header.py; cat vendor/errors.py"]),
        ("vendor/lib/errors.py:6:import os", ["grep -rn os vendor"]),
        ("import os\nimport sys\n", []),
        (TWIN, []),
        (TWIN, ["cat twin.txt"]),
    ],
)
def test_a_name_boilerplate_or_a_doubt_is_no_claim(library, text, arguments):
    assert claims(library, text, *arguments) == []


def test_a_file_that_is_named_beside_another_s_text_is_not_claimed(library):
    text = f"Make lib/near_copy.py and lib/only_named.py like this:\n{FILES['lib/errors.py']}"
    assert claims(library, text) == [("lib/errors.py", FILES["lib/errors.py"])]


def test_only_new_pieces_are_examined(library, monkeypatch):
    matcher, pieces = Matcher(library), [Piece("tool", FILES[path], path) for path in (PATH, "lib/cli/sheet.py")]
    matcher.find(pieces[:1])
    read, versions = [], library.versions
    monkeypatch.setattr(library, "versions", lambda path: read.append(path) or versions(path))
    assert {one.path for one in matcher.find(pieces).excerpts} == {PATH, "lib/cli/sheet.py"}
    assert PATH not in read


def test_text_that_there_was_no_time_to_search_for_is_a_doubt(library, monkeypatch):
    monkeypatch.setattr(library, "deadline", 0)
    assert Matcher(library).find([Piece("user", FILES[PATH])]) == ([], {"not-searched": 1})


KEYS = ["type", "role", "content", "text", "messages", "input", "output", "contents", "parts", "system", "tools"]
KEYS += ["source", "choices", "delta", "usage"]
WORDS = ["tool_result", "tool_use", "function_call", "function_call_output", "tool", "text", "{", '"x"', "completed"]
JSON = st.recursive(
    st.none() | st.integers(0, 9) | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=5),
)


@given(st.dictionaries(st.sampled_from(KEYS), JSON))
def test_any_json_reads_as_texts(document):
    for api in APIS:
        assert all(isinstance(piece.text, str) for piece in api.prompt(document).pieces)
        whole = json.dumps(document).encode()
        assert read_answer(api, whole) == read_answer(api, b"event: x\r\ndata: %b\r\n\r\ndata: [DONE]\r\n\r\n" % whole)
