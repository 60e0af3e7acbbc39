"""The manual's links lead somewhere, its command lines parse, and its reference is current."""

import re
from pathlib import Path

import click

from gitplus.cli.app import app
from scripts import reference
from tests.cli.command_lines import fault_in, lines_in

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        name, _, anchor = target.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


def test_every_link_leads_to_a_page_and_a_heading():
    broken = [
        f"{page.name}: {path.name}#{anchor}"
        for page in PAGES
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(ROOT.glob("docs/**/*.md")) <= {path for path, _ in links(ROOT / "README.md")}


def test_every_command_is_in_the_manual_beyond_the_reference():
    manual = "".join(page.read_text() for page in PAGES if page != reference.PAGE)
    assert [
        name for name in app.list_commands(click.Context(app)) if not re.search(rf"git\+ (help )?{name}", manual)
    ] == []


def test_the_command_reference_is_current():
    assert reference.PAGE.read_text() == reference.page(), "Run: python scripts/reference.py"


def test_every_command_line_parses():
    faults, parsed = [], 0
    for page in set(PAGES) - {ROOT / "CHANGELOG.md"}:
        text = page.read_text()
        scripts = [body for kind, body in FENCED.findall(text) if kind in ("sh", "console", "yaml")]
        mentions = re.findall(r"`([^`]+)`", FENCED.sub("", text))
        for pieces, whole in ((scripts, True), ([" ".join(mention.split()) for mention in mentions], False)):
            for words in (words for piece in pieces for words in lines_in(piece)):
                parsed += 1
                if fault := fault_in(words, whole=whole):
                    faults.append(f"{page.name}: git+ {' '.join(words)}: {fault}")
    assert faults == []
    assert parsed > 300


def test_every_make_target_exists():
    rules = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    named = {target for page in PAGES for target in re.findall(r"(?:`|^|\$ )make ([\w-]+)", page.read_text(), re.M)}
    assert {"demo", "test"} <= named <= set(rules)
