"""How well lines are linked, on seeds that no rule was tuned on."""

from collections import Counter

from bench.lab import Figure
from tests.support.simulation import simulate

SEEDS = range(201, 213)
ROUNDS = 4


def measure(lab):
    for quoted, name in ((True, "with tool arguments"), (False, "by times alone")):
        tally = Counter()
        for seed in SEEDS:
            tally += simulate(lab.folder / f"links-{quoted}-{seed}", seed, ROUNDS, quoted=quoted)

        def share(label, part, whole, tally=tally, name=name, **target):
            detail = f"{tally[part]:,} of {tally[whole]:,}"
            return Figure(f"{name}: {label}", 100 * tally[part] / tally[whole], "%", detail, **target)

        yield share("agents' lines right", "right", "agents", at_least=98)
        yield share("to the wrong session", "wrong", "agents")
        yield share("person's lines to an agent", "stolen", "person", at_most=0.5)
        yield share("older lines to an agent", "base stolen", "base", at_most=0.5)
