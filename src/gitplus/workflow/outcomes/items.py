"""Reads `safe-output-items.jsonl`. Its URLs only name things: none is ever fetched, stored or exported as given."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gitplus.errors import BadInput, TooLarge
from gitplus.privacy.labels import label
from gitplus.records import ids
from gitplus.workflow.loose import json_object
from gitplus.workflow.runtime.mirror import MAX_BYTES

FILE = "safe-output-items.jsonl"
MAX_ITEMS = 10_000

_YEAR_9999 = 253 * 10**12
_REPOSITORY = r"[\w-]{1,100}/(?!\.{1,2}(?:/|$))[\w.-]{1,100}"
is_repository = re.compile(_REPOSITORY, re.ASCII).fullmatch
_URL = re.compile(
    rf"https?://([\w.:-]+)/({_REPOSITORY})/(issues|pull|discussions|actions/runs)/(\d{{1,15}})\b"
    r"(?:[^#]*#issuecomment-(\d{1,15})\b)?",
    re.ASCII,
).match
_is_type = re.compile(r"[a-z][a-z0-9_]{0,63}").fullmatch


@dataclass(frozen=True)
class Item:
    """`place` is the part of its URL before the number. `created` is in milliseconds. `told` is the whole line."""

    type: str
    repository: str | None
    number: int | None
    comment: int | None
    created: int | None
    host: str = ""
    place: str = ""
    told: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def key(self) -> str:
        """The same on every machine. What was created is named by itself, and an edit also by when it was made."""
        whole = (self.number and self.type.startswith("create_") and "comment" not in self.type) or self.comment
        told = None if whole else self.told
        named = [self.type, (self.repository or "").lower(), self.number, self.comment, told]
        return hashlib.sha256(json.dumps(named, sort_keys=True).encode()).hexdigest()[:32]

    @property
    def url(self) -> str | None:
        """Built from its checked parts."""
        anchor = f"#issuecomment-{self.comment}" if self.comment else ""
        return f"https://{self.host}/{self.repository}/{self.place}/{self.number}{anchor}" if self.host else None

    @property
    def metadata(self) -> dict[str, Any]:
        return json_object(self.told.get("metadata"))


def read_items(path: Path, repository: str | None) -> list[Item]:
    """Each distinct item. `repository` stands in where a line names none. Raises BadInput."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
        lines = re.split(r"\r\n|\r|\n", data.decode(json.detect_encoding(data)))
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}", f"Name the run's {FILE}, or its folder.") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text", f"Name the run's {FILE}, or its folder.") from None
    if len(data) > MAX_BYTES or sum(bool(line.strip()) for line in lines) > MAX_ITEMS:
        raise TooLarge(f"{path} has over {MAX_ITEMS:,} items or {MAX_BYTES // 2**20} MiB", "Split it.")
    found = {}
    for place, line in enumerate(lines, 1):
        if line.strip():
            told = json_object(line)
            if not isinstance(told.get("type"), str):
                raise BadInput(f"{path}:{place} is not a JSON object with a `type`", f"Name the run's {FILE}.")
            item = _item(told, repository)
            found[item.key] = item
    return list(found.values())


def number_of(value: object) -> int | None:
    return int(digits) if re.fullmatch(r"[1-9][0-9]{0,14}", digits := str(value)) else None


def _item(told: dict[str, Any], fallback: str | None) -> Item:
    kind = told["type"].strip().lower().replace("-", "_")
    host, named, place, number, comment = found.groups() if (found := _URL(str(told.get("url")))) else (None,) * 5
    given = named or told.get("repo") or fallback
    repository = label(given) if is_repository(str(given)) else None
    run = json_object(told.get("metadata")).get("run_id") if kind == "dispatch_workflow" else None
    created = ids.milliseconds_of(str(told.get("timestamp")))
    return Item(
        kind if _is_type(kind) and label(kind) else "other",
        repository,
        number_of(run or number or told.get("number")),
        number_of(comment or told.get("id")) if kind == "add_comment" else None,
        created if created and 0 < created < _YEAR_9999 else None,
        (host or "").lower() if repository else "",
        place or "",
        told,
    )
