import pytest

from gitplus.context.evidence import Evidence
from gitplus.context.exposing import expose
from gitplus.context.trees import Trees
from gitplus.context.views import open_view
from gitplus.errors import BadInput
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.context_pack import Item
from gitplus.records.context_render import PLAIN_TEXT, Segment
from tests.support.project import write

REF = ids.TRACE_REFS + "s"
RENDER = [Segment("user", PLAIN_TEXT, b"the task")]


def item(opened, path, **fields):
    with Trees(opened.repository) as trees:
        return Item("blob", path, ids.qualify(trees.locate(opened.view.tree, path.encode()).oid), **fields)


def record(sandbox, choose, **options):
    with sandbox.writer() as writer, open_view(writer.store.checkout, untracked=True) as opened:
        staged = expose(writer.store, "s", opened, choose(opened), **{"render": RENDER} | options)
        return writer.append({REF: [staged.fact]}, parcel=staged.parcel)[REF][0], staged


def states(sandbox, oid, fact):
    with Evidence(Store.open(sandbox.repo), "s") as evidence:
        pack = evidence.pack(oid, fact)
        return pack.state, evidence.view(oid, fact, pack).state, evidence.render(oid, fact).state


def test_a_digest_alone_retains_no_render(project):
    digest = "sha256:" + "0" * 64
    oid, staged = record(project, lambda opened: [item(opened, "src/auth.py")], render=digest, retain_render=True)
    assert staged.fact.render_digest == digest
    assert states(project, oid, staged.fact) == ("verified", "verified", "not-retained")


def test_a_version_that_has_since_changed_is_checked_in_its_own_tree(project):
    write(project, {"new.py": "first draft\n"})
    _, first = record(project, lambda opened: [item(opened, "new.py")])
    write(project, {"new.py": "second draft\n"})
    old = Item("blob", "new.py", first.pack.items[0].blob, range=(0, 5), tree=first.pack.view.tree)
    oid, second = record(project, lambda opened: [old, item(opened, "new.py")], retain_render=True)
    assert states(project, oid, second.fact) == ("verified",) * 3
    assert "new.py" not in project.git("cat-file", "--batch-all-objects", "--batch")


@pytest.mark.parametrize(
    ("choose", "problem"),
    [
        (lambda opened: Item("blob", "absent", item(opened, "AGENTS.md").blob), "no file absent"),
        (lambda opened: Item("blob", "src/auth.py", item(opened, "AGENTS.md").blob), "another version"),
        (lambda opened: Item("gitlink", "AGENTS.md", commit=item(opened, "AGENTS.md").blob), "another version"),
        (lambda opened: item(opened, "src"), "no file src"),
        (lambda opened: item(opened, "AGENTS.md", range=(0, 999)), "range ends after"),
    ],
)
def test_an_item_that_the_view_lacks_is_refused(project, choose, problem):
    with pytest.raises(BadInput, match=problem):
        record(project, lambda opened: [choose(opened)])
