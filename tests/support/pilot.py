"""Plays a recorded coding agent in this process, on a clock of its own. Git, snapshots and records are all real."""

import os
import time

from gitplus.capture.authorship import Authorship
from gitplus.context.private import PrivateStore
from gitplus.context.snapshots import Snapshots
from gitplus.links.timing import Signals
from gitplus.records import ids, trace
from gitplus.work.opening import open_session
from tests.support.sandbox import Sandbox

MS = 10**6


class Desk(Sandbox):
    """A work tree whose files and commits get their times from `now`, in milliseconds."""

    def __init__(self, home, repo=None):
        super().__init__(home, repo)
        self.now = int(time.time() - 30 * 86400) * 1000
        self.changed = {}

    def git(self, *arguments, env=None, **options):
        self.now += 1000
        date = f"@{self.now // 1000} +0000"
        dates = {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
        return super().git(*arguments, env=dates | (env or {}), **options)

    def write(self, path, text):
        (self.repo / path).parent.mkdir(parents=True, exist_ok=True)
        (self.repo / path).write_bytes(text if isinstance(text, bytes) else text.encode())
        self.changed[os.fsencode(path)] = self.now

    def append(self, path, text):
        self.write(path, ((self.repo / path).read_text() if (self.repo / path).exists() else "") + text)

    def commit(self, message, *paths):
        self.git("add", *paths or ["."])
        self.git("commit", "-qm", message)
        return self.git("rev-parse", "HEAD")

    def publish(self):
        """Push to a new bare `origin`."""
        self.git("init", "-q", "--bare", self.home / "origin.git")
        self.git("remote", "add", "origin", self.home / "origin.git")
        self.git("push", "-qu", "origin", "main")

    def clone(self, name, *options):
        self.git("clone", "-q", *options, (self.home / "origin.git").as_uri(), self.home / name)
        other = Desk(self.home, self.home / name)
        other.now = self.now
        return other


class _Timed(Snapshots):
    def changed_at(self, path):
        return self.desk.changed.get(path, self.desk.now) * MS


class Pilot:
    """One session. Use it in a `with`."""

    def __init__(self, desk, session, model="gpt-4o"):
        self.desk, self.session, self.model = desk, session, model
        self._writing = desk.writer()

    def __enter__(self):
        self.writer = self._writing.__enter__()
        open_session(self.writer, self.session, "claude")
        self._drafting = PrivateStore(self.writer.store.checkout).draft()
        self._snapshots = _Timed(self._drafting.__enter__())
        self._snapshots.desk = self.desk
        signals = Signals(self.desk.now)
        signals.only_tools = signals.tells_tools = True
        self._authorship = Authorship(self._snapshots, self.session, signals)
        self._tree = self._snapshots.take().tree
        self._authorship.start(self._tree)
        return self

    def __exit__(self, *_):
        self.look()
        self._snapshots.__exit__()
        self._drafting.__exit__(None, None, None)
        self._writing.__exit__(None, None, None)
        assert self._authorship.error is None, repr(self._authorship.error)

    def look(self, *, anew=True):
        """Take a snapshot, unless the caller knows that it would be the last one again."""
        self._tree = self._snapshots.take().tree if anew else self._tree
        self._authorship.look(self._tree, self.desk.now * MS)

    def report(self, tool, start, end, exposure=None, words=()):
        """Record a model call and the tool call that it asked for. Returns the Invocation's id."""
        ref, request = ids.TRACE_REFS + self.session, f"req_{self.session}_{start}"
        call = trace.InvocationTelemetry(
            exposure=exposure,
            model=trace.Model("openai", self.model),
            response=trace.Response(request_id=request),
            timing=trace.Timing((start - 900) * MS, (start - 5) * MS),
        )
        used = trace.ToolOperation(
            tool=trace.Tool(tool, f"call_{start}"), request_id=request, timing=trace.Timing(start * MS, end * MS)
        )
        asked, ran = map(ids.qualify, self.writer.append({ref: [call, used]})[ref])
        self._authorship.saw(ran, used)
        self._authorship.quote(used.tool.call_id, words)
        return asked

    def is_stirred(self):
        return self._authorship.is_stirred()

    def use(self, tool, action, lasts=40, exposure=None, words=()):
        """Do something inside a tool call, a while after whatever came before."""
        self.desk.now += 3000
        self.look()
        start = self.desk.now
        self.desk.now += 10
        action()
        self.desk.now = max(self.desk.now, start + lasts)
        invocation = self.report(tool, start, self.desk.now, exposure, words)
        self.look()
        self.desk.now += 3000
        return invocation

    def append(self, path, text):
        return self.use("Edit", lambda: self.desk.append(path, text))

    def git(self, *arguments):
        """A quick command. Whatever it changes, it changes during the call."""

        def run():
            now = self.desk.now
            self.desk.git(*arguments)
            self.desk.now, self.desk.changed = now, {}

        self.use("Bash", run)
