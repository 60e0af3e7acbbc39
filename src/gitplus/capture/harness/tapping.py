"""Which base URLs `run --tap` redirects, and which it leaves alone. The routes are fixed before the child starts."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

ANTHROPIC, OPENAI, GEMINI = "ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"
DEFAULTS = {
    ANTHROPIC: "https://api.anthropic.com",
    OPENAI: "https://api.openai.com/v1",
    GEMINI: "https://generativelanguage.googleapis.com",
}
OLDER_NAMES = {ANTHROPIC: ("ANTHROPIC_API_BASE", "ANTHROPIC_API_URL"), OPENAI: ("OPENAI_API_BASE",), GEMINI: ()}
"""Frameworks read these too, some before the variable that they stand for and some after it."""
_DOTENV_FILES = (".env", ".env.local", ".gemini/.env")


class Refusal(Exception):
    """Why a redirect would do harm."""


@dataclass(frozen=True, slots=True)
class Redirect:
    """What points an agent at the tap: variables, and for Codex a setting."""

    env: dict[str, str] = field(default_factory=dict)
    overrides: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Routes:
    """The tap's address, and the upstream behind each of its unguessable first path parts."""

    url: str
    upstreams: dict[str, str] = field(default_factory=dict, repr=False)

    def to(self, upstream: str) -> str:
        """The base URL that leads to `upstream` through the tap."""
        try:
            parts = urlsplit(upstream := upstream.strip())
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise Refusal("its base URL is not an http or https URL")
        name = os.urandom(12).hex()
        # Clients decide by the ending whether to add the version themselves, so it stays in sight.
        base, version = re.split(r"(?=(?:/v1)?$)", upstream.rstrip("/"), maxsplit=1)
        self.upstreams[name] = base
        return f"{self.url}/{name}{version}"


def upstream_url(base: str, path: str, query: str) -> str:
    """Where a request goes. Anthropic's SDKs add the version to a base URL, and Vercel's expects it in there."""
    parts = urlsplit(base)
    if base == DEFAULTS[ANTHROPIC] and path == "/messages":
        path = f"/v1{path}"
    return parts._replace(path=parts.path + path or "/", query="&".join(filter(None, [parts.query, query]))).geturl()


def standard(variable: str, environ: dict[str, str], cwd: Path, routes: Routes) -> dict[str, str]:
    """Redirect an SDK's base URL. The default is assumed only where nothing else may be naming a provider."""
    names = (variable, *OLDER_NAMES[variable])
    if chosen := {name: routes.to(environ[name]) for name in names if environ.get(name)}:
        return chosen
    assigns = re.compile(rf"(?m)^\s*(export\s+)?({'|'.join(names)})\s*[=:]").search
    for path in (folder / name for folder in (cwd, *cwd.parents) for name in _DOTENV_FILES):
        with suppress(OSError):
            if path.is_file() and assigns(path.read_text(encoding="utf-8-sig", errors="replace")):
                raise Refusal(f"{path} sets its base URL, and ours would take that one's place. Export it instead")
    return {variable: routes.to(DEFAULTS[variable])}
