"""`why` as a summary for a pull request. Recorded text stays text: it can neither format, link nor mention."""

import re
from collections.abc import Iterator

from gitplus.cli import phrases, terminal
from gitplus.cli.why_view import EVIDENCE_WORDS, counts, nobody, share
from gitplus.links.answers import Account, Answer, Doubt

_QUOTED_AT_MOST = 500


def summary(answer: Answer, fetched: bool) -> Iterator[str]:
    """A table of the sessions, then what each was asked, decided and changed."""
    yield from ["### Where this change came from", ""]
    if not answer.accounts:
        yield nobody(fetched)
        return
    linked = sum(any(link.given for link in one.links) for one in answer.commits)
    commits = f"{linked:,} of {phrases.some(len(answer.commits), 'commit')}"
    yield f"{phrases.some(len(answer.sessions), 'session')} worked on {commits}: {share(answer)}."
    if answer.sessions:
        yield from ["", "| Session | Agent | Model | Lines | Evidence | Session cost |", "|---|---|---|---|---|--:|"]
        for account in answer.sessions:
            yield "| " + " | ".join(cell.replace("|", "\\|") for cell in _cells(account)) + " |"
    for account in answer.accounts:
        title = "Session" if account.link.given else "Possibly session"
        yield from ["", f"**{title} {_code(account.link.session)}**", ""]
        yield from (f"- {label}: {text}" for label, text in _points(answer, account) if text)


def _cells(account: Account) -> list[str]:
    link, session = account.link, account.session
    return [
        _code(phrases.short_session(link.session)),
        _code(session.agent) if session and session.agent else "-",
        _list(account.models) or "-",
        ", ".join(counts(link)) or "unknown",
        EVIDENCE_WORDS[link.evidence],
        phrases.cost(session.usage).replace("<", "&lt;") if session else "-",
    ]


def _points(answer: Answer, account: Account) -> Iterator[tuple[str, str]]:
    link, session = account.link, account.session
    if session:
        yield from (("Asked", _code(prompt.prompt)) for prompt in session.work.prompts)
        for decision in session.work.decisions:
            chose = f"→ {_code(decision.chose)}" if decision.chose else "is still open"
            yield "Decision", f"{_code(decision.question)} {chose}"
        yield from (("Note", _code(note)) for note in session.work.notes)
        if damage := sum(problem.kind.is_damage for problem in session.problems):
            yield "Problem", f"{phrases.some(damage, 'record')} failed verification."
    own = [one.commit.oid[:12] for one in answer.commits if any(it.session == link.session for it in one.links)]
    yield "Commits", ", ".join(phrases.few(own))
    yield "Changed", _list(sorted({*link.added, *link.removed}))
    yield "Shown", _list(list(dict.fromkeys(path for step in account.steps for path in step.shown or ())))
    yield from (("Doubt", doubt.sentence) for doubt in Doubt if doubt in link.doubts)


def _list(names: list[str]) -> str:
    return ", ".join(phrases.few([_code(name) for name in names]))


def _code(text: str) -> str:
    """A code span, inside which Markdown means nothing."""
    line = terminal.plain(" ".join(text.split()))
    line = line if len(line) <= _QUOTED_AT_MOST else line[:_QUOTED_AT_MOST] + "…"
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}" if "`" in line or not line else f"`{line}`"
