"""Checks Concepts: their form, their evidence against a view, their citations, and their age. Each is said apart."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

from gitplus.context.trees import Absent, Mismatch, Trees
from gitplus.context.views import OpenView, open_view
from gitplus.errors import BadInput
from gitplus.knowledge import bundle, citations
from gitplus.knowledge.bundle import File
from gitplus.knowledge.citations import Cited
from gitplus.knowledge.concepts import Concept, Source, Stamp, parse
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.context_pack import Item, raw_path
from gitplus.records.document import Document

Freshness = Literal["unchanged", "changed", "missing", "unknown"]
Standing = Literal["current", "unknown", "stale", "invalid"]
RECORD_RESOURCE = "gitplus:record:"


class Evidence(Document):
    """`current` is what the path holds now. `range_kept` says if a changed file still has the bytes that were cited."""

    path: str
    state: Freshness
    recorded: str
    range: tuple[int, int] | None = None
    current: str | None = None
    range_kept: bool | None = None


class Checked(Document):
    """One Concept. `errors` make it invalid, `stale` says why to read it again, and `doubts` could not be settled."""

    id: str
    path: str
    standing: Standing
    errors: list[str]
    stale: list[str]
    doubts: list[str]
    evidence: list[Evidence]
    citations: list[Cited]
    type: str | None = None
    title: str | None = None
    description: str | None = None
    status: str | None = None
    stale_after: datetime | None = None
    generated: Stamp | None = None
    verified: list[Stamp] | None = None
    sources: list[Source] | None = None
    body: str | None = None


class Report(Document):
    """Its own JSON document."""

    bundle: str
    concepts: list[Checked]

    def passes(self, *, strict: bool) -> bool:
        """Nobody is asked to keep a deprecated Concept fresh."""
        lax = (c for c in self.concepts if strict and c.standing != "current" and c.status != "deprecated")
        return not any(concept.errors for concept in self.concepts) and not any(lax)


def check(
    store: Store,
    wanted: Sequence[str] = (),
    *,
    revision: str | None = None,
    folder: str | None = None,
    at: datetime | None = None,
) -> Report:
    """The Concepts of the work tree or of a revision, or those that `wanted` names by id or path."""
    checkout, folder = store.checkout, bundle.folder_of(store.checkout, folder)
    on_disk = list(bundle.on_disk(checkout.work_tree, folder)) if checkout.work_tree and revision is None else None
    if on_disk == [] and not wanted:
        return Report(folder, [])
    with open_view(checkout, revision) as opened:
        files = list(bundle.in_tree(opened.repository, opened.view.tree, folder)) if on_disk is None else on_disk
        return Report(folder, check_files(store, _chosen(files, wanted), opened, at))


def check_files(store: Store, files: list[File], opened: OpenView, at: datetime | None = None) -> list[Checked]:
    """Check Concepts against an open view, as of a moment."""
    results = [Checked(file.id, file.path, "current", [], [], [], [], []) for file in files]
    cited: list[list[str]] = []
    with Trees(opened.repository) as trees:
        for file, result in zip(files, results, strict=True):
            try:
                concept, result.body = parse(file.data)
            except BadInput as error:
                result.errors.append(str(error))
                cited.append([])
                continue
            _describe(result, concept, at or datetime.now(UTC))
            result.evidence = [compare(trees, opened.view.tree, item) for item in concept.gitplus.evidence]
            cited.append(_records(concept, result))
    standings = citations.verify(store, {record for records in cited for record in records})
    for result, records in zip(results, cited, strict=True):
        result.citations = [standings[record] for record in records]
        _conclude(result)
    return results


def compare(trees: Trees, tree: str, item: Item) -> Evidence:
    """How the object that an item names stands to what its path holds in `tree`."""
    found = Evidence(item.path, "unknown", item.oid, item.range)
    with suppress(Absent, Mismatch):
        now = trees.item(tree, raw_path(item.path))
        if now is None or now.kind != item.kind:
            found.state = "missing"
        elif now.oid == item.oid:
            found.state = "unchanged"
        elif len(now.oid) == len(item.oid):  # Ids of two algorithms cannot be compared.
            found.state, found.current = "changed", now.oid
            if item.range and (part := trees.read(found.recorded, b"blob")[slice(*item.range)]):
                found.range_kept = part in trees.read(now.oid, b"blob")
    return found


def _chosen(files: list[File], wanted: Sequence[str]) -> list[File]:
    chosen: dict[str, File] = {}
    for name in wanted:
        plain = name.removeprefix("./").removesuffix(".md").rstrip("/")
        exact = [file for file in files if file.id == plain or f"/{plain}.md".endswith(f"/{file.path}")]
        inside = [file for file in files if f"/{plain}/".lower() in f"/{file.path[:-3]}/".lower()]
        if not (exact or inside):
            raise BadInput(f"No Concept is called {name}", "`git+ knowledge list` shows them.")
        chosen |= {file.id: file for file in exact or inside}
    return list(chosen.values()) or files


def _describe(result: Checked, concept: Concept, at: datetime) -> None:
    result.type, result.title, result.description = concept.type, concept.title, concept.description
    result.status, result.stale_after, result.generated = concept.status, concept.stale_after, concept.generated
    result.verified = [concept.verified] if isinstance(concept.verified, Stamp) else concept.verified or None
    result.sources = concept.sources or None
    if concept.stale_after and at >= concept.stale_after:
        result.stale.append(f"it was due for review on {concept.stale_after.date()}")
    named = [source.id for source in concept.sources if source.id]
    if len(set(named)) < len(named):
        result.errors.append("Two sources have the same id")
    result.errors += [f"`external` names {n}, which is no source" for n in concept.gitplus.external if n not in named]


def _records(concept: Concept, result: Checked) -> list[str]:
    records = [*(citation.record for citation in concept.gitplus.cites), *concept.gitplus.verification_records]
    for source in concept.sources:
        if source.resource.startswith(RECORD_RESOURCE):
            if ids.is_qualified(record := source.resource.removeprefix(RECORD_RESOURCE)):
                records.append(record)
            else:
                result.errors.append(f"The source {source.resource[:100]} is no whole record id")
    return list(dict.fromkeys(records))


def _conclude(result: Checked) -> None:
    for item in result.evidence:
        if item.state != "unchanged":
            said = {"changed": "has changed", "missing": "is missing", "unknown": "cannot be compared"}[item.state]
            (result.doubts if item.state == "unknown" else result.stale).append(f"{item.path} {said}")
    for cited in result.citations:
        if cited.state != "verified":
            kind = result.errors if cited.is_false else result.stale if cited.state == "redacted" else result.doubts
            kind.append(f"the cited record {cited.record[:17]} is {cited.state.replace('-', ' ')}")
    worst: list[tuple[Standing, list[str]]] = [
        ("invalid", result.errors),
        ("stale", result.stale),
        ("unknown", result.doubts),
    ]
    result.standing = next((standing for standing, reasons in worst if reasons), "current")
