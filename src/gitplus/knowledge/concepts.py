"""A Knowledge Concept: Markdown under YAML front matter, in the Open Knowledge Format 0.2."""

import re
from datetime import datetime
from io import BytesIO, TextIOWrapper
from typing import Annotated, Any, Literal

import msgspec

from gitplus.errors import BadInput, TooLarge
from gitplus.records.context_pack import Item
from gitplus.records.document import QualifiedId

BUNDLE = ".gitplus/knowledge"
MAX_BYTES = 2**20
MAX_FRONT_MATTER = 2**17
MAX_DEPTH = 32
STATUSES = ("draft", "stable", "deprecated")

Moment = Annotated[datetime, msgspec.Meta(tz=True)]
_FRONT_MATTER = re.compile(r"(\s*---[ \t]*\n)(.*?)(?<=\n)---[ \t]*(?:\n|\Z)", re.DOTALL).match
_NULLS = ("", "~", "null", "Null", "NULL")


class _Part(msgspec.Struct, omit_defaults=True):
    """Unknown keys are allowed everywhere."""


class Stamp(_Part):
    """Who the file says wrote or reviewed it. That is no signature, and gives no authority."""

    by: str
    at: Moment | None = None


class Source(_Part):
    resource: str
    id: str | None = None


class Citation(_Part):
    record: QualifiedId


class External(_Part):
    retrieved_at: Moment | None = None
    content_digest: str | None = None
    snapshot: str | None = None


class Provenance(_Part):
    cites: list[Citation] = []
    evidence: list[Item] = []
    external: dict[str, External] = {}
    verification_records: list[QualifiedId] = []


class Concept(_Part):
    """The front matter."""

    type: Annotated[str, msgspec.Meta(pattern=r"\S")]
    title: str | None = None
    description: str | None = None
    status: Literal["draft", "stable", "deprecated"] = "stable"
    stale_after: Moment | None = None
    generated: Stamp | None = None
    verified: list[Stamp] | Stamp = []
    sources: list[Source] = []
    gitplus: Provenance = msgspec.field(default_factory=Provenance)


def is_concept(path: str) -> bool:
    """Whether a file in a bundle is a Concept. OKF keeps two names for other uses."""
    name = path.rpartition("/")[2].lower()
    return name.endswith(".md") and name not in ("index.md", "log.md") and name[0] != "."


def parse(data: bytes) -> tuple[Concept, str]:
    """The front matter and the body. Raises BadInput."""
    if len(data) > MAX_BYTES:
        raise TooLarge("It is over 1 MiB", "Split it.")
    try:
        text = TextIOWrapper(BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise BadInput("It is not UTF-8", "Save it as UTF-8.") from None
    if not (found := _FRONT_MATTER(text)):
        raise BadInput("It has no front matter", "Start it with `type: NAME` between two `---` lines.")
    if len(found[2]) > MAX_FRONT_MATTER:
        raise TooLarge("Its front matter is over 128 KiB", "Split it.")
    fields = _load("\n" * found[1].count("\n") + found[2])
    if isinstance(fields, dict) and isinstance(fields.get("status"), str):
        fields["status"] = fields["status"].lower()
    try:
        return msgspec.convert(fields or {}, Concept, strict=False), text[found.end() :].strip()
    except msgspec.ValidationError as error:
        timely = str(error).endswith(("_after`", "at`"))
        remedy = "Write a time with its offset, like 2027-01-31T00:00:00Z." if timely else ""
        raise BadInput(f"Its front matter is invalid: {str(error).replace('`$.', '`')}", remedy) from None


def render(concept: Concept, body: str) -> bytes:
    """The file."""
    import yaml

    fields = {name: value for name, value in msgspec.json.decode(msgspec.json.encode(concept)).items() if value}
    text = yaml.safe_dump(fields, width=4096, sort_keys=False, allow_unicode=True)
    return (f"---\n{text}---\n\n{body.strip()}".rstrip() + "\n").encode()


def _load(text: str) -> Any:
    """Plain YAML alone. Scalars stay text until the schema gives them a type, and a null is left out."""
    import yaml

    stack: list[list[Any]] = [[]]
    line = 1
    try:
        for event in yaml.parse(text, yaml.SafeLoader):
            line = event.start_mark.line + 1 if event.start_mark else 1
            if getattr(event, "anchor", None) or getattr(event, "tag", None):
                raise BadInput(f"Line {line} has a YAML anchor, alias or tag", "Write the value out, or quote it.")
            if len(stack) > MAX_DEPTH:
                raise TooLarge(f"Line {line} is nested more than {MAX_DEPTH} deep")
            if isinstance(event, yaml.ScalarEvent):
                stack[-1].append(None if not event.style and event.value in _NULLS else _paired(event.value))
            elif isinstance(event, yaml.CollectionStartEvent):
                stack.append([])
            elif isinstance(event, yaml.CollectionEndEvent):
                items = stack.pop()
                stack[-1].append(_mapping(items) if isinstance(event, yaml.MappingEndEvent) else items)
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "a character is not allowed")
        place = f"Line {mark.line + 1}" if mark else "Its front matter"
        raise BadInput(
            f"{place} is not YAML: {problem}", "Use plain spaces, and quote text that holds a colon."
        ) from None
    except (OverflowError, ValueError):
        raise BadInput(f"Near line {line}, an escape or a number is out of range", "Write the text out.") from None
    if len(stack[0]) > 1:
        raise BadInput("Its front matter is more than one YAML document", "End it with `---` on a line of its own.")
    return stack[0][0] if stack[0] else None


def _paired(text: str) -> str:
    """JSON, which is also YAML, escapes an emoji as two halves. Raises ValueError for a half that stands alone."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16")


def _mapping(items: list[Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in zip(map(str, items[::2]), items[1::2], strict=True):
        if key in found:
            raise BadInput(f"The key `{key[:60]}` is given twice", "Keep one of them.")
        found[key] = value
    return {key: value for key, value in found.items() if value is not None}
