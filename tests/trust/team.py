"""People with clones of one bare repository. They use the product in this process, or the installed `git+`."""

import os
import sys
from itertools import count

from gitplus.audit.reader import Reader
from gitplus.ledger import keys
from gitplus.ledger.store import Store
from gitplus.progress import watched
from gitplus.records import ids
from gitplus.records.session import SessionProduced
from gitplus.team import members, redaction
from gitplus.team.sync import Sync
from gitplus.team.verification import verify
from gitplus.work.writing import write
from tests.support.sandbox import Sandbox


def survives(action, steps):
    """Do it in a process that dies, as if killed, just before its nth rename, removal or call of Git."""
    if steps is None:
        action()
        return True
    if not (child := os.fork()):
        taken = count(1)

        def watch(event, _):
            if event in ("subprocess.Popen", "os.rename", "os.remove") and next(taken) == steps:
                os._exit(9)

        sys.addaudithook(watch)
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, 9)
    return status == 0


class Team:
    def __init__(self, folder, *init_options):
        self.folder = folder
        self.options = init_options
        self.server = Person.create(folder / "server", "--bare", *init_options)

    def clone(self, name, url=None):
        person = Person.create(self.folder / name, *self.options)
        keys.create(person.key)
        with open(person.repo / ".git/config", "a") as config:
            config.write(f'[remote "origin"]\nurl = {url or self.server.repo}\n[gitplus]\nkey = {person.key}\n')
        return person

    def admit(self, admin, person, *capabilities):
        admin.grant(person, *capabilities)
        admin.sync()
        person.sync()
        return person

    def hook(self, name, script):
        path = self.server.repo / "hooks" / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)


class Person(Sandbox):
    @property
    def key(self):
        return self.home / ".config/gitplus/key"

    @property
    def store(self):
        return Store.open(self.repo)

    @property
    def fingerprint(self):
        return keys.load(self.key).fingerprint

    def note(self, text, session="s"):
        with self.writer() as writer:
            writer.introduce()
            return write(writer, session, SessionProduced(commits=[], refs=[], pulls=[], note=text))[0]

    def notes(self, session="s"):
        with Reader(self.store) as reader:
            return sorted(reader.session(session).work.notes)

    def sync(self, progress=lambda step: None, **options):
        """`progress` hears the name of each step, as it begins and as it advances."""
        with watched(lambda step: step and progress(step.name)):
            return Sync(self.store, None, None, lambda message: None).run(**options)

    def grant(self, person, *capabilities, expires=None, earlier=None):
        with self.writer() as writer:
            line = keys.public_line(person.key)
            members.enact(writer, [members.grant(writer.membership(), line, capabilities, expires, earlier)])

    def revoke(self, person, reason="left", since=None):
        with self.writer() as writer:
            members.enact(writer, members.revocation(writer, person.fingerprint, reason, since))

    def redact(self, record=None, session=None):
        with self.writer() as writer:
            if record:
                return redaction.redact_record(writer, record, session, "a mistake")
            return redaction.redact_all(writer, session, "a mistake")

    def verdicts(self, session=None):
        return sorted(
            (problem.kind.value, ids.bare(problem.record)) for problem in verify(self.store, session).problems
        )

    def kinds(self, session=None):
        return {kind for kind, _ in self.verdicts(session)}

    def heads(self):
        wanted = ("refs/hub", "refs/meta/trust/log", "refs/meta/trust/genesis")
        return dict(map(str.split, self.git("for-each-ref", "--format=%(refname) %(objectname)", *wanted).splitlines()))

    def rechain(self, ref, commits, parent=None):
        """Point `ref` at new commits with the trees of `commits`, as an edit of history would leave it."""
        for commit in commits:
            parent = self.git("commit-tree", f"{commit}^{{tree}}", *(["-p", parent] if parent else []), "-m", "edited")
        self.git("update-ref", ref, parent)
        return parent

    def edited(self, commit, old, new):
        """The tree of a record whose payload was changed."""
        blob = self.git(
            "hash-object", "-w", "--stdin", stdin=self.git("show", f"{commit}:event.json").replace(old, new)
        )
        signature = self.git("rev-parse", f"{commit}:event.sig")
        return self.git("mktree", stdin=f"100644 blob {blob}\tevent.json\n100644 blob {signature}\tevent.sig\n")
