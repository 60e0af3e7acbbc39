"""An agent on the OpenAI SDK with no instrumentation. It has a shell, and summarizes when its input grows large."""

import json
import subprocess
import sys

from openai import OpenAI

SHELL = {"type": "function", "function": {"name": "shell", "parameters": {"type": "object"}}}
COMPACT_AT = 90_000

client = OpenAI()
opening = [{"role": "system", "content": "You fix code."}, {"role": "user", "content": sys.argv[1]}]
messages = list(opening)
while True:
    reply = client.chat.completions.create(model="gpt-5-mini", messages=messages, tools=[SHELL])
    messages.append(message := reply.choices[0].message)
    if not message.tool_calls:
        print(message.content)
        break
    for call in message.tool_calls:
        done = subprocess.run(json.loads(call.function.arguments)["cmd"], shell=True, capture_output=True, text=True)
        messages.append({"role": "tool", "tool_call_id": call.id, "content": done.stdout})
    if reply.usage.prompt_tokens > COMPACT_AT:
        asked = [*messages, {"role": "user", "content": "Summarize the work so far."}]
        summary = client.chat.completions.create(model="gpt-5-mini", messages=asked, tools=[SHELL])
        messages = [*opening, {"role": "user", "content": f"So far: {summary.choices[0].message.content}"}]
