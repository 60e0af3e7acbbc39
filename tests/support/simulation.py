"""Two agents and a person edit files of Python's standard library in one work tree at once, and history is rewritten.

The simulation knows who wrote each line. Git+ is asked from a fresh clone. Only the clock is made up.
"""

import heapq
import math
import random
import sysconfig
from collections import Counter
from itertools import count
from pathlib import Path

from gitplus.capture.authorship import STIR
from gitplus.capture.transitions import GLANCE
from gitplus.ledger.store import Store
from gitplus.links.why import Why
from tests.support.pilot import Desk, Pilot

PERSON, BASE = "the person", "the first commit"
_FILES = 5
_SNAPSHOT = 20  # Milliseconds until a snapshot reads the file.


def simulate(home, seed, rounds, *, quoted=True):
    """Counts of the lines at the end: `agents`, of which `right` and `wrong`; `person`, of which `stolen`; `base`.

    Unless the agents' tool calls are `quoted`, Git+ learns their times but not their arguments.
    """
    world = _World(Desk.create(home), random.Random(seed), quoted)
    for number in range(rounds):
        world.work(number)
        world.integrate(number)
    return world.score()


def is_trivial(line):
    """Fewer than four letters and digits."""
    return sum(character.isalnum() for character in line) < 4


class _World:
    def __init__(self, desk, rng, quoted):
        self.desk, self.rng, self.quoted = desk, rng, quoted
        library = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
        sources = [path.read_text(encoding="utf-8").split("\n")[:-1] for path in library]
        self.donors = [lines for lines in sources if len(lines) > 200]
        rng.shuffle(self.donors)
        self.files = {f"file{n}.py": [(line, BASE) for line in self.donors.pop()[:400]] for n in range(_FILES)}
        for path in self.files:
            self.save(path)
        desk.commit("Start")
        desk.publish()
        self.hub = desk.clone("hub")
        self.theirs = {}

    def save(self, path):
        self.desk.write(path, "".join(f"{text}\n" for text, _ in self.files[path]))

    def fresh(self, who, most):
        donor = self.rng.choice(self.donors)
        start = self.rng.randrange(len(donor) - most)
        return [(line, who) for line in donor[start : start + self.rng.randint(1, most)]]

    def edit(self, who, path):
        """Half of all edits are in or beside lines that someone has lately written. Returns the new lines."""
        rng, lines = self.rng, self.files[path]
        before = set(map(id, lines))
        recent = [place for place, (_, owner) in enumerate(lines) if owner != BASE]
        at = rng.choice(recent) if recent and rng.random() < 0.5 else rng.randrange(len(lines))
        size, most = rng.randint(1, 8), 10 if who == PERSON else 30
        kind = rng.choices(["insert", "replace", "alter", "delete", "copy", "move"], [45, 20, 17, 6, 6, 6])[0]
        if kind in ("insert", "replace", "delete"):
            lines[at : at + size * (kind != "insert")] = self.fresh(who, most) if kind != "delete" else []
        elif kind == "alter":
            lines[at] = (f"{lines[at][0]}  # {rng.choice(['check', 'see', 'fix'])} {rng.randrange(100)}", who)
        else:
            block = [(text, who if kind == "copy" else owner) for text, owner in lines[at : at + size]]
            lines[at : at + size * (kind == "move")] = []
            lines[(to := rng.randrange(len(lines))) : to] = block
        self.save(path)
        self.unseen = set(self.pilots)
        return "\n".join(line[0] for line in lines if id(line) not in before)

    def agent(self, pilot, later):
        """Each step yields the milliseconds until the next."""
        rng, desk = self.rng, self.desk
        for _ in range(rng.randint(8, 16)):
            yield rng.randint(2000, 12_000)
            start, path = desk.now, rng.choice(list(self.files))
            kind = rng.choices(["edit", "permission", "script", "script and tests", "command"], [50, 10, 8, 4, 28])[0]
            if kind == "command":
                words = [rng.choice(["python -m pytest -q", f"ruff check {path}", "git status"])]
                yield int(math.exp(rng.uniform(math.log(50), math.log(30_000))))
            else:
                yield rng.randint(2000, 20_000) if kind == "permission" else rng.randint(5, 120)
                text = self.edit(pilot.session, path)
                words = [f"python - <<EOF\nedit({path!r}, '''{text}''')\nEOF"] if "script" in kind else [path, text]
                yield rng.randint(2000, 30_000) if kind == "script and tests" else rng.randint(5, 80)
            later(self.report(pilot, "Edit" if kind in ("edit", "permission") else "Bash", start, desk.now, words))

    def report(self, pilot, tool, start, end, words):
        yield self.rng.randint(50, 1000)
        pilot.report(tool, start, end, words=words * self.quoted)
        self.look(pilot)

    def person(self):
        path = self.rng.choice(list(self.files))
        while self.busy:
            yield self.rng.randint(4000, 30_000)
            path = self.rng.choice(list(self.files)) if self.rng.random() < 0.25 else path
            self.edit(PERSON, path)
            if self.rng.random() < 0.1:
                yield self.rng.randint(2000, 5000)
                now = self.desk.now
                self.desk.commit("Work in progress", path)
                self.desk.now = now

    def watch(self, pilot):
        yield self.rng.randrange(50)
        over = 0
        while self.busy:
            if self.desk.now > over or (pilot in self.unseen and pilot.is_stirred()):
                yield _SNAPSHOT
                self.look(pilot)
                over = self.desk.now + GLANCE * 1000
            yield round(STIR * 1000)

    def look(self, pilot):
        pilot.look(anew=pilot in self.unseen)
        self.unseen.discard(pilot)

    def work(self, number):
        desk, queue, order = self.desk, [], count()
        desk.git("switch", "-qc", f"topic{number}")

        def later(actor):
            heapq.heappush(queue, (desk.now, next(order), actor))

        with Pilot(desk, f"one-{number}") as one, Pilot(desk, f"two-{number}") as two:
            self.pilots, self.unseen = [one, two], set()
            self.busy = [self.agent(pilot, later) for pilot in self.pilots]
            for actor in (*self.busy, self.person(), self.watch(one), self.watch(two)):
                later(actor)
            while queue:
                desk.now, _, actor = heapq.heappop(queue)
                if (wait := next(actor, None)) is not None:
                    heapq.heappush(queue, (desk.now + wait, next(order), actor))
                elif actor in self.busy:
                    self.busy.remove(actor)

    def integrate(self, number):
        """Commit by hand with no hook, rewrite at random, and get the result into main."""
        desk, rng, branch = self.desk, self.rng, f"topic{number}"
        for path in desk.git("diff", "--name-only").split():
            desk.commit(f"Change {path}", path)
        rewrites = [self.amend, self.fix_up, self.rename, self.rebase]
        for rewrite in rng.sample(rewrites, rng.randint(1, 4)):
            rewrite()
            if rng.random() < 0.3:
                desk.git("push", "-qf", "origin", branch)
                desk.gitplus("sync")
        desk.git("push", "-qf", "origin", branch)
        if synced := rng.random() < 0.5:
            desk.gitplus("sync")
        hub, hub.now = self.hub, desk.now + 60_000
        hub.git("fetch", "-q")
        way = rng.choice(["squash", "squash", "cherry-pick", "merge"])
        if way == "squash":
            hub.git("merge", "-q", "--squash", f"origin/{branch}")
            hub.git("commit", "-qm", f"Topic {number}")
        elif way == "cherry-pick":
            hub.git("cherry-pick", "--allow-empty", f"main..origin/{branch}")
        else:
            hub.git("merge", "-q", "--no-ff", "--no-edit", f"origin/{branch}")
        hub.git("push", "-q", "origin", "main", f":{branch}")
        desk.now = hub.now
        desk.git("switch", "-q", "main")
        desk.git("pull", "-q", "--prune")
        desk.git("branch", "-qD", branch)
        if not synced:
            desk.gitplus("sync")

    def amend(self):
        self.edit(PERSON, self.rng.choice(list(self.files)))
        self.desk.git("commit", "-qa", "--amend", "--allow-empty", "-m", "Amended")

    def fix_up(self):
        self.edit(PERSON, self.rng.choice(list(self.files)))
        self.desk.git("commit", "-qa", "--allow-empty", "--fixup=HEAD")
        self.desk.git("rebase", "-qi", "--autosquash", "origin/main", env={"GIT_SEQUENCE_EDITOR": ":"})

    def rename(self):
        old = self.rng.choice(list(self.files))
        self.files[new := f"re{old}"] = self.files.pop(old)
        self.desk.git("mv", old, new)
        self.desk.git("commit", "-qm", f"Rename {old}")

    def rebase(self):
        """Over a colleague's commit."""
        path, self.hub.now = f"colleague{len(self.theirs)}.py", self.desk.now
        self.theirs[path] = [(text, BASE) for text, _ in self.fresh(BASE, 60)]
        self.hub.write(path, "".join(f"{text}\n" for text, _ in self.theirs[path]))
        self.hub.commit("A colleague's work")
        self.hub.git("push", "-q")
        self.desk.git("pull", "-q", "--rebase", "origin", "main")

    def score(self):
        self.desk.at(self.desk.home / "origin.git").git("gc", "-q", "--prune=now")
        clone, tally = self.desk.clone("fresh"), Counter()
        clone.gitplus("sync")
        with Why(Store.open(clone.repo)) as why:
            for path, truth in (self.files | self.theirs).items():
                for (text, owner), line in zip(truth, why.file(path).lines, strict=True):
                    assert line.text == text
                    if owner in (PERSON, BASE) and text.strip():
                        tally["person" if owner == PERSON else "base"] += 1
                        tally["stolen" if owner == PERSON else "base stolen"] += bool(line.session)
                    elif not is_trivial(text):
                        tally["agents"] += 1
                        tally["right" if line.session == owner else "wrong" if line.session else "unlinked"] += 1
        return tally
