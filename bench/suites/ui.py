"""The Flight Recorder in real Chromium: a long session, a long list, and how soon a new record shows."""

import statistics
import time
from importlib.util import find_spec

from bench.lab import Figure
from bench.load import fill
from gitplus.records import ids, trace
from tests.support.ui import chromium, serving

SIZE = 10_000
_ROW = "[role=rowgroup] > [role=row]"
_SCROLL = """async () => {
  const [list, frames] = [document.querySelector(".list"), []];
  let [last, blank] = [await new Promise(requestAnimationFrame), 0];
  for (let frame = 0; frame < 240; frame++) {
    list.scrollTop += 100;
    const now = await new Promise(requestAnimationFrame);
    frames.push(now - last);
    last = now;
    const { left, bottom } = list.getBoundingClientRect();
    blank += !document.elementFromPoint(left + 5, bottom - 40).closest(".row");
  }
  return [frames, blank];
}"""


def measure(lab):
    if not find_spec("playwright"):
        print("The ui benchmark is left out: `make test-ui` installs what it needs.")
        return
    long, many = lab.sandbox(), lab.sandbox()
    fill(long, "long", SIZE)
    long.gitplus("session", "list")
    long.record({"type": "invocation-telemetry"}, session="newer")  # The server reads the newest session unasked.
    with many.writer() as writer:
        for start in range(0, SIZE, 500):
            writer.append({ids.TRACE_REFS + ids.new_id(): [_call(f"m{start}")] for _ in range(500)})

    with chromium() as browser:
        with serving(long) as ui:
            page = _page(browser, ui)
            for when in ("first time", "again"):
                yield _opening(f"open a session of 10,000, {when}", page, ui, "sessions/long")
            yield _scrolling("scroll it", page)
            page.keyboard.press("End")
            yield _arrival("a new record shows in it", long, lambda: "long", lambda _, model: page.get_by_text(model))
        with serving(many) as ui:
            start = time.perf_counter()
            assert ui.get("sessions?limit=1")["total"] == SIZE
            yield Figure("index 10,000 sessions, once for a clone", time.perf_counter() - start, "s")
        with serving(many) as ui:
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            for when in ("as the server starts", "again"):
                yield _opening(f"open a list of 10,000, {when}", page, ui, "sessions")
            yield _scrolling("scroll it", page)
            page.keyboard.press("Home")
            yield _arrival("a new session shows in it", many, ids.new_id, lambda name, _: page.get_by_text(name))


def _call(model):
    return trace.InvocationTelemetry(model=trace.Model(requested=model), usage=trace.Usage("provider", 100, 10))


def _page(browser, ui):
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.goto(ui.address)
    page.wait_for_selector(_ROW)
    return page


def _opening(name, page, ui, view):
    """From a blank tab until rows are drawn."""
    page.goto("about:blank")
    page.goto(f"{ui.address}#/{view}", wait_until="commit")
    drawn = page.wait_for_function(f"() => document.querySelector('{_ROW}') && performance.now()").json_value()
    return Figure(name, drawn / 1000, "s", at_most=1)


def _scrolling(name, page):
    frames, blank = page.evaluate(_SCROLL)
    detail = f"median {statistics.median(frames):.1f} ms; {blank} of {len(frames)} frames lacked rows"
    return Figure(f"{name}, 95th percentile frame", statistics.quantiles(frames, n=20)[-1], "ms", detail, at_most=34)


def _arrival(name, sandbox, session, sign):
    times = []
    with sandbox.writer() as writer:
        for number in range(5):
            time.sleep(0.7)
            named, model = session(), f"fresh-{number}"
            writer.append({ids.TRACE_REFS + named: [_call(model)]})
            start = time.perf_counter()
            while not sign(named, model).count():
                assert time.perf_counter() - start < 60, "it never showed"
                time.sleep(0.02)
            times.append(time.perf_counter() - start)
    return Figure(name, statistics.median(times), "s", f"slowest of 5: {max(times):.2f} s", at_most=1)
