"""Runs the suites, and prints each figure beside its target."""

import argparse
import importlib
import pkgutil
import tempfile
from pathlib import Path

from bench import suites
from bench.lab import Lab

names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
parser = argparse.ArgumentParser(prog="python -m bench")
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(names)}; the default is all")
parser.add_argument("--mlflow", type=Path, help="the mlflow program to compare with")
arguments = parser.parse_args()

missed = 0
for name in arguments.suites or names:
    print(f"\n{name}", flush=True)
    with tempfile.TemporaryDirectory(prefix="gitplus-bench-") as folder:
        for figure in importlib.import_module(f"bench.suites.{name}").measure(Lab(Path(folder), arguments.mlflow)):
            print(f"  {figure}", flush=True)
            missed += figure.met is False
print(f"\n{missed} target(s) missed")
