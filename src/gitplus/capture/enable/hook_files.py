"""Each agent's repository hooks, and how ours go in among the user's without moving a byte of theirs."""

import json
import re
import shlex
from pathlib import Path
from typing import Any

from gitplus.capture.harness import settings
from gitplus.capture.hooks.payloads import EVENTS
from gitplus.errors import BadInput

FILES = {
    "claude": ".claude/settings.local.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "copilot": ".github/hooks/gitplus.json",
}

_OURS = re.compile(r"test ! -x \S.*gitplus/hook'? \|\| ").search
_TOKENS = re.compile(r'"(?:\\.|[^"\\])*"|//[^\n]*|/\*.*?\*/|[][{}]', re.DOTALL).finditer


def command(script: Path, agent: str, hook: str) -> str:
    """It does nothing where Git+ is not set up, in case the file is ever committed."""
    home = Path.home()
    name = (
        f"~/{shlex.quote(str(script.relative_to(home)))}" if script.is_relative_to(home) else shlex.quote(str(script))
    )
    return f"test ! -x {name} || {name} {agent} {hook}"


def missing(text: str, agent: str, script: Path) -> list[str]:
    """The hooks for which the file does not call `script`."""
    hooks = settings.table(_parse(text), "hooks")
    return [
        hook for hook in EVENTS[agent] if json.dumps(command(script, agent, hook)) not in json.dumps(hooks.get(hook))
    ]


def add(text: str, agent: str, script: Path) -> tuple[str, list[str]]:
    """The text with our hooks in it, and the pieces that were inserted. Raises BadInput."""
    pieces = []
    if not text.strip():
        pieces.append('{"version": 1}\n' if agent == "copilot" else "{}\n")
        text += pieces[0]
    given = _parse(text)
    hooks = None if given is None else given.get("hooks", {})
    if not isinstance(hooks, dict) or not all(isinstance(hooks.get(hook, []), list) for hook in EVENTS[agent]):
        raise BadInput("it is not a JSON object in UTF-8 with a table of hooks")

    def insert(keys: tuple[str, ...], piece: str, *, alone: bool) -> None:
        nonlocal text
        place = _inside(text, keys)
        pieces.append(piece if alone else f"{piece},")
        text = text[:place] + pieces[-1] + text[place:]

    absent = missing(text, agent, script)
    entries = {hook: json.dumps(_entry(agent, command(script, agent, hook))) for hook in absent}
    for hook in absent:
        if hook in hooks:
            insert(("hooks", hook), entries[hook], alone=not hooks[hook])
    if lists := ",".join(f'\n    "{hook}": [{entries[hook]}]' for hook in absent if hook not in hooks):
        if given and "hooks" in given:
            insert(("hooks",), lists, alone=not hooks)
        else:
            insert((), f'\n  "hooks": {{{lists}\n  }}', alone=not given)
    return text, pieces


def tidy(now: str, undone: str) -> str:
    """If the file was rewritten since our edit, taking our pieces out is not enough: go by its structure."""
    given = _parse(now)
    if given is None or (not _OURS(undone) and (not undone.strip() or _parse(undone) is not None)):
        return undone
    hooks = settings.table(given, "hooks")
    for hook, entries in list(hooks.items()):
        if isinstance(entries, list) and _OURS(json.dumps(entries)):
            hooks[hook] = [kept for entry in entries if (kept := _without_ours(entry))]
            if not hooks[hook]:
                del hooks[hook]
    if not hooks:
        given.pop("hooks", None)
    return json.dumps(given, indent=2, ensure_ascii=False).encode(errors="backslashreplace").decode() + "\n"


def _without_ours(entry: Any) -> Any:
    """The user may have put hooks of their own into our group."""
    if not _OURS(json.dumps(entry)):
        return entry
    group = settings.table(entry).get("hooks")
    others = [hook for hook in (group if isinstance(group, list) else ()) if not _OURS(json.dumps(hook))]
    return entry | {"hooks": others} if others else None


def _entry(agent: str, line: str) -> settings.Table:
    if agent == "copilot":
        return {"type": "command", "bash": line}
    return {"hooks": [{"type": "command", "command": line}]}


def _parse(text: str) -> settings.Table | None:
    return settings.parse_json(text.removeprefix("\ufeff"))


def _inside(text: str, keys: tuple[str, ...]) -> int:
    """The place just after the bracket that opens the value under `keys`. Of two equal keys the last one counts."""
    path: list[str] = []
    key, place = "", 0
    for token in _TOKENS(text):
        if token[0][0] == '"':
            key = json.loads(token[0])
        elif token[0] in "[{":
            path.append(key)
            key = ""
            place = token.end() if tuple(path[1:]) == keys else place
        elif token[0] in "]}":
            path.pop()
    return place
