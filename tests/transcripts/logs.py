"""Transcripts for tests: those of real runs, and rows in the layouts of other versions."""

import json
from pathlib import Path

from demo.compare import TOKENS
from gitplus.records import ids

FIXTURES = Path(__file__).parent / "fixtures"
START = 1_767_225_600_000
PARENT, CHILD = ids.derived_id(START, b"parent"), ids.derived_id(START + 60_000, b"child")


def install(agent, home, folder):
    """Put the real transcripts under an agent's `home`, as if it had worked in `folder`. Returns their ledger."""
    for source in (FIXTURES / agent).rglob("*.jsonl*"):
        target = home / source.relative_to(FIXTURES / agent)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(source.read_text().replace('"/project', f'"{folder}'))
    return json.loads((FIXTURES / agent / "ledger.json").read_text())


def served(ledger):
    usages = [call["usage"] for call in ledger if call["usage"]]
    return {"invocations": len(usages)} | {key: sum(usage[name] for usage in usages) for name, key in TOKENS.items()}


def counted(totals):
    return {key: totals.get(key, 0) for key in ("invocations", *TOKENS.values())}


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def at(second):
    return ids.timestamp(START + int(second * 1000))


def answer(number, output=10, usage=None, **more):
    """A Claude Code row."""
    usage = {"input_tokens": 100 + number, "output_tokens": output} | (usage or {})
    message = {"id": f"msg_{number}", "model": "claude-sonnet-4-5", "content": [], "usage": usage}
    return {"type": "assistant", "sessionId": PARENT, "timestamp": at(number), "message": message} | more


def row(second, kind, **payload):
    """A Codex row."""
    return {"timestamp": at(second), "type": kind, "payload": payload}


def running_total(second, calls):
    """How Codex counted before it had usage records, after `calls` calls of 100 in and 10 out."""
    last, total = ({"input_tokens": 100 * n, "output_tokens": 10 * n} for n in (1, calls))
    return row(second, "event_msg", type="token_count", info={"total_token_usage": total, "last_token_usage": last})
