from tests.support import otlp
from tests.support.projected import projected

TOOL_STOP = {"gen_ai.response.finish_reasons": ["tool_calls"]}


def lanes(audit):
    return [invocation["lane"] for invocation in audit["invocations"]]


def test_each_run_of_a_sub_agent_is_a_lane_and_turns_of_the_lead_share_one():
    spans = []
    for _ in range(2):
        lead = otlp.agent("lead")
        delegation = otlp.tool("task", parent=lead)
        helper = otlp.agent("helper", parent=delegation)
        step = otlp.span("step", parent=helper)
        spans += [otlp.chat(parent=lead), otlp.chat(parent=step), step, helper, delegation, lead]
    audit = projected(otlp.traces(*spans))
    assert lanes(audit) == ["lead", "helper", "lead", "helper #2"]
    assert [lane.get("parent") for lane in audit["lanes"]] == [None, "lead", "lead"]


def test_agents_nested_two_thousand_deep_each_get_a_lane():
    runs = [otlp.agent("a")]
    for _ in range(2000):
        runs.append(otlp.agent("a", parent=runs[-1]))
    assert len(projected(otlp.traces(*reversed(runs)))["lanes"]) == 2001


def test_overlapping_clocks_make_no_lanes():
    assert lanes(projected(otlp.traces(otlp.chat(1, at=0, took=5), otlp.chat(2, at=1, took=5)))) == ["main", "main"]


def test_parents_come_first_whatever_the_clocks_say(sandbox):
    events = [{"type": "invocation-telemetry", "timing": {"startUnixNano": start}} for start in (9, 3, 7, 1)]
    recorded = sandbox.record(*events)
    assert [invocation["id"] for invocation in sandbox.audit()["invocations"]] == recorded


def test_a_tool_stands_under_the_sibling_that_asked_for_one_and_never_by_time_alone():
    run = otlp.agent("lead")
    spans = [otlp.chat(told=TOOL_STOP, parent=run), otlp.tool("asked", parent=run), otlp.tool("stranger")]
    audit = projected(otlp.traces(run, *spans, otlp.chat(parent=run), otlp.tool("unasked", parent=run)))
    under = [[(op["tool"]["name"], op["linkedBy"]) for op in row["operations"]] for row in audit["invocations"]]
    assert under == [[("asked", "sibling-span")], []]
    assert [op["tool"]["name"] for op in audit["operations"] if "tool" in op] == ["stranger", "unasked"]


def test_successful_reads_share_a_record_and_have_locators(sandbox):
    spans = otlp.tool("Read"), otlp.tool("grep"), otlp.tool("Read", status={"code": 2}), otlp.tool("edit")
    with otlp.Server(sandbox, "--session", "s") as server:
        server.send(otlp.traces(*spans))
    first, second, failed, edit = sandbox.audit()["operations"]
    assert [first["locator"], second["locator"]] == [{"record": first["id"], "index": index} for index in (0, 1)]
    assert "locator" not in failed | edit
