"""A server on stdio with no SDK. It keeps what it is sent in `received`, and its environment in `environ`."""

import json
import os
import sys
from pathlib import Path

TOOL = {"name": "echo", "description": "Say it back.", "inputSchema": {"type": "object", "properties": {}}}
keep = Path(sys.argv[1]) if sys.argv[1:] else None
if keep:
    (keep / "environ").write_text(json.dumps(dict(os.environ)))
for line in sys.stdin.buffer:
    if keep:
        with open(keep / "received", "ab") as file:
            file.write(line)
    try:
        request = json.loads(line)
        method, params, number = request["method"], request.get("params", {}), request["id"]
    except (ValueError, LookupError, TypeError, RecursionError):
        continue
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "plain", "version": "1"}}
        answer = {"result": {"protocolVersion": params["protocolVersion"], **about}}
    elif method == "tools/list":
        answer = {"result": {"tools": [TOOL]}}
    elif method == "tools/call":
        answer = {"result": {"content": [{"type": "text", "text": json.dumps(params.get("arguments"))}]}}
    elif method == "exit":
        sys.exit(7)
    else:
        answer = {"error": {"code": -32601, "message": json.dumps(params)}}
    print(json.dumps({"jsonrpc": "2.0", "id": number, **answer}), flush=True)
