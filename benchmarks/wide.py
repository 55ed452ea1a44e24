"""Both jobs on tables that no constant was fitted to, with errors of a kind and rate drawn at random."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import average_precision_score, f1_score

from . import data, discovery, honesty, peers
from .data import Case, Dataset
from .verdict import Target, against_peers, at_least, at_most

SEEDS = (0, 1, 2)


def fitted_and_unseen() -> tuple[list[Dataset], list[Dataset]]:
    """Every third table is kept from `benchmarks.priors`."""
    sets = data.wide()
    return [one for index, one in enumerate(sets) if index % 3 != 2], sets[2::3]


def one_way(y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Up to half of the classes each lose rows to one other."""
    k, recorded = y.max() + 1, y.copy()
    for source in rng.permutation(k)[: rng.integers(1, k // 2 + 1)]:
        lost = (y == source) & (rng.random(len(y)) < rng.uniform(0.1, 0.4))
        recorded[lost] = (source + rng.integers(1, k)) % k
    return recorded


def cases(sets: list[Dataset], seed: int) -> Iterator[tuple[str, Case]]:
    for index, (name, X, truth) in enumerate(sets):
        rng = np.random.default_rng([seed, index])
        recorded = {
            "random": data.flip_uniform(truth, rng.uniform(0.03, 0.25), rng),
            "one-way": one_way(truth, rng),
            "hard rows": data.flip_borderline(X, truth, rng.uniform(0.05, 0.2), rng),
        }
        yield from (
            (kind, Case(name, X, y, truth)) for kind, y in recorded.items() if np.sum(y != truth) >= 5
        )


def figures(kind: str, case: Case) -> Iterator[dict[str, object]]:
    fit, wrong = honesty.audit(case), case.y != case.truth
    found = {"dubio": peers.Audit(fit.mislabel_proba_, fit.flagged_)}
    for model in ("logistic", "trees"):
        found[model] = peers.cached(peers.cleanlab_audit)(model, case.X, case.y, None)
    for method, (score, flagged) in found.items():
        row: dict[str, object] = {"data": case.name, "method": method}
        if wrong.any():
            row[f"{kind}: average precision"] = average_precision_score(wrong, score)
            row[f"{kind}: F1"] = row["all kinds: F1"] = f1_score(wrong, flagged)
        else:
            row["unaltered: share flagged"] = flagged.mean()
        yield row
    low, high = fit.noise_rate_interval_
    row = {"data": case.name, "method": "dubio"}
    if wrong.any():
        row["all kinds: Brier skill"] = 1 - np.mean((fit.mislabel_proba_ - wrong) ** 2) / wrong.var()
        row["all kinds: interval covers the rate"] = float(low <= wrong.mean() <= high)
    yield row | {f"{kind}: called errors_found": float(fit.verdict_ == "errors_found")}


def run() -> list[Target]:
    sets = fitted_and_unseen()[1]
    trials = [("unaltered", Case(name, X, y, y)) for name, X, y in sets]
    trials += [trial for seed in SEEDS for trial in cases(sets, seed)]
    rows = [row for trial in trials for row in figures(*trial)]
    return [
        at_most(rows, "unaltered: share flagged", 0.018, "trees"),
        at_most(rows, "unaltered: called errors_found", 0.12),
        against_peers(rows, "random: average precision", margin=0.02),
        against_peers(rows, "one-way: average precision", gap_left=0.58),
        against_peers(rows, "hard rows: average precision", margin=0.06),
        against_peers(rows, "all kinds: F1", margin=-0.02),
        at_least(rows, "all kinds: Brier skill", 0.41),
        at_least(rows, "all kinds: interval covers the rate", 0.92),
        *discovery.wide(),
    ]
