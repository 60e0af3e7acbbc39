"""What the tap adds to a call, and what exposures cost to find, to store and to show."""

import json
import random
import sys
import threading
import time
from http.server import ThreadingHTTPServer

from bench import tap_client
from bench.lab import Figure
from gitplus.capture import routing
from gitplus.capture.exposure.exposer import Exposer, Sent
from gitplus.capture.exposure.formats import Prompt
from gitplus.capture.exposure.library import WorkTree
from gitplus.capture.exposure.matcher import Matcher
from gitplus.capture.recorder import Recorder
from gitplus.git.repository import Repository
from gitplus.records import trace

LARGE = 50_000
COMPACT_EVERY = 100


def measure(lab):
    for part in (_tap, _storage, _showing, _matching):
        yield from part(lab)


def _repository(lab, files, lines, folder=lambda number: "src"):
    sandbox, rng, texts = lab.sandbox(), random.Random(1), {}
    for number in range(files):
        path = sandbox.repo / (name := f"{folder(number)}/file{number:05}.py")
        path.parent.mkdir(parents=True, exist_ok=True)
        texts[name] = "".join(f"value_{line} = compute({rng.getrandbits(64)}, {line})\n" for line in range(lines))
        path.write_text(texts[name])
    time.sleep(1.1)  # Git reads a file again if it is as new as the index.
    sandbox.git("add", ".")
    sandbox.git("-c", "gc.auto=0", "commit", "-qm", "Start")
    return sandbox, texts


def _tap(lab):
    sandbox, _ = _repository(lab, 120, 200)
    with ThreadingHTTPServer(("127.0.0.1", 0), tap_client.Provider) as provider:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{provider.server_port}"
        for name, pause in (("a model that takes 0.2 s", 0.05), ("an instant model", 0)):
            command = ("run", "--tap", "--", sys.executable, tap_client.__file__, url, pause)
            done = sandbox.gitplus(*command, env={"OPENAI_BASE_URL": url})
            added, lag = json.loads(done.stdout)
            assert all(row["context"]["files"] > 40 for row in sandbox.audit()["invocations"]), done.stderr
            yield Figure(f"the tap adds to 500 KB, {name}", added * 1000, "ms", at_most=10)
            if pause:
                yield Figure("an event's delay, with 50 ms between events", lag * 1000, "ms", at_most=10)
        provider.shutdown()


def _converse(sandbox, session, texts, calls, window):
    """Every call reads a new file, which stays until the conversation is compacted after `window` calls."""
    with sandbox.writer() as writer:
        exposer = Exposer(Recorder(writer, routing.fixed(session), None), session, time.time_ns())
        for number, (path, text) in enumerate(list(texts.items())[:calls]):
            if number % window == 0:
                prompt = Prompt()
            prompt.ask(number, path)
            prompt.result(number, text)
            sent = Sent(trace.Capture(trace.TAP), time.time_ns())
            exposer.examine_now(sent, lambda prompt=prompt: prompt)
            exposer.write_now(sent)
            exposer.add(
                trace.InvocationTelemetry(
                    capture=sent.capture,
                    timing=trace.Timing(sent.moment, time.time_ns()),
                    exposure=sent.record,
                    model=trace.Model("openai", "gpt-5-mini"),
                    usage=trace.Usage("provider", 1000 + number, 100),
                    outcome=trace.Outcome("ok"),
                )
            )
        assert exposer.finish(10) == {}


def _storage(lab):
    sizes = []
    for calls in (40, 400):
        sandbox, texts = _repository(lab, calls, 5)
        before = _disk(sandbox)
        _converse(sandbox, "s", texts, calls, window=calls)
        sizes.append((_disk(sandbox) - before) / calls)
    detail = f"{sizes[1]:,.0f} / {sizes[0]:,.0f} bytes"
    yield Figure("disk a call, 400 files in context against 40", sizes[1] / sizes[0], "x", detail, at_most=1.5)


def _disk(sandbox):
    files = (path for name in ("objects", "gitplus-private") for path in (sandbox.repo / ".git" / name).rglob("*"))
    return sum(path.stat().st_size for path in files if path.is_file())


def _showing(lab):
    sandbox, texts = _repository(lab, 1000, 5, lambda number: f"src/package{number // 50}")
    for records, at_most in ((200, 20), (2000, 35)):
        _converse(sandbox, f"of-{records}", texts, records // 2, COMPACT_EVERY)
        for options in ((), ("--json",)):
            show = ("session", "show", f"of-{records}", "--audit", *options)
            name = f"show {records:,} records, half exposures {' '.join(options)}"
            yield lab.against_python(name, sandbox, lambda show=show: sandbox.gitplus(*show), at_most, runs=7)


def _matching(lab):
    sandbox, texts = _repository(lab, LARGE, 20, lambda number: f"package{number // 1000}/module{number // 20 % 50}")
    library = WorkTree(Repository.discover(sandbox.repo), "s", time.time_ns())
    matcher, prompt, unread = Matcher(library), Prompt(), iter(texts.items())

    def turn(named):
        path, text = next(unread)
        prompt.ask(path, path if named else "")
        prompt.result(path, text)
        library.view_at(time.time_ns())
        assert path in {excerpt.path for excerpt in matcher.find(prompt.pieces).excerpts}

    named, unnamed, status = lab.seconds(lambda: turn(True), lambda: turn(False), lambda: sandbox.git("status"), runs=3)
    library.close()
    for name, taken in (("a read", named), ("text that names no file", unnamed)):
        detail = f"{taken * 1000:.0f} ms / {status * 1000:.0f} ms"
        yield Figure(f"match {name}, {LARGE:,} files", taken / status, "x git status", detail)
