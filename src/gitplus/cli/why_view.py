"""`why` in the terminal."""

from collections.abc import Iterator

from gitplus.audit.totals import model_name
from gitplus.cli import phrases, terminal
from gitplus.cli.sheet import BAD, BLANK, BOLD, DIM, DOUBT, Row, Sheet
from gitplus.links.answers import Account, Answer, Doubt, Evidence, Line, Link, LinkedCommit, Step

EVIDENCE_WORDS = {Evidence.RECORDED: "recorded", Evidence.TRAILER: "trailer", Evidence.MATCHED: "matched content"}
_STEPS_SHOWN = 8


def answer_lines(answer: Answer, target: str, fetched: bool) -> list[str]:
    """What was asked about, then each session."""
    sheet = Sheet()
    labels = {account.link.session: number for number, account in enumerate(answer.accounts, 1)}
    if answer.path and len(answer.lines) != 1:
        sheet.add(Row(None, [f"File {answer.path}", share(answer)], BOLD))
        sheet.lines += _listing(answer.lines, labels)
    else:
        for row in _line_rows(answer) if answer.path else _commit_rows(answer, target, labels):
            sheet.add(row)
    numbered = len(answer.lines if answer.path else answer.commits) != 1
    for account in answer.accounts:
        for row in (BLANK, *_account_rows(account, labels[account.link.session] if numbered else None)):
            sheet.add(row)
    if not answer.accounts:
        sheet.add(BLANK)
        sheet.add(Row(None, [nobody(fetched)]))
    return sheet.lines


def nobody(fetched: bool) -> str:
    return "No recorded session wrote this." if fetched else "Unknown: the records are not fetched."


def share(answer: Answer) -> str:
    """How many of the non-blank lines sessions wrote."""
    written = sum(bool(line.text.strip()) for line in answer.lines)
    total = written if answer.path else sum(linked.added or 0 for linked in answer.commits)
    links = [account.link for account in answer.sessions]
    least = "at least " * any(not link.causes for link in links)
    lines = phrases.some(total, "line" if answer.path else "added line")
    if least and not any(link.causes for link in links):
        return lines
    return f"{least}{sum(link.added.total() for link in links):,} of {lines} from sessions"


def counts(link: Link) -> list[str]:
    """`12 added`, `3 removed`, where the lines are known."""
    return [f"{n:,} {word}" for n, word in ((link.added.total(), "added"), (link.removed.total(), "removed")) if n]


def _line_rows(answer: Answer) -> Iterator[Row]:
    [line] = answer.lines
    yield Row(None, [f"{answer.path}:{line.number}"], BOLD)
    yield Row("line", [line.text.expandtabs(4).strip()[:400] or "(blank)"], None, 2)
    yield Row("commit", _described(answer.commits[0]) if answer.commits else ["not committed yet"], None, 2)


def _commit_rows(answer: Answer, target: str, labels: dict[str, int]) -> Iterator[Row]:
    if len(answer.commits) == 1:
        oid, *rest = _described(answer.commits[0])
        yield Row(None, [f"Commit {oid}", *rest], BOLD)
        yield Row("lines", [share(answer)], None, 2)
        return
    yield Row(None, [target, phrases.some(len(answer.commits), "commit"), share(answer)], BOLD)
    for linked in answer.commits:
        marks = " ".join(f"[{labels[link.session]}{'' if link.given else '?'}]" for link in linked.links)
        yield Row(linked.commit.oid[:12], [f"{marks} {linked.commit.subject}".strip()], None if marks else DIM, 2)


def _described(linked: LinkedCommit) -> list[str]:
    return list(filter(None, [linked.commit.oid[:12], linked.commit.subject, linked.commit.author]))


def _listing(lines: list[Line], labels: dict[str, int]) -> list[str]:
    """Like `git blame`: the commit, the session's number, the Invocation and the line."""
    rows = []
    for line in lines:
        mark = f"[{labels[line.session]}]" if line.session else "".join(f"[{labels[one]}?]" for one in line.possible)
        invocation = phrases.short_record(line.invocation) if line.invocation else ""
        rows.append([(line.commit or "-")[:8], mark, invocation, str(line.number)])
    heading, *table = terminal.table(["COMMIT", "SESSION", "INVOCATION", "LINE"], rows, [3])
    shown = [f"{row}  {terminal.plain(line.text.expandtabs(4))}" for row, line in zip(table, lines, strict=True)]
    return terminal.fitted([heading, *map(str.rstrip, shown)]) if lines else []


def _account_rows(account: Account, number: int | None) -> Iterator[Row]:
    link, session = account.link, account.session
    title = f"{'Session' if link.given else 'Possibly session'} {link.session}"
    yield Row(None, [f"[{number}] {title}" if number else title], BOLD)
    rows = [
        Row("evidence", [words for kind, words in EVIDENCE_WORDS.items() if kind in link.kinds]),
        *(Row("doubt", [doubt.sentence], DOUBT) for doubt in Doubt if doubt in link.doubts),
        Row("lines", [*counts(link), *phrases.few(sorted({*link.added, *link.removed}))]),
    ]
    if session:
        rows.append(Row("started", [phrases.local_time(session.started_at)] if session.started_at else []))
        rows.append(Row("agent", list(filter(None, [session.agent]))))
        rows.append(Row("model", [] if any(step.invocation for step in account.steps) else account.models))
        rows += [Row("prompt", [prompt.prompt]) for prompt in session.work.prompts]
        for decision in session.work.decisions:
            rows.append(Row("decision", [decision.question, f"chose {decision.chose}" if decision.chose else "open"]))
        rows += [Row("note", [note]) for note in session.work.notes]
        if damage := sum(problem.kind.is_damage for problem in session.problems):
            rows.append(Row("problem", [f"{phrases.some(damage, 'record')} failed: see `git+ verify`"], BAD))
    yield from (row._replace(indent=2) for row in rows if row.parts)
    for step in account.steps[:_STEPS_SHOWN]:
        yield from (row for row in _step_rows(step) if row.parts)
    if (more := len(account.steps) - _STEPS_SHOWN) > 0:
        yield Row(None, [f"and {more:,} more, which --json lists"], None, 2)


def _step_rows(step: Step) -> Iterator[Row]:
    row = step.invocation
    title = f"Invocation {phrases.short_record(row.first.record)}" if row else "Invocation unknown"
    model = model_name(row.call.fact) if row and row.call else None
    tools = [f"tool {name}" for name in step.tools]
    yield Row(None, [title + " (inferred from order)" * step.inferred], None, 2)
    yield Row("model", list(filter(None, [model])), None, 4)
    yield Row("wrote", [phrases.some(step.lines, "line"), *tools], None, 4)
    if row and step.shown is not None:
        yield Row("shown", phrases.few(step.shown) or ["no file of the repository"], None, 4)
    elif row:
        yield Row("shown", ["unknown: its pack is not here" if row.exposure else "not recorded"], DIM, 4)
