"""Stands in for `claude` in the guides: one model call, whose tool adds a line to src/app.py."""

import json
import os
import time
from pathlib import Path
from urllib.parse import unquote
from urllib.request import Request, urlopen

from tests.support import otlp

file, began = Path("src/app.py"), time.time_ns()
before = file.read_text()
line = f"def retry_upload_number_{len(before)}(gateway): return gateway.send(tries=3)\n"
file.write_text(before + line)
ended = time.time_ns()

call = otlp.chat(startTimeUnixNano=str(began - 10**6), endTimeUnixNano=str(began), traceId=f"{began:032x}")
told = {"gen_ai.tool.call.arguments": json.dumps({"file_path": str(file), "new_string": line})}
edit = otlp.tool("Edit", told, startTimeUnixNano=str(began), endTimeUnixNano=str(ended), traceId=call["traceId"])
name, _, token = os.environ["OTEL_EXPORTER_OTLP_HEADERS"].partition("=")
headers = {name: unquote(token), "Content-Type": "application/json"}
url = os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] + "/v1/traces"
urlopen(Request(url, otlp.as_json(otlp.traces(call, edit)), headers)).close()
