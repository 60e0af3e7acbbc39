"""What the embedded exporter adds to a program, beside what the SDK takes to make the same spans."""

import time

from opentelemetry.sdk.trace import TracerProvider

from bench.lab import Figure
from gitplus import LedgerExporter

CALL = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o", "gen_ai.usage.output_tokens": 10}


def measure(lab):
    tracer, sandbox = TracerProvider().get_tracer("bench"), lab.sandbox()
    with sandbox.writer():
        exporter = LedgerExporter(sandbox.repo, key=sandbox.home / ".config" / "gitplus" / "key")
    for size, batches in ((1, 100), (512, 20)):
        making = exporting = 0
        for _ in range(batches):
            start = time.perf_counter()
            spans = [tracer.start_span("chat", attributes=CALL | {"gen_ai.usage.input_tokens": n}) for n in range(size)]
            for span in spans:
                span.end()
            made = time.perf_counter()
            assert exporter.export(spans).name == "SUCCESS"
            making, exporting = making + made - start, exporting + time.perf_counter() - made
        detail = f"{exporting / batches * 1000:.1f} ms a batch, {size * batches / exporting:,.0f} spans/s"
        yield Figure(f"export batches of {size}", exporting / making, "x making", detail)
    exporter.shutdown()
