"""Growth from 100,000 rows to ten times that, each run in a process of its own."""

import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from sklearn.metrics import f1_score

from dubio import LabelAuditor, OpenSetClassifier

from . import data
from .speed import seconds
from .verdict import Target


def measure(job: str, n: int) -> tuple[float, float, float]:
    """Seconds, peak GB and F1 of one job on n x 20 values."""
    rng = np.random.default_rng(0)
    _, X, y = data.blobs(1_010_000, 20, 8, rng)
    if job == "audit":
        labels, auditor = data.flip_uniform(y, 0.1, rng), LabelAuditor(random_state=0)
        auditor.fit(X[:10_000], labels[:10_000])  # warm up
        time = seconds(lambda: auditor.fit(X[:n], labels[:n]))
        quality = f1_score((labels != y)[:n], auditor.flagged_)
    else:
        train, found = np.flatnonzero(y[:10_000] < 6), []
        model = OpenSetClassifier(random_state=0).fit(X[train], y[train])
        model.discover(X[-10_000:])  # warm up
        time = seconds(lambda: found.append(model.discover(X[-n:])))
        quality = f1_score(y[-n:] >= 6, found[0].is_novel)
    return time, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, quality


def run() -> list[Target]:
    targets = []
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for job in ("audit", "discover"):
            small, large = (pool.submit(measure, job, n).result() for n in (100_000, 1_000_000))
            print(f"{job}: {small[0]:.1f} s, then {large[0]:.1f} s", flush=True)
            targets += [
                Target(f"{job}: time at ten times the rows", large[0] / small[0], "<=", 13),
                Target(f"{job}: peak GB at a million rows", large[1], "<=", 2),
                Target(f"{job}: F1 at a million rows", large[2], ">=", 0.97),
            ]
    return targets
