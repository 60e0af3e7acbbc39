"""Import, `usage` and `session list`, on a short history and a long one."""

import json
import time

from bench.lab import Figure
from tests.transcripts.logs import answer, at, write


def _rows(folder, session, calls):
    """Each call is two rows and a 4 KB tool result."""
    for number in range(session * calls, (session + 1) * calls):
        own = {"sessionId": f"s{session}", "cwd": str(folder)}
        text, tool = (answer(number, requestId=f"req_{number:024}", **own) for _ in range(2))
        tool["message"]["content"] = [{"type": "tool_use", "id": f"toolu_{number}", "name": "Bash", "input": {}}]
        result = {"type": "tool_result", "tool_use_id": f"toolu_{number}", "content": "a line of output\n" * 240}
        yield from (text, tool, {"type": "user", "timestamp": at(number + 0.5), "message": {"content": [result]}} | own)


def measure(lab):
    for sessions, calls in ((10, 20), (300, 20), (10, 2000)):
        sandbox, size = lab.sandbox(), f"{sessions} sessions of {calls:,}"
        projects = sandbox.home / ".claude" / "projects" / "p"
        paths = [write(projects / f"{number}.jsonl", _rows(sandbox.repo, number, calls)) for number in range(sessions)]
        start = time.perf_counter()
        imported = sandbox.json("import")["calls"]
        took = time.perf_counter() - start
        assert imported == sessions * calls
        [parsing] = lab.seconds(lambda paths=paths: [_parse(path) for path in paths], runs=1)
        detail = f"{took:.2f} s, {imported / took:,.0f} calls/s"
        yield Figure(f"import {size}", took / parsing, "x json.loads", detail)
        for name, *command in (("import again", "import"), ("usage", "usage"), ("session list", "session", "list")):
            yield lab.against_python(f"{name}, {size}", sandbox, lambda s=sandbox, c=command: s.gitplus(*c), runs=3)


def _parse(path):
    with path.open() as file:
        return sum(bool(json.loads(line)) for line in file)
