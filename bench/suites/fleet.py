"""Several machines on one remote: receivers that share sessions, clones that sync at one moment, and a long session."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from bench.lab import Figure
from gitplus.records import ids
from tests.fleet.fleet import Fleet, Load
from tests.support import otlp


def measure(lab):
    yield from _receivers(lab.folder / "receivers")
    yield from _crowd(lab.folder / "crowd", 16)
    yield _long_session(lab)


def _receivers(folder):
    """Four receivers take 20,000 spans of the same eight sessions over 10 s, and each syncs every second."""
    load = Load(sessions=8, runs=3077)
    bodies = [otlp.as_protobuf(request) for request in load.requests(250)]

    def send(place):
        for body in (share := bodies[place::4]):
            assert fleet.servers[place].post(body)[0] == 200
            time.sleep(10 / len(share))

    with Fleet(folder) as fleet, ThreadPoolExecutor() as pool:
        fleet.start(every="1s")
        list(pool.map(send, range(4)))
        with _spent() as last:
            reports = fleet.stop()
        with _spent() as reading:
            fleet.clone("timed").gitplus("sync")
        sums, verified = fleet.read()
    records, retries = verified["verifiedRecords"], [report["retries"] for report in reports]
    wrong = sum(sums.get(session) != true for session, true in load.ledger.items()) + len(verified["problems"])
    yield Figure("4 receivers: wrong sums and problems", wrong, "", f"in {records:,} records", at_most=0)
    yield Figure("4 receivers: retries a sync", sum(retries) / len(retries), "", f"{len(retries)} syncs")
    yield Figure("4 receivers: most retries of one sync", max(retries), "", at_most=10)
    yield Figure("4 receivers: last reply to all on the remote", last["wall"], "s", "with their shutdown")
    yield Figure("Taking in another machine's record", reading["cpu"] / records * 1e6, "µs of CPU")
    size = sum(pack.stat().st_size for pack in folder.glob("timed/repo/objects/pack/*"))
    yield Figure("Disk a record, as fetched", size / records, "bytes")


def _crowd(folder, size):
    """Each has a session of its own, so only the ref of checkpoints is contested."""
    with Fleet(folder, size) as fleet:
        for machine in fleet.machines:
            _append(machine, ids.new_id(), 100)
        with _spent() as crowd:
            retries = [report["retries"] for report in fleet.sync()]
        assert fleet.read()[1]["verifiedRecords"] == size * 100
    yield Figure(f"{size} clones sync at once: retries a sync", sum(retries) / size, "", f"at most {max(retries)}")
    yield Figure(f"{size} clones sync at once: until all have ended", crowd["wall"], "s")


def _long_session(lab):
    """Two machines each add to a session, and sync in turn."""

    def cost(records):
        with Fleet(lab.folder / f"long-{records}", 2) as fleet:
            _append(fleet.machines[0], "shared", records)
            for machine in fleet.machines:
                machine.gitplus("sync")
            costs = []
            for _ in range(3):
                for machine in fleet.machines:
                    _append(machine, "shared", 100)
                with _spent() as spent:
                    for machine in fleet.machines:
                        machine.gitplus("sync")
                costs.append(spent["cpu"] / 2)
        return sorted(costs)[1]

    long, short = cost(20_000), cost(200)
    return Figure("sync of a shared session of 20,000", long / short, "x one of 200", f"{long:.2f} / {short:.2f} s", 2)


def _append(machine, session, calls):
    machine.record(*[{"type": "invocation-telemetry", "model": {"provider": "openai"}}] * calls, session=session)


@contextmanager
def _spent():
    """Seconds on the clock, and those of CPU in children that have ended."""
    spent, before = {}, os.times()
    yield spent
    after = os.times()
    spent["wall"] = after.elapsed - before.elapsed
    spent["cpu"] = after.children_user + after.children_system - before.children_user - before.children_system
