"""The selector's recall beside a `git grep` ranking: python -m bench.recall REPOSITORY...

A commit's subject is the task, its parent is the view, and the files that it modified or deleted are the answer.
Each repository is only read: the work is done in a temporary clone.
"""

import argparse
import math
import random
import re
import statistics
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from gitplus.context.selector.selection import Budget, select
from gitplus.context.selector.words import FILLER
from gitplus.context.views import open_view
from gitplus.git.repository import Repository
from gitplus.records.context_pack import raw_path

MAX_CHANGED = 10
CUTS = (5, 10, None)


def tasks(repository, count):
    """The latest commits that are no merges, are not by bots, and change 1 to 10 existing files."""
    options = ("--no-merges", "--no-renames", "--diff-filter=MD", "--name-only", "-z", "--format=%x01%P%x02%an%x02%s")
    found = []
    for entry in repository.git("log", f"--max-count={20 * count}", *options).split(b"\x01")[1:]:
        header, *paths = entry.rstrip(b"\0").replace(b"\0\n", b"\0", 1).split(b"\0")
        parent, author, subject = header.decode(errors="replace").split("\x02")
        if parent and subject.strip() and "[bot]" not in author and 1 <= len(paths) <= MAX_CHANGED:
            found.append((parent, subject, set(paths)))
    return found[:count]


def grep_ranking(repository, revision, task):
    """Files by the task's words that `git grep -i` finds in them. Rare words count for more, and so do repeats."""
    total = repository.git("ls-tree", "-r", "-z", "--name-only", revision).count(b"\0")
    scores = Counter()
    for word in sorted({word for word in re.findall(r"\w{2,}", task.lower()) if word not in FILLER}):
        with repository.spawn("grep", "-I", "-i", "-F", "-c", "-z", "-e", word, revision) as grep:
            counts = re.findall(rb"(?s)[0-9a-f]+:([^\0]+)\0(\d+)\n", grep.communicate()[0])
        for path, lines in counts:
            scores[path] += math.log(1 + total / len(counts)) * int(lines) / (int(lines) + 1)
    return sorted(scores, key=lambda path: (-scores[path], path))


def evaluate(path, count):
    """Each task's recall at each cut, by the selector and by grep. None cuts grep at the default item budget."""
    with tempfile.TemporaryDirectory(prefix="gitplus-recall-") as folder:
        subprocess.run(["git", "clone", "--quiet", "--bare", "--shared", path, folder], check=True)
        repository = Repository.discover(Path(folder))
        for parent, subject, changed in tasks(repository, count):
            with open_view(repository, parent) as opened:
                ours = [raw_path(item.path) for item in select(repository, opened, subject, Budget()).items]
            theirs = grep_ranking(repository, parent, subject)[: Budget().items]
            yield {
                cut: [len(changed.intersection(paths[:cut])) / len(changed) for paths in (ours, theirs)] for cut in CUTS
            }


def interval(differences):
    """The 95% bootstrap interval of the mean."""
    draw = random.Random(0)
    means = sorted(statistics.fmean(draw.choices(differences, k=len(differences))) for _ in range(2000))
    return means[50], means[-51]


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.recall", description=__doc__)
    parser.add_argument("repositories", nargs="+", metavar="REPOSITORY")
    parser.add_argument("--commits", type=int, default=150)
    arguments = parser.parse_args()
    for path in arguments.repositories:
        results = list(evaluate(path, arguments.commits))
        print(f"{path}: {len(results)} commits")
        for cut in CUTS if results else ():
            ours, theirs = (statistics.fmean(result[cut][side] for result in results) for side in (0, 1))
            low, high = interval([result[cut][0] - result[cut][1] for result in results])
            name = f"first {cut}" if cut else "whole pack"
            print(f"  {name:<11} selector {ours:.3f}  git grep {theirs:.3f}  difference {low:+.3f} to {high:+.3f}")


if __name__ == "__main__":
    main()
