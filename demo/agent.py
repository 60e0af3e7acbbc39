"""A small agent on the OpenAI SDK. It has the official OpenTelemetry instrumentation, and knows nothing of Git+."""

import json
from pathlib import Path

from openai import OpenAI, RateLimitError
from openai.types.chat import ChatCompletion
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.util.genai.handler import TelemetryHandler

MODEL = "gpt-5-mini"
FUNCTIONS = {
    "read_file": lambda path: Path(path).read_text(),
    "write_file": lambda path, text: f"Wrote {Path(path).write_text(text)} characters.",
}
PARAMETERS = {"type": "object", "properties": {"path": {"type": "string"}, "text": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": name, "parameters": PARAMETERS}} for name in FUNCTIONS]


def instrument() -> TelemetryHandler:
    """The exporter finds its endpoint in the standard variables, which `git+ run` sets."""
    provider = TracerProvider(resource=Resource.create({"service.name": "release-notes"}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    OpenAIInstrumentor().instrument()
    return TelemetryHandler()


def ask(client: OpenAI, messages: list) -> ChatCompletion:
    """Retry once, here: a retry inside the SDK is invisible to its instrumentation."""
    try:
        return client.chat.completions.create(model=MODEL, messages=messages, tools=TOOLS)
    except RateLimitError:
        print("agent: rate limited, trying again")
        return client.chat.completions.create(model=MODEL, messages=messages, tools=TOOLS)


def main() -> None:
    telemetry = instrument()
    client = OpenAI(max_retries=0)
    messages: list = [{"role": "user", "content": "Write release notes from CHANGES.md."}]
    with telemetry.invoke_local_agent(agent_name="release-notes", request_model=MODEL):
        while True:
            (choice,) = ask(client, messages).choices
            print(f"agent: {choice.message.content}")
            messages.append(choice.message)
            for call in choice.message.tool_calls or ():
                with telemetry.tool(call.function.name, tool_type="function") as tool:
                    tool.tool_call_id = call.id
                    text = FUNCTIONS[call.function.name](**json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": text})
            if choice.finish_reason == "length":
                messages.append({"role": "user", "content": "Go on."})
            elif choice.finish_reason == "stop":
                return


if __name__ == "__main__":
    main()
