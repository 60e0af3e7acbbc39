"""Which facts get a record of their own. High-volume detail shares one, as Specification 1 allows."""

import re
from collections.abc import Sequence

from gitplus.audit.sightings import failed
from gitplus.batching import batched
from gitplus.records.document import Fact
from gitplus.records.trace import MAX_BATCH_ENTRIES, Batch, Detail, SpanLink, ToolOperation

_READS = re.compile(
    r"read(_?(many_)?files?)?|view|glob|grep(_search|_files)?|rg|ls|list(_dir(ectory)?)?|search_file_content",
    re.IGNORECASE,
).fullmatch


def into_records(facts: Sequence[Fact]) -> list[Fact]:
    """Batch each run of successful reads where it stands, and all span links at the end."""
    records: list[Fact] = []
    reads: list[Detail] = []
    links: list[Detail] = []
    for fact in facts:
        if type(fact) is SpanLink:
            links.append(fact)
        elif type(fact) is ToolOperation and is_plain_read(fact):
            reads.append(fact)
        else:
            if reads:
                records += _batches(reads)
                reads = []
            records.append(fact)
    return [*records, *_batches(reads), *_batches(links)]


def only_reads(operation: ToolOperation) -> bool:
    """Whether the tool is one that never writes."""
    return bool(_READS(operation.tool.name))


def is_plain_read(operation: ToolOperation) -> bool:
    """Whether it is a read that went as reads do."""
    cut = operation.result is not None and operation.result.truncated
    return only_reads(operation) and not (failed(operation) or cut or operation.mutation)


def _batches(entries: list[Detail]) -> list[Fact]:
    if len(entries) == 1:
        return [*entries]
    return list(map(Batch, batched(entries, MAX_BATCH_ENTRIES)))
