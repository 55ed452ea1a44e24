"""What each of discovery's rules is worth: the same batches, with one rule switched off at a time."""

from collections.abc import Iterator
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score, f1_score

from dubio import OpenSetClassifier

from . import batches, data, papers
from .verdict import Target

KEEL = ["vowel", "vehicle", "segment", "satimage", "texture", "optdigits", "penbased", "wine"]
SHARED = ["meat_nir", "raman_stem_cells"]
BY_PEOPLE = ["crowd_music_genre", "crowd_labelme"]
SEED, N_ROWS, N_REPEATS, N_FEW = 11, 1200, 3, 10

# Each rule's name in dubio.discovery, the value that switches it off, and the figure that it serves.
RULES = {
    "the permutation test": ("_search.LEVEL", 1.0, "no false class"),
    "a surrounded class is the stratum": ("_search.SURROUNDED", np.inf, "no false class"),
    "remote strays form a class": ("_search._is_remote", lambda *_: False, "small class found"),
    "axes weighted by what is unexplained": ("_space.LEAST_BETWEEN", 1.0, "F1"),
    "the ridge": ("_space.RIDGE", 1e-6, "ARI"),
    "walks of ten steps, not one": ("_graph.N_STEPS", 1, "ARI"),
    "the prior on class ratios": ("_novelty.RATIO_SCALE", 100.0, "F1"),
    "the mixture's odds": ("_search.MIXTURE_WEIGHT", 0.0, "ARI"),
    "far rows are no neighbours": ("_search.LONELY", np.inf, "ARI"),
    "joining by size": ("_grouping.LEAST_CUT", np.inf, "ARI"),
    "joining where there is no neck": ("_grouping.NARROW", np.inf, "ARI"),
}


class Case(NamedTuple):
    name: str
    model: OpenSetClassifier
    batch: np.ndarray
    truth: np.ndarray
    hidden: np.ndarray


def cases(whole: data.Dataset, rng: np.random.Generator) -> Iterator[Case]:
    """Hidden classes; a few rows of one; nothing new; and a flood of a class that is rare in training."""
    name, X, y = data.sample(whole, N_ROWS, rng)
    classes, train = rng.permutation(y.max() + 1), rng.random(len(y)) < 0.5
    hidden = np.isin(y, classes[: np.clip(len(classes) // 3, 1, 3)])
    model = batches.fitted(X[train & ~hidden], data.flip_uniform(y[train & ~hidden], 0.05, rng))
    few = (y == classes[0]) & (np.cumsum(~train & (y == classes[0])) <= N_FEW)
    for rows in (~train, ~train & (few | ~hidden), ~train & ~hidden):
        yield Case(name, model, X[rows], y[rows], hidden[rows])
    kept = train & ((y != classes[0]) | (np.cumsum(train & (y == classes[0])) <= 8))
    yield Case(name, batches.fitted(X[kept], y[kept]), X[~train], y[~train], np.zeros(np.sum(~train), bool))


def figures(case: Case) -> dict[str, object]:
    found = case.model.discover(case.batch)
    if not case.hidden.any():
        return {"data": case.name, "no false class": float(found.n_new_classes == 0)}
    if case.hidden.sum() <= N_FEW:
        return {"data": case.name, "small class found": float(found.n_new_classes > 0)}
    return {
        "data": case.name,
        "F1": f1_score(case.hidden, found.is_novel),
        "ARI": adjusted_rand_score(case.truth, papers.partition(found)),
    }


def run() -> list[Target]:
    sets = [*map(data.keel, KEEL), *map(data.shared, SHARED), *map(batches.by_truth, BY_PEOPLE)]
    X, table = data.embedded("stackoverflow")
    sets.append(data.dataset("stackoverflow", pd.DataFrame(X), table["label"]))
    every = [
        case
        for index, whole in enumerate(sets)
        for repeat in range(N_REPEATS)
        for case in cases(whole, np.random.default_rng([SEED, index, repeat]))
    ]

    def by_set() -> pd.DataFrame:
        return pd.DataFrame(map(figures, every)).groupby("data").mean()

    full, targets = by_set(), []
    print("with every rule:", full.mean().round(3).to_dict())
    for rule, (name, off, figure) in RULES.items():
        with patch(f"dubio.discovery.{name}", off):
            without = by_set()
        gain = (full - without)[figure]
        counts = f"{figure} is better with it on {sum(gain > 0.005)} sets and worse on {sum(gain < -0.005)}"
        print(f"without {rule}: {without.mean().round(3).to_dict()}; {counts}", flush=True)
        targets.append(Target(f"discovery, {rule}: gain in {figure}", gain.mean(), ">=", 0))
    return targets
