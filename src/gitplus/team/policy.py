"""`requireProvenance`: each new commit names one session, and that session says that it produced the commit.

Only trust, policy and session refs are read here, never a trace.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import msgspec

from gitplus.errors import BadInput, GitPlusError, StorageError
from gitplus.git import refs
from gitplus.git.repository import Repository
from gitplus.ledger.history import read_history
from gitplus.ledger.writer import Writer
from gitplus.links.trailer import session_in
from gitplus.records import ids
from gitplus.records.authority import Policy
from gitplus.records.document import Document
from gitplus.records.ids import GENESIS_REF, POLICY_REF, TRUST_LOG_REF
from gitplus.records.session import SessionProduced
from gitplus.team.founding import authority
from gitplus.trust.membership import UNREADABLE, Membership
from gitplus.trust.verdicts import Verdict, judge

MAX_COMMITS = 4096
_NONE = Policy(
    protected=[], required_approvals=0, required_checks=[], require_resolved_threads=False, require_pull_request=False
)


class Violation(Document):
    """`subject` is a commit's hex id, or a ref."""

    subject: str
    reason: str


class Rules:
    """The policy and the sessions as `heads` has them. A ref that it lacks is read when needed; None is deleted."""

    def __init__(self, records: Repository, heads: Mapping[str, str | None] | None = None) -> None:
        self._records = records
        self._heads = heads or {}
        trust = {ref: head for ref in (GENESIS_REF, TRUST_LOG_REF) if (head := self._head(ref))}
        self.membership: Membership | None = authority(records, trust)
        self._produced: dict[str, set[str]] = {}

    def policy(self) -> Policy:
        """The last one that a key with `policy.write` signed. The reference's unsigned file stands until then."""
        history = read_history(self._records, POLICY_REF, self._head(POLICY_REF))
        for record, verdict in reversed(judge(POLICY_REF, history, self.membership)):
            # Revoking the key that set the rule must not lift it.
            if isinstance(fact := record.fact, Policy) and (
                verdict.counts or (verdict is Verdict.REVOKED and fact.require_provenance)
            ):
                return fact
        for record in reversed(history):
            if record.form == "record" and not record.signatures:
                with suppress(*UNREADABLE):
                    return msgspec.json.decode(record.payload, type=Policy)
                raise GitPlusError(f"The policy at {POLICY_REF} cannot be read", "Set it anew with `git+ policy set`.")
        return _NONE

    def violations(self, commits: Mapping[str, str]) -> Iterator[Violation]:
        """`commits` has each commit's message."""
        for oid, message in commits.items():
            named = list(filter(None, map(session_in, message.split("\n"))))
            if len(named) != 1:
                yield Violation(oid, f"its message needs exactly one `Session: ID` line, and has {len(named)}")
            elif oid not in self._commits_of(named[0]):
                yield Violation(oid, f"no verified record of the session {named[0][:140]} says that it produced it")

    def _commits_of(self, name: str) -> set[str]:
        if name not in self._produced:
            ref = ids.SESSION_REFS + name
            history = read_history(self._records, ref, self._head(ref)) if ids.is_session(name) else []
            facts = (record.fact for record, verdict in judge(ref, history, self.membership) if verdict.counts)
            self._produced[name] = {oid for fact in facts if isinstance(fact, SessionProduced) for oid in fact.commits}
        return self._produced[name]

    def _head(self, ref: str) -> str | None:
        return self._heads[ref] if ref in self._heads else refs.read(self._records, ref)


def set_provenance(writer: Writer, required: bool) -> None:
    """Sign a policy that differs from the present one in this alone."""
    if not writer.membership().may(writer.signer.fingerprint, "policy.write"):
        raise GitPlusError(f"{writer.signer.fingerprint} may not set the policy", "It takes policy.write.")
    policy = msgspec.structs.replace(Rules(writer.store.records).policy(), require_provenance=required)
    writer.append({POLICY_REF: [policy]})


def commits_in(checkout: Repository, revisions: Sequence[str], *, wanted: bool = True) -> dict[str, str]:
    """The commits that `git rev-list` selects, with their messages. If none is `wanted`, only the names are checked."""
    most = MAX_COMMITS + 1 if wanted else 0
    asked = ("rev-list", f"--max-count={most}", "--no-commit-header", "--format=%x00%H %B", "--stdin")
    if bad := [revision for revision in revisions if revision.startswith("-") or not revision.isprintable()]:
        raise BadInput(f"{bad[0]!r} is no revision", "Give a range such as origin/main..HEAD.")
    try:
        listed = checkout.git(*asked, stdin="".join(f"{revision}\n" for revision in revisions).encode())
    except StorageError as error:
        raise BadInput(error.problem, "Give a range such as origin/main..HEAD, and fetch both of its ends.") from None
    entries = [entry.partition(" ") for entry in listed.decode(errors="replace").split("\0")[1:]]
    if len(entries) > MAX_COMMITS:
        raise GitPlusError(f"More than {MAX_COMMITS:,} commits cannot be checked at once", "Push them in parts.")
    return {oid: message for oid, _, message in entries}


def receive(server: Repository, updates: Mapping[str, refs.Move]) -> list[Violation]:
    """Judge a push. Session and trust refs in the same push count, and a policy holds until a push has lifted it."""
    found = [Violation(ref, reason) for ref, move in updates.items() if (reason := _rewrites(server, ref, move))]
    pushed = [move.new for ref, move in updates.items() if ref.startswith("refs/heads/") and move.new]
    if found or not (pushed or POLICY_REF in updates):
        return found
    before, after = Rules(server), Rules(server, {ref: move.new for ref, move in updates.items()})
    if (move := updates.get(POLICY_REF)) and move.old and before.membership:
        added = read_history(server, POLICY_REF, move.new, [move.old])
        if before.policy() != after.policy() and any(r.form == "record" and not r.signatures for r in added):
            found.append(Violation(POLICY_REF, "a change of policy must be signed"))
    if pushed and (before.policy().require_provenance or after.policy().require_provenance):
        known = (f"^{head}" for head in refs.under(server, "refs/heads/").values())
        found += after.violations(commits_in(server, [*pushed, *known]))
    return found


def _rewrites(server: Repository, ref: str, move: refs.Move) -> str | None:
    """What authority is folded from may only grow."""
    if move.old is None or not (ref in (GENESIS_REF, TRUST_LOG_REF, POLICY_REF) or ref.startswith(ids.SESSION_REFS)):
        return None
    if ref == GENESIS_REF:
        return "the genesis never changes"
    grows = move.new and server.ask("merge-base", "--is-ancestor", move.old, move.new) is not None
    return None if grows else "it may be added to, but not rewritten or deleted"
