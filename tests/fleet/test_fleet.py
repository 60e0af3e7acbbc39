from concurrent.futures import ThreadPoolExecutor

from tests.fleet.fleet import Fleet, Load


def test_four_receivers_take_one_load_with_nothing_lost_or_doubled(tmp_path):
    load = Load(sessions=3, runs=18)
    shares = [[] for _ in range(4)]
    for request in load.requests(4):
        for share in load.rng.sample(shares, load.rng.choice([1, 1, 2])):  # Some are resent to another receiver.
            share.append(request)

    def send(part):
        return pool.map(lambda server, share: server.send(*share[part]), fleet.servers, shares)

    with Fleet(tmp_path) as fleet, ThreadPoolExecutor() as pool:
        fleet.start(every="1h")
        list(send(slice(0, None, 2)))
        syncing = pool.submit(fleet.sync)
        list(send(slice(1, None, 2)))
        syncing.result()
        fleet.stop()
        sums, verified = fleet.read()
    assert sums == load.ledger
    assert verified["problems"] == []
    fleet.remote.fsck()
