import gzip
import json

from tests.support import otlp
from tests.support.projected import token_pairs


def line(tokens):
    return json.dumps(otlp.traces(otlp.chat(tokens, 1)))


def test_every_kind_of_file_goes_into_one_session(sandbox):
    details = otlp.log("gen_ai.client.inference.operation.details", {"gen_ai.usage.input_tokens": 7})
    files = {
        "lines.jsonl": f"\ufeff{line(1)}\r\n\r\n{line(2)}".encode(),
        "indented.JSON": json.dumps(otlp.traces(otlp.chat(3, 1)), indent=2).encode(),
        "array.json.gz": gzip.compress(f"[{line(4)}]".encode()),
        "batch.pb": otlp.as_protobuf(otlp.traces(otlp.chat(5, 1))),
        "traces.binpb.gz": gzip.compress(otlp.as_protobuf(otlp.traces(otlp.chat(6, 1)))),
        "001.logs.pb": otlp.as_protobuf(otlp.logs(details)),
    }
    for name, data in files.items():
        (sandbox.repo / name).write_bytes(data)
    session = sandbox.gitplus("ingest", *files).stdout.strip()
    assert token_pairs(sandbox.audit(session)) == [*((tokens, 1) for tokens in range(1, 7)), (7, 0)]


def test_reading_a_file_again_after_it_grew_adds_only_what_is_new(sandbox):
    first = line(1) + "\n"
    session = sandbox.gitplus("ingest", "-", stdin=first).stdout
    again = sandbox.gitplus("ingest", "-", stdin=first + line(2))
    assert (again.stdout, again.stderr) == (session, "git+: 1 new record from 2 requests\n")


def test_what_is_unreadable_is_named_and_costs_nothing_else(sandbox):
    (sandbox.repo / "torn.jsonl").write_text("\n".join([line(9)[40:], line(1), '{"hello": 1}', line(2), line(9)[:40]]))
    (sandbox.repo / "cut.jsonl.gz").write_bytes(gzip.compress(line(9).encode())[:-20])
    (sandbox.repo / "empty.json").write_text("\n")
    stderr = sandbox.gitplus(
        "ingest", "--unsampled", "absent", "cut.jsonl.gz", "empty.json", "torn.jsonl", status=2
    ).stderr
    for place in (
        "absent: No such",
        "cut.jsonl.gz: The gzip",
        "empty.json: The file is empty",
        ".jsonl:1:",
        ".jsonl:3:",
        ".jsonl:5:",
    ):
        assert place in stderr
    audit = sandbox.audit()
    assert (token_pairs(audit), audit["coverage"]) == ([(1, 1), (2, 1)], "degraded")
