"""One session as a file that needs no server: the page, with the API's answers inside it."""

from gitplus.audit.projection import Invocation
from gitplus.audit.session import Session
from gitplus.context.evidence import sources
from gitplus.context.trees import Trees
from gitplus.records import ids
from gitplus.web import page
from gitplus.web.flight import Flight
from gitplus.web.views.diffs import compare
from gitplus.web.views.files import grid_of, story_of
from gitplus.web.views.invocation import entry_document, signed
from gitplus.web.views.session import overview_of
from gitplus.web.views.timeline import row_document

_WITHOUT_CONTENT = {
    *("session", "startedAt", "spanMs", "imported", "agentName", "branches", "commits", "pulls", "absentText"),
    *("usage", "unadmittedUsage", "lanes", "columns", "series", "compactions"),
    *("coverage", "coverageReasons", "trust", "advice", "verifiedRecords", "orderAttested"),
}
"""What is known to be safe, so that a new field of the overview stays out."""


def html(session: Session, *, content: bool) -> str:
    """Without `content`, no pack or work tree is read, and what people wrote is left out."""
    flight = Flight(session).with_content() if content else Flight(session)
    overview = {name: value for name, value in overview_of(flight).items() if content or name in _WITHOUT_CONTENT}
    answers: dict[str, object] = {"overview": overview, "rows": {"rows": list(map(row_document, flight.entries))}}
    for entry in flight.entries:
        answers[f"invocations/{entry.id}"] = document = entry_document(entry, "")
        answers |= {f"records/{record}": signed(flight, record) for record in document["records"]}
    if content:
        answers |= _files(flight)
    numbers = [entry.id for entry in flight.entries if isinstance(entry.subject, Invocation)]
    recorded = {"session": session.id, "at": ids.timestamp(ids.now_ms()), "content": content}
    return page.standalone(f"Session {session.id}", recorded | {"numbers": numbers, "answers": answers})


def _files(flight: Flight) -> dict[str, object]:
    answers: dict[str, object] = {"files": grid_of(flight, 0, None)}
    with Trees(*sources(flight.session.store)) as trees:
        for file in flight.files:
            answers[f"story/{file.path}"] = story_of(flight, file.path)
            for edit in file.edits:
                blobs = edit.before_blob, edit.after_blob
                answers[f"diff/{blobs[0] or ''}/{blobs[1] or ''}"] = compare(trees, *blobs)
    return answers
