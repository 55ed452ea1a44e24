"""Discovery on batches as they really come: dozens of new classes, gaps, rare kinds, another instrument."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score, f1_score

from dubio import Discovery, OpenSetClassifier

from . import data, discovery, papers
from .data import Dataset
from .verdict import Target, against_peers, at_least, at_most

ORDINARY = ["pima", "bupa", "heart", "australian", "magic", "wdbc", "segment", "vehicle"]


def fitted(X: np.ndarray | pd.DataFrame, y: np.ndarray) -> OpenSetClassifier:
    return OpenSetClassifier(random_state=0).fit(X, y)


def ordinary(sets: list[Dataset], seed: int) -> list[Target]:
    """Nothing is new and nothing has moved, so any such verdict is a false alarm."""
    rows: list[dict[str, object]] = []

    def alarm(name: str, case: str, found: Discovery) -> None:
        raised = found.verdict in ("new_classes", "shifted")
        rows.append({"data": name, "method": "dubio", f"{case}: false alarms": float(raised)})

    for index, whole in enumerate(sets):
        rng = np.random.default_rng([seed, index])
        name, X, y = data.sample(whole, 1500, rng)
        for _ in range(4):
            train = rng.random(len(y)) < 0.5
            model = fitted(X[train], y[train])
            alarm(name, "random halves", model.discover(X[~train]))
            gappy = X[~train].copy()
            gappy[rng.random(len(gappy)) < 0.6, rng.integers(X.shape[1])] = np.nan
            alarm(name, "a column often blank", model.discover(gappy))
        if y.max() > 1:
            for rare in rng.permutation(y.max() + 1)[:3]:
                kept = train & ((y != rare) | (np.cumsum(train & (y == rare)) <= 8))
                alarm(name, "a rare class floods the batch", fitted(X[kept], y[kept]).discover(X[~train]))
    return [
        at_most(rows, "random halves: false alarms", 0.035),
        at_most(rows, "a column often blank: false alarms", 0.035),
        at_most(rows, "a rare class floods the batch: false alarms", 0.17),
    ]


def intents(names: list[str], seed: int) -> list[Target]:
    """A quarter of the intents are hidden. The embeddings are frozen."""
    rows: list[dict[str, object]] = []
    for index, name in enumerate(names):
        X, table = data.embedded(name)
        y = table["label"].to_numpy(str)
        classes = np.unique(y[y != "oos"])
        hidden = np.isin(y, np.random.default_rng([seed, index]).permutation(classes)[: len(classes) // 4])
        train, batch = (
            (table["split"] == "train").to_numpy() & ~hidden,
            (table["split"] == "test").to_numpy() & (y != "oos"),
        )
        found = fitted(X[train], y[train]).discover(X[batch])
        rows.append(
            {
                "data": name,
                "method": "dubio",
                "intents: novel rows F1": f1_score(hidden[batch], found.is_novel),
                "intents: adjusted Rand index": adjusted_rand_score(y[batch], papers.partition(found)),
                "intents: relative error in the count": abs(found.n_new_classes / (len(classes) // 4) - 1),
                "intents: calibration error": calibration_error(found.novelty_proba, hidden[batch]),
            }
        )
    return [
        at_least(rows, "intents: novel rows F1", 0.81),
        at_least(rows, "intents: adjusted Rand index", 0.74),
        at_most(rows, "intents: relative error in the count", 0.25),
        at_most(rows, "intents: calibration error", 0.05),
    ]


def calibration_error(proba: np.ndarray, outcome: np.ndarray) -> float:
    return np.abs(np.bincount(np.digitize(proba, [0.1, 0.3, 0.5, 0.7, 0.9]), proba - outcome)).sum() / len(
        proba
    )


def crowded(sets: list[Dataset], seed: int) -> list[Target]:
    """The discovery suite's protocol, on sets whose classes are small or close together."""
    rows: list[dict[str, object]] = []
    for index, whole in enumerate(sets):
        for repeat in range(2):
            rows += discovery.trial(whole, np.random.default_rng([seed, index, repeat]))
    return [
        against_peers(rows, "novel rows: F1", gap_left=0.6),
        against_peers(rows, "novel rows: AUROC", gap_left=0.7),
        at_most(rows, "nothing new: batches given a new class", 0.10, "knn"),
    ]


def instruments() -> Iterator[Target]:
    """The same meats on a second spectrometer."""
    table = data.shared_table("meat_nir")
    y = table.pop("label").to_numpy(str)
    axis, train = table.columns.astype(float), np.random.default_rng(0).random(len(y)) < 0.65
    model, right, shifted = fitted(table[train], y[train]), [], []
    for nanometres, gain, offset in [(0.5, 1, 0), (1, 1, 0), (-2, 1, 0), (0, 1.05, 0.05), (1, 1.05, 0.05)]:
        moved = [gain * np.interp(axis + nanometres, axis, row) + offset for row in table[~train].to_numpy()]
        found = model.discover(pd.DataFrame(moved, columns=table.columns))
        right.append(np.mean(found.labels == y[~train]))
        shifted.append(found.verdict == "shifted")
    yield Target("second instrument: rows right", np.mean(right), ">=", 0.92)
    yield Target("second instrument: called shifted", np.mean(shifted), ">=", 1)


def by_truth(name: str) -> Dataset:
    case = data.labelled_by_people(name)
    return Dataset(name, case.X, case.truth)


def run() -> list[Target]:
    close = [*map(data.keel, ["vowel", "led7digit"]), *map(by_truth, ["crowd_music_genre", "crowd_labelme"])]
    return [
        *ordinary([*map(data.keel, ORDINARY), data.shared("wheat_seeds")], 0),
        *intents(["clinc150", "stackoverflow"], 0),
        *crowded(close, 0),
        *instruments(),
    ]
