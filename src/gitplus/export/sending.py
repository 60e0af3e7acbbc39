"""Sends an export to the OTLP endpoint that the user names."""

import os
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from urllib.parse import urlsplit

from gitplus.errors import BadInput, GitPlusError
from gitplus.export.selection import Exported, Selection, parts
from gitplus.export.spans import requests
from gitplus.ledger.store import Store
from gitplus.otlp.destination import GRPC, HTTP_JSON, HTTP_PROTOBUF, Destination
from gitplus.otlp.export import Exporter, ExportError, host_of, split_address
from gitplus.words import some

_SECONDS_A_REQUEST = 120


def send(store: Store, wanted: Selection, url: str, protocol: str | None, headers: Mapping[str, str]) -> Exported:
    """Stops at the first request that is not taken. Ids are the same in every export, so it may be sent again."""
    destination, tally, rejected = _destination(url.strip(), protocol, headers), Exported(), 0
    host = host_of(urlsplit(destination.url))
    with closing(Exporter(destination)) as exporter:
        try:
            for request in requests(parts(store, wanted, tally), tally):
                rejected += exporter.send(request, seconds=_SECONDS_A_REQUEST)
        except ExportError as error:
            problem = f"The export to {host} stopped after {some(tally.rows, 'span')}: {error.problem}"
            raise GitPlusError(problem, "Check its address, protocol and headers, and send it again.") from None
    if rejected:
        raise GitPlusError(f"{host} rejected {rejected:,} of {some(tally.rows, 'span')}", "Its log may say why.")
    return tally


def _destination(url: str, protocol: str | None, headers: Mapping[str, str]) -> Destination:
    """The standard variables are used unless they name another endpoint, whose credentials they would then hold."""
    if not (origin := _origin(url)) or origin[0] not in ("http", "https"):
        raise BadInput("The endpoint is not an http:// or https:// address", "Write it like http://localhost:4318.")
    usual = Destination.from_environ(os.environ, "traces")
    named = _origin(usual.url)
    if usual.url and not (named and named[1:] == origin[1:] and named[0] in ("", origin[0])):
        usual = Destination(url)
    protocol = protocol or usual.protocol or HTTP_PROTOBUF
    if protocol not in (HTTP_PROTOBUF, HTTP_JSON, GRPC):
        raise BadInput(f"{protocol!r} is not an OTLP protocol", f"Choose {HTTP_PROTOBUF}, {HTTP_JSON} or {GRPC}.")
    return replace(
        usual,
        url=url,
        exact=urlsplit(url).path.rstrip("/").endswith("/v1/traces"),
        protocol=protocol,
        headers=usual.headers | {name.lower(): value for name, value in headers.items()},
    )


def _origin(url: str) -> tuple[str, str, int | None] | None:
    try:
        parsed = split_address(url)
        return (parsed.scheme, parsed.hostname, parsed.port) if parsed.hostname else None
    except ValueError:
        return None
