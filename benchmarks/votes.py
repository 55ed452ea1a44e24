"""Several people's labels for each row, beside Dawid-Skene and cleanlab's CROWDLAB."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.metrics import average_precision_score

from . import data, peers
from .verdict import Target, against_peers, at_least


def crowd(name: str, folder: Path) -> tuple[np.ndarray | None, np.ndarray, pd.DataFrame]:
    """Features where the set has any, the truth, and a column of votes for each annotator."""
    long = data.shared_table(name, folder / "votes").drop_duplicates(["row", "annotator"])
    if (folder / "votes" / f"{name}_truth.csv.gz").exists():
        X, truth = None, data.shared_table(f"{name}_truth", folder / "votes")["true_label"]
    else:
        table = data.shared_table(name, folder if name.startswith("crowd") else folder / "text")
        X, truth = data.labelled_by_people(name, folder=folder).X, table["true_label"]
    classes = np.unique(truth)
    long["label"] = np.searchsorted(classes, long["label"])
    return X, np.searchsorted(classes, truth), long.pivot(index="row", columns="annotator", values="label")


def consensus(names: list[str], folder: Path = data.SHARED) -> list[Target]:
    from dubio import LabelAuditor

    rows: list[dict[str, object]] = []
    for name in names:
        rng = np.random.default_rng(0)
        X, truth, votes = crowd(name, folder)
        k, kind = truth.max() + 1, "useless features" if X is None else "with features"
        counts = (votes.to_numpy(float)[:, :, None] == np.arange(k)).sum(axis=1)
        y = (counts + rng.random(counts.shape) / 2).argmax(axis=1)
        fit = LabelAuditor(random_state=0).fit(
            rng.normal(size=(len(y), 3)) if X is None else X, y, votes=votes
        )
        skene = peers.cached(peers.dawid_skene)(votes, k)
        guesses = {"dubio": fit.probable_labels_, "majority": y, "dawid-skene": skene.argmax(axis=1)}
        if X is not None:
            guesses["crowdlab"] = peers.cached(peers.crowdlab)(X, y, votes)
        rows += [
            {"data": name, "method": m, f"{kind}: accuracy": np.mean(guess == truth)}
            for m, guess in guesses.items()
        ]
        for method, score in {
            "dubio": fit.mislabel_proba_,
            "dawid-skene": 1 - skene[np.arange(len(y)), y],
        }.items():
            rows.append(
                {
                    "data": name,
                    "method": method,
                    "majority's errors: average precision": average_precision_score(y != truth, score),
                }
            )

        busy = votes.columns[votes.count() >= 30]
        if len(busy) >= 10:
            stated = dict(zip(fit.annotators_["annotator"], fit.annotators_["accuracy"], strict=True))
            actual = votes[busy].eq(truth, axis=0).sum() / votes[busy].count()
            agreement = spearmanr([stated[one] for one in busy], actual).statistic
            rows.append(
                {"data": name, "method": "dubio", "annotators' accuracy: rank correlation": agreement}
            )
    return [
        against_peers(rows, "with features: accuracy", margin=0.02),
        against_peers(rows, "useless features: accuracy", margin=-0.003),
        against_peers(rows, "majority's errors: average precision", margin=0.08),
        at_least(rows, "annotators' accuracy: rank correlation", 0.82),
    ]


def run() -> list[Target]:
    return consensus(["crowd_labelme", "crowd_music_genre", "sentiment_polarity", "dog", "web"])
