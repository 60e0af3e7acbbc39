"""Normalizes and projects requests in this process, for tests of meaning that need no repository."""

import json

from gitplus.audit import documents
from gitplus.audit.projection import project
from gitplus.audit.sightings import Seen
from gitplus.capture import routing
from gitplus.capture.normalize import normalize
from gitplus.otlp.decode import decode
from gitplus.otlp.request import Request
from gitplus.records.document import encode
from tests.support import otlp


def harvest(request):
    if isinstance(request, dict):
        request = Request(otlp.signal_of(request), "json", otlp.as_json(request))
    return normalize(request, decode(request), routing.fixed("s"), "sdk-export").get("s")


def projected(*requests):
    """The audit's `invocations`, `operations` and `lanes`, as JSON gives them."""
    facts = [fact for found in map(harvest, requests) if found for fact in (*found.facts, *found.bystanders)]
    projection = project([Seen(fact, f"sha1:{n:040x}", None, n, "writer", "") for n, fact in enumerate(facts)])
    document = {
        "invocations": list(map(documents.invocation_document, projection.invocations)),
        "operations": list(map(documents.operation_document, projection.operations)),
        "lanes": projection.lanes,
    }
    return json.loads(encode(document))


def only(*requests):
    [invocation] = projected(*requests)["invocations"]
    return invocation


def token_pairs(audit):
    usages = [invocation["runtime"].get("usage", {}) for invocation in audit["invocations"]]
    return sorted((usage.get("inputTokens", 0), usage.get("outputTokens", 0)) for usage in usages)
