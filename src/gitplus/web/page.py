"""The page's files, and the HTML that starts it: one that asks the server for them, and one that holds them all."""

import json
import re
from base64 import b64encode
from hashlib import sha256
from html import escape
from pathlib import Path

import msgspec

STATIC = Path(__file__).parent / "static"
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".woff2": "font/woff2", ".svg": "image/svg+xml"}

_LIBRARIES = {
    "preact": "vendor/preact/preact.module.js",
    "preact/hooks": "vendor/preact/hooks.module.js",
    "htm": "vendor/htm/htm.module.js",
    "uplot": "vendor/uplot/uPlot.esm.js",
}
_SHEETS = "theme base frame lists feeds controls marks figures session panel narrow"
_STYLES = ("vendor/uplot/uPlot.min.css", *(f"style/{name}.css" for name in _SHEETS.split()))
_POLICY = "default-src 'none'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
{head}
<body><noscript>This page needs JavaScript. `git+ session show --audit` prints the same.</noscript></body>
</html>
"""


def served() -> tuple[str, str, dict[str, bytes]]:
    """The server's page, its content security policy, and its files by address. An address never changes its bytes."""
    held = _files()
    root = f"/static/{sha256(b''.join(held.values())).hexdigest()[:12]}"
    modules = {name: f"{root}/{path}" for name, path in _modules().items()}
    first = (address for name, address in modules.items() if name.count("/") < 2 and name != "uplot")
    imports = json.dumps({"imports": modules})
    head = [
        f'<link rel="icon" href="{root}/icon.svg">',
        f'<script type="importmap">{imports}</script>',
        f'<link rel="stylesheet" href="{root}/style/all.css">',
        *(f'<link rel="modulepreload" href="{address}">' for address in first),
        f'<script type="module" src="{root}/app/main.js"></script>',
    ]
    own = "; ".join(f"{kind}-src 'self'" for kind in ("style", "font", "img", "connect"))
    policy = f"{_POLICY}; script-src 'self' {_digest(imports)}; {own}; frame-ancestors 'none'"
    addressed = {f"{root}/{path}": data for path, data in held.items()}
    return _PAGE.format(title="Git+", head="\n".join(head)), policy, addressed


def standalone(title: str, recorded: object) -> str:
    """A page that can reach nothing, and takes the API's answers from `recorded`."""
    imports = json.dumps({"imports": {name: _data_url(path) for name, path in _modules().items()}})
    style = re.sub(r'url\("\.\./([^"]+)"\)', lambda found: f'url("{_data_url(found[1])}")', _style())
    start = 'import "app/main.js"'
    scripts = f"script-src data: {_digest(imports)} {_digest(start)}"
    policy = f"{_POLICY}; {scripts}; style-src {_digest(style)}; font-src data:; img-src data:"
    data = msgspec.json.encode(recorded).decode().replace("<", "\\u003c")
    licences = "\n".join(path.read_text("utf-8") for path in sorted(STATIC.glob("vendor/*/LICENSE")))
    head = [
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        f'<link rel="icon" href="{_data_url("icon.svg")}">',
        f"<style>{style}</style>",
        f'<script type="importmap">{imports}</script>',
        f'<script type="application/json" id="recorded">{data}</script>',
        f'<script type="module">{start}</script>',
        f'<template id="licences">{escape(licences)}</template>',
    ]
    return _PAGE.format(title=escape(title), head="\n".join(head))


def _files() -> dict[str, bytes]:
    found = (path for path in sorted(STATIC.rglob("*")) if path.suffix in MEDIA_TYPES)
    held = {path.relative_to(STATIC).as_posix(): path.read_bytes() for path in found}
    return held | {"style/all.css": _style().encode()}


def _style() -> str:
    return "".join((STATIC / path).read_text("utf-8") for path in _STYLES)


def _modules() -> dict[str, str]:
    """Modules import each other by these names and never by a relative path, which a `data:` URL cannot resolve."""
    own = (path.relative_to(STATIC).as_posix() for path in sorted(STATIC.glob("app/**/*.js")))
    return _LIBRARIES | {path: path for path in own}


def _data_url(path: str) -> str:
    file = STATIC / path
    return f"data:{MEDIA_TYPES[file.suffix]};base64,{b64encode(file.read_bytes()).decode()}"


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
