"""Builds OTLP requests, and sends them to a real `git+ serve`."""

import base64
import copy
import http.client
import itertools
import json
import urllib.parse

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

TOKEN = "a-made-up-test-token"
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
EPOCH = 1_798_874_000_000_000_001
SECOND = 10**9
_numbers = itertools.count(1)


def value(given):
    if isinstance(given, dict):
        return given
    if isinstance(given, list):
        return {"arrayValue": {"values": [value(item) for item in given]}}
    kinds = {bool: "boolValue", int: "intValue", float: "doubleValue", str: "stringValue"}
    return {kinds[type(given)]: str(given) if type(given) is int else given}


def attributes(pairs):
    return [{"key": key, "value": value(given)} for key, given in pairs.items() if given is not None]


def span(name="span", told=None, *, parent=None, at=None, took=1.0, **fields):
    """A span that starts `at` seconds into the test's time. By default each one follows the last."""
    number = next(_numbers)
    start = EPOCH + int((2 * number if at is None else at) * SECOND)
    return {
        "traceId": parent["traceId"] if parent else TRACE,
        "spanId": f"{number:016x}",
        **({"parentSpanId": parent["spanId"]} if parent else {}),
        "name": name,
        "kind": 1,
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(start + int(took * SECOND)),
        "attributes": attributes(told or {}),
        **fields,
    }


def chat(taken=100, made=10, told=None, **fields):
    call = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "gpt-4o",
        "gen_ai.usage.input_tokens": taken,
        "gen_ai.usage.output_tokens": made,
    }
    return span("chat", call | (told or {}), **{"kind": 3} | fields)


def agent(name, told=None, **fields):
    return span("agent", {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name} | (told or {}), **fields)


def tool(name, told=None, **fields):
    return span("tool", {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name} | (told or {}), **fields)


def event(name, told):
    return {"name": name, "timeUnixNano": str(EPOCH), "attributes": attributes(told)}


def log(name, told=None, *, inside=None, at=0):
    ids = {key: inside[key] for key in ("traceId", "spanId")} if inside else {}
    time = inside["endTimeUnixNano"] if inside else str(EPOCH + int(at * SECOND))
    return {"eventName": name, "timeUnixNano": time, "attributes": attributes(told or {}), **ids}


def traces(*spans, scope="test", version="", schema="", resource=None):
    scoped = {"scope": {"name": scope, "version": version}, "schemaUrl": schema, "spans": list(spans)}
    source = {"attributes": attributes({"service.name": "test-agent"} | (resource or {}))}
    return {"resourceSpans": [{"resource": source, "scopeSpans": [scoped]}]}


def logs(*records, scope="test"):
    scoped = {"scope": {"name": scope}, "logRecords": list(records)}
    source = {"attributes": attributes({"service.name": "test-agent"})}
    return {"resourceLogs": [{"resource": source, "scopeLogs": [scoped]}]}


def signal_of(request):
    return "logs" if "resourceLogs" in request else "traces"


def as_json(request):
    return json.dumps(request).encode()


def as_protobuf(request):
    def with_base64_ids(node):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            if key in ("traceId", "spanId", "parentSpanId"):
                node[key] = base64.b64encode(bytes.fromhex(child)).decode()
            elif isinstance(child, dict | list):
                with_base64_ids(child)
        return node

    message = ExportLogsServiceRequest() if signal_of(request) == "logs" else ExportTraceServiceRequest()
    return ParseDict(with_base64_ids(copy.deepcopy(request)), message).SerializeToString()


def post(url, body, *, path="/v1/traces", token=TOKEN, headers=None, method="POST", context=None):
    """Returns the status, the body and the headers. A dict is sent as JSON, and an iterator in chunks."""
    sent = {"Content-Type": "application/x-protobuf"} | ({"Authorization": f"Bearer {token}"} if token else {})
    if isinstance(body, dict):
        path = f"/v1/{signal_of(body)}" if path == "/v1/traces" else path
        body, sent["Content-Type"] = as_json(body), "application/json"
    address = urllib.parse.urlsplit(url).netloc
    connection = (
        http.client.HTTPSConnection(address, timeout=60, context=context)
        if context
        else http.client.HTTPConnection(address, timeout=60)
    )
    try:
        connection.request(method, path, body, sent | (headers or {}))
        response = connection.getresponse()
        return response.status, response.read(), response.headers
    finally:
        connection.close()


class Server:
    """`git+ serve` on a free port."""

    def __init__(self, sandbox, *options, **popen):
        self.process = sandbox.start("git+", "serve", "--port", "0", *options, env={"GITPLUS_TOKEN": TOKEN}, **popen)
        first = self.process.stdout.readline()
        assert first, self.process.stderr.read()
        self.url = first.strip().partition("=")[2]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def post(self, body, **options):
        return post(self.url, body, **options)

    def send(self, *requests):
        for request in requests:
            status, body, _ = self.post(request)
            assert status == 200, body

    def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
            self.stderr = self.process.communicate(timeout=60)[1]
            assert "Traceback" not in self.stderr, self.stderr
