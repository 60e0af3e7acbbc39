"""Finds the pack that a name means, and says why a file is in it or is not."""

import msgspec

from gitplus.audit.exposure_checks import exposures_of
from gitplus.audit.finding import find_session
from gitplus.audit.reader import Reader
from gitplus.context.evidence import Evidence, Standing, sources
from gitplus.context.trees import Absent, Mismatch, Trees
from gitplus.errors import BadInput, GitPlusError
from gitplus.git import revisions
from gitplus.ledger.history import find_record
from gitplus.ledger.removals import removed
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.context_pack import ContextPack, Item, Omission, View, decode_pack
from gitplus.records.document import Document
from gitplus.records.trace import ContextExposure, InvocationTelemetry
from gitplus.trust.verdict import Verdict

_MEANINGS = {
    "instruction": "It instructs agents in this repository, or in the folder of a selected file.",
    "named": "The task names it.",
    "path-match": "Words of the task are in its path.",
    "definition-match": "It defines names that the task mentions.",
    "text-match": "Words of the task are in its text.",
    "counterpart": "It is the test of a top-ranked file, or what such a test tests.",
    "concept": "It is a Knowledge Concept that shares words with the task.",
    "concept-evidence": "A selected Knowledge Concept rests on it.",
    "item-budget": "Better files filled the pack. Raise --max-items.",
    "byte-budget": "Better files used up the bytes. Raise --max-bytes.",
    "binary": "It is not text.",
    "not-utf-8": "Its text is not UTF-8.",
    "too-large": "It is over 1 MiB.",
    "symlink": "It is a symbolic link.",
    "credentials": "Files of this name hold secrets.",
    "unavailable": "This clone does not have its content.",
    "not-in-view": "The view does not hold it as it is on disk.",
}


class Why(Document, kw_only=True):
    """An item or an omission. `state` says whether an item is in the view, and `lines` are those of its range."""

    item: Item | None = None
    omission: Omission | None = None
    explanation: str | None = None
    state: Standing | None = None
    lines: tuple[int, int] | None = None


def find_pack(store: Store, wanted: str) -> ContextPack:
    """The pack with this id, or that of an exposure, of a call's exposure, or of a session's latest exposure."""
    for repository in sources(store):
        if oid := revisions.resolve(repository, wanted, "blob"):
            if ids.qualify(oid) in removed(store).redacted:
                raise GitPlusError("That pack was redacted", "If a live exposure has it too, give that record's id.")
            with Trees(repository) as trees:
                return decode_pack(trees.read(oid, b"blob"))
    name, record = find_session(store, wanted)
    if record and (call := find_record(store.records, record)) and isinstance(call.fact, InvocationTelemetry):
        record = call.fact.exposure or record
    with Reader(store) as reader:
        found = [pair for pair in exposures_of(reader, name) if record in (None, ids.qualify(pair[0].oid))]
    if not found:
        raise no_exposure(wanted)
    exposure, verdict = found[-1]
    if not isinstance(exposure.fact, ContextExposure) or verdict not in (Verdict.VERIFIED, Verdict.REDACTED):
        raise GitPlusError(f"The exposure is not trusted: {verdict}", f"`git+ verify {name}` says what to do.")
    with Evidence(store, name) as evidence:
        state, detail, pack = evidence.pack(exposure.oid, exposure.fact)
    if pack is None:
        raise GitPlusError(detail or f"The pack is {state.replace('-', ' ')}", "`git+ context audit` shows the rest.")
    return pack


def no_exposure(wanted: str) -> BadInput:
    """For a session or record that has none."""
    return BadInput(f"{wanted} has no Context Exposure", "`git+ context for --session S` records one.")


def saved_pack(data: bytes) -> ContextPack:
    """The pack in a file, alone or as `context for --json` prints it."""
    try:
        text = data.decode("utf-8-sig")
        inner = msgspec.json.decode(text, type=dict[str, msgspec.Raw]).get("pack")
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadInput(f"The file is not UTF-8 JSON: {error}", "Save one with `git+ context for --json`.") from None
    return decode_pack(text.encode() if inner is None else bytes(inner))


def explain(store: Store, pack: ContextPack, path: str | None = None) -> list[Why]:
    """Every item and omission, or those at or under `path`."""

    def asked(name: str | None) -> bool:
        return path in (None, ".") or (name is not None and f"{name}/".startswith(f"{path}/"))

    with Trees(*sources(store)) as trees:
        items = [_item(trees, pack.view, item) for item in pack.items if asked(item.path)]
    omissions = [omission for omission in pack.omissions or () if asked(omission.path)]
    return items + [Why(omission=omission, explanation=_MEANINGS.get(omission.reason)) for omission in omissions]


def _item(trees: Trees, view: View, item: Item) -> Why:
    why = Why(item=item, explanation=_MEANINGS.get(item.reason or ""), state=Standing.VERIFIED)
    try:
        trees.check(view, item)
        if item.blob and item.range:
            text = trees.read(item.blob, b"blob")
            why.lines = (text.count(b"\n", 0, item.range[0]) + 1, text.count(b"\n", 0, item.range[1] - 1) + 1)
    except Absent:
        why.state = None
    except Mismatch:
        why.state = Standing.WRONG
    return why
