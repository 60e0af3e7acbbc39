"""The two ends of the tap's benchmark: a provider, and an agent that talks to it directly and through the tap."""

import json
import os
import statistics
import sys
import time
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import urlsplit

EVENTS, TURNS, REQUEST_BYTES = 4, 40, 500_000


class Provider(BaseHTTPRequestHandler):
    """Streams the time at which it sends each event, and how long it has held the request until then."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        arrived = time.time()
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for _ in range(EVENTS):
            time.sleep(float(self.headers["Pause"]))
            event = b'data: {"sent": %f, "held": %f}\n\n' % (now := time.time(), now - arrived)
            self.wfile.write(b"%x\r\n%b\r\n" % (len(event), event))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *arguments):
        pass


def call(connection, path, body, pause):
    """The seconds that the call spent outside the provider, and the longest that an event took to arrive."""
    began = time.time()
    connection.request("POST", f"{path}/chat/completions", body, {"Pause": str(pause)})
    lags = []
    for line in connection.getresponse():
        if line.strip():
            event = json.loads(line[5:])
            lags.append(time.time() - event["sent"])
    return time.time() - began - event["held"], max(lags)


def main(direct, pause):
    """Each turn reads one more file. Once the request has 500 KB, the oldest read makes room."""
    ends = [urlsplit(url) for url in (direct, os.environ["OPENAI_BASE_URL"])]
    connections = [(HTTPConnection(end.netloc), end.path) for end in ends]
    files, messages, samples = sorted(Path().glob("src/*.py")), [], []
    for number, path in enumerate(files):
        asked = {"id": f"call_{number}", "function": {"name": "read", "arguments": json.dumps({"path": str(path)})}}
        messages.append({"role": "assistant", "tool_calls": [asked]})
        messages.append({"role": "tool", "tool_call_id": asked["id"], "content": path.read_text()})
        if len(body := json.dumps({"model": "m", "messages": messages}).encode()) >= REQUEST_BYTES:
            samples.append([call(*connection, body, float(pause)) for connection in connections])
            del messages[:2]
        if len(samples) > TURNS:
            break
    added = statistics.median(tapped[0] - plain[0] for plain, tapped in samples[1:])
    print(json.dumps([added, statistics.median(tapped[1] for _, tapped in samples[1:])]))


if __name__ == "__main__":
    main(*sys.argv[1:])
