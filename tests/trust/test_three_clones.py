"""Three clones record, sync, redact, revoke, collect and crash in any order, and must end alike."""

import os
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from gitplus.errors import BadInput
from gitplus.ledger.content import Contents
from gitplus.ledger.history import read_history, read_membership
from gitplus.ledger.removals import removed
from gitplus.team.redaction import collect
from tests.trust.team import Team, survives

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
WHO, SESSION = st.integers(0, 2), st.sampled_from("st")
CRASH = st.none() | st.integers(1, 45)
EXAMPLES = int(os.environ.get("GITPLUS_TEST_EXAMPLES", 5))


class ThreeClones(RuleBasedStateMachine):
    @initialize(together=st.booleans())
    def begin(self, together):
        self.folder = tempfile.TemporaryDirectory()
        self.team = Team(Path(self.folder.name))
        self.people = [self.team.clone(name) for name in ("ann", "bob", "eve")]
        self.texts, self.written, self.regretted, self.targets = count(), {}, set(), set()
        self.record(0, "s", None)
        self.people[0].sync()
        for person in self.people[1:] if together else ():
            self.team.admit(self.people[0], person)

    def act(self, who, action, crash):
        done = survives(action, crash)
        self.people[who].fsck()
        return done

    @rule(who=WHO, session=SESSION, crash=st.none() | st.integers(1, 20))
    def record(self, who, session, crash):
        person, text = self.people[who], f"<words {next(self.texts)}>"
        if self.act(who, lambda: person.note(text, session), crash):
            oid = person.git("rev-parse", f"refs/hub/session/{session}")
            self.written[oid] = (who, session, text, person.git("show", f"{oid}:event.json"))

    @rule(who=WHO, crash=CRASH)
    def sync(self, who, crash):
        def without_loss():
            assert not self.people[who].sync().failed

        self.act(who, without_loss, crash)
        self.team.server.fsck()

    @precondition(lambda self: self.written)
    @rule(pick=st.integers(0, 99), whole=st.sampled_from([False, False, False, True]), crash=CRASH)
    def redact(self, pick, whole, crash):
        oid = list(self.written)[pick % len(self.written)]
        who, session, text, _ = self.written[oid]
        person = self.people[who]
        if self.act(who, lambda: person.redact(None if whole else oid, session), crash):
            assert not person.holds(text)
        if oid in removed(person.store).records:
            self.regretted.add(oid)
        self.targets.add(session if whole else oid)

    @rule(whom=st.integers(1, 2), reason=st.sampled_from(["left", "compromised", None]))
    def grant_or_revoke(self, whom, reason):
        with suppress(BadInput):
            self.people[0].revoke(self.people[whom], reason) if reason else self.people[0].grant(self.people[whom])

    @rule(who=WHO, stock=st.booleans(), crash=CRASH)
    def gc(self, who, stock, crash):
        person = self.people[who]
        if stock:
            person.git("gc", "-q")
        self.act(who, lambda: collect(person.store, None, None), crash)

    def teardown(self):
        if not hasattr(self, "folder"):
            return
        with self.folder:
            for who in (0, 1, 2, 0, 1):
                self.sync(who, None)
            server, ann = self.team.server, self.people[0]
            collect(server.store, None, None)
            gone = removed(ann.store).records
            assert self.regretted <= gone.keys()
            for person in (*self.people, server):
                assert person.heads() == server.heads()
                assert read_membership(person.store.records).state == read_membership(ann.store.records).state
                assert person.verdicts() == ann.verdicts()
                assert person.kinds() <= {"redacted", "revoked", "signer-not-admitted"}
                self.check_records(person, gone)

    def check_records(self, person, gone):
        store, heads = person.store, person.heads()
        refs = [ref for ref in heads if ref.startswith("refs/hub/session/")]
        records = {record.oid: record for ref in refs for record in read_history(store.records, ref, heads[ref])}
        for oid, (_, session, text, payload) in self.written.items():
            assert records[oid].payload.decode().strip() == payload
            if oid in gone:
                assert self.targets & {oid, session}
                assert not person.holds(text)
            else:
                with Contents(store, session, {}) as contents:
                    assert text.encode() in contents.read(oid, records[oid].envelope.content["text"]).data


TestThreeClones = ThreeClones.TestCase
TestThreeClones.settings = settings(max_examples=EXAMPLES, stateful_step_count=25, phases=[Phase.generate])
