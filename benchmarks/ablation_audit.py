"""What each of the audit's rules is worth: the same tables, with one rule switched off at a time."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from copy import deepcopy
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, f1_score

from dubio import LabelAuditor
from dubio.auditing import _audit

from . import audit, data, honesty
from .data import Case
from .verdict import Target

SEED, N_ROWS, N_LONG, LEAST_CHANGE = 11, 600, 4000, 0.002

# Each rule's constants in dubio.audit with the values that switch it off, and the figures that it serves.
RULES = {
    "the prior on overlap": ({"_overlap.STRENGTH": 0.0}, ["random F1", "replicates F1", "left alone"]),
    "tempering": ({"_explanations.tempering": lambda *_: 1.0}, ["hard AP", "left alone"]),
    "pairs": ({"_pairs.MAX_PAIRS": 0}, ["one-way F1"]),
    "a chance of no random flips": ({"_explanations.P_NO_RANDOM": 1e-9}, ["left alone"]),
    "the worst case's share": ({"_judgement.WORST_CASE": 0.0}, ["replicates F1", "hard AP"]),
    "the worst case's floor": ({"_judgement.UNPROVEN": 0.0}, ["hard AP", "one-way AP"]),
    "the worst case's pairs": ({"_explanations.expit": lambda _: 0.0}, ["one-way AP"]),
    "the common error": ({"_interval.COMMON_ERROR": 0.0}, ["covered"]),
    "the floor under class shares": ({"_blend.FLOOR": 1e-3}, ["random F1", "one-way F1"]),
    "class biases": ({"_likelihood.BIAS_SCALE": 1e-3}, ["one-way AP"]),
    "refitting to steadier labels": ({"_audit.RECORDED_SHARE": 1.0}, ["accuracy"]),
    "dispute as a sign of outliers": ({"_outliers.LIMIT": (np.inf, 0)}, ["outliers F1"]),
    "a small kind cannot vouch for itself": ({"_outliers.TRIM": np.inf}, ["outliers F1"]),
}
Scorer = Callable[[LabelAuditor], dict[str, float]]


def detection(kind: str, case: Case) -> tuple[Case, Scorer]:
    wrong = case.y != case.truth

    def score(fit: LabelAuditor) -> dict[str, float]:
        low, high = fit.noise_rate_interval_
        return {
            f"{kind} F1": f1_score(wrong, fit.flagged_),
            f"{kind} AP": average_precision_score(wrong, fit.mislabel_proba_),
            "covered": float(low <= wrong.mean() <= high),
        }

    return case, score


def left_alone(fit: LabelAuditor) -> dict[str, float]:
    return {"left alone": 1 - fit.flagged_.mean()}


def strangers(name: str, X: np.ndarray, y: np.ndarray, n_named: int) -> tuple[Case, Scorer]:
    return Case(name, X, y, y), lambda fit: {
        "outliers F1": f1_score(np.arange(len(y)) >= n_named, fit.outliers_)
    }


def tables(whole: data.Dataset, rng: np.random.Generator) -> Iterator[tuple[Case, Scorer]]:
    """Unaltered; with each kind of error; with replicates; with a few rows of an unnamed kind; and long."""
    name, X, y = data.sample(whole, N_ROWS, rng)
    yield Case(name, X, y, y), left_alone
    yield detection("random", Case(name, X, data.flip_uniform(y, 0.1, rng), y))
    yield detection("one-way", Case(name, X, data.flip_pairs(y, 0.3, rng), y))
    yield detection("hard", Case(name, X, data.flip_borderline(X, y, 0.12, rng), y))
    groups = np.repeat(np.arange(min(150, len(y))), 4)
    again = X[groups] + 0.1 * X.std(axis=0) * rng.normal(size=(len(groups), X.shape[1]))
    yield detection(
        "replicates", Case(name, again, data.flip_uniform(y, 0.1, rng)[groups], y[groups], groups)
    )
    test = rng.random(len(y)) < 0.3
    noisy = Case(name, X[~test], data.flip_uniform(y[~test], 0.3, rng), y[~test])
    yield noisy, lambda fit: {"accuracy": np.mean(fit.predict(X[test]) == y[test])}
    for hidden in rng.permutation(y.max() + 1)[: 3 * (y.max() > 1)]:
        named, foreign = np.flatnonzero(y != hidden), np.flatnonzero(y == hidden)[: len(y) // 32]
        yield strangers(
            name, X[np.r_[named, foreign]], np.r_[y[named], rng.choice(y[named], len(foreign))], len(named)
        )
    own, foreign = np.flatnonzero(y == 0), np.flatnonzero(y == 1)[: np.sum(y == 0) // 25]
    yield strangers(name, X[np.r_[own, foreign]], np.zeros(len(own) + len(foreign), int), len(own))
    if len(whole.y) > 2 * N_ROWS:
        long = data.sample(whole, N_LONG, rng)
        yield Case(*long, long.y), left_alone
        yield detection("hard", Case(name, long.X, data.flip_borderline(long.X, long.y, 0.12, rng), long.y))


def run() -> list[Target]:
    sets = [*map(data.keel, dict.fromkeys(audit.KEEL + honesty.OVERLAPPING)), *map(data.shared, audit.SHARED)]
    every = [
        one for index, whole in enumerate(sets) for one in tables(whole, np.random.default_rng([SEED, index]))
    ]
    every += [detection("hard", case) for case in honesty.by_people()]
    every += [(case, left_alone) for case in map(data.replicated, honesty.REPLICATED)]
    gather, members = _audit.gather, {}

    def figures(index: int) -> dict[str, object]:
        def gathered_once(X, y, groups, k, rng, *rest):
            if index not in members:
                members[index] = gather(X, y, groups, k, deepcopy(rng), *rest)
            return members[index]

        case, score = every[index]
        with patch.object(_audit, "gather", gathered_once):
            return {"data": case.name, **score(honesty.audit(case))}

    def by_set() -> pd.DataFrame:
        return pd.DataFrame(map(figures, range(len(every)))).groupby("data").mean()

    full, targets = by_set(), []
    print("with every rule:", full.mean().round(3).to_dict())
    for rule, (constants, served) in RULES.items():
        with ExitStack() as stack:
            for name, off in constants.items():
                stack.enter_context(patch(f"dubio.audit.{name}", off))
            gains = (full - by_set())[served]
        better, worse = (int((sign * gains.sum(axis=1) > LEAST_CHANGE).sum()) for sign in (1, -1))
        print(
            f"{rule}: gains {gains.mean().round(3).to_dict()}; better on {better} sets, worse on {worse}",
            flush=True,
        )
        targets.append(Target(f"audit, {rule}: data sets helped", better, ">=", 3))
    return targets
