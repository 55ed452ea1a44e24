"""Run a suite, and print each figure beside its target. Exit status 0 means that every target is met."""

import argparse
import importlib
import os
import sys
from pathlib import Path

from .verdict import conclude

REAL = [
    "papers",
    "wide",
    "priors",
    "audit",
    "honesty",
    "copies",
    "review",
    "votes",
    "values",
    "discovery",
    "batches",
    "samples",
    "text",
    "images",
    "lots",
    "speed",
]
SIMULATED = ["scale", "stream", "stream_audit"]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("suite", choices=[*REAL, *SIMULATED])
parser.add_argument("data", nargs="?", type=Path, help="the folder of real data sets")
arguments = parser.parse_args()
if arguments.suite not in SIMULATED:
    if arguments.data is None or not (arguments.data / "wheat_seeds.csv").exists():
        parser.error("this suite needs the folder of real data sets that docs/benchmarks.md describes")
    os.environ["DUBIO_DATA"] = str(arguments.data)
sys.exit(conclude(importlib.import_module(f"benchmarks.{arguments.suite}").run()))
