"""Finding unseen classes, beside a classifier, a novelty detector and k-means in a row."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import adjusted_rand_score, f1_score, roc_auc_score

from . import data, papers, peers
from .verdict import Target, against_peers, at_most, table

KEEL = ["iris", "wine", "vehicle", "segment", "satimage", "optdigits", "penbased"]
SHARED = ["wheat_seeds", "meat_nir", "raman_stem_cells"]


def trial(whole: data.Dataset, rng: np.random.Generator) -> Iterator[dict[str, object]]:
    """Hide a third of the classes (three at most) and corrupt 5% of the training labels."""
    from dubio import OpenSetClassifier

    name, X, y = data.sample(whole, 2400, rng)
    classes = rng.permutation(y.max() + 1)
    n_hidden = int(np.clip(len(classes) // 3, 1, 3))
    hidden = np.isin(y, classes[:n_hidden])
    in_batch = rng.random(len(y)) < 0.5
    train = ~in_batch & ~hidden
    labels = data.flip_uniform(y[train], 0.05, rng)
    model = OpenSetClassifier(random_state=0).fit(X[train], labels)

    def outcomes(rows: np.ndarray) -> Iterator[tuple[dict[str, object], peers.Batch]]:
        found = model.discover(X[rows])
        ours = peers.Batch(found.novelty_proba, found.is_novel, papers.partition(found), found.n_new_classes)
        yield {"data": name, "method": "dubio"}, ours
        for detector in peers.DETECTORS:
            theirs = peers.cached(peers.detect_then_cluster)(detector, X[train], labels, X[rows])
            yield {"data": name, "method": detector}, theirs

    sizes = np.bincount(y[in_batch & hidden])
    fewest, most = np.sum(sizes >= 10), np.sum(sizes > 0)  # a handful of rows may pass as strays
    for row, found in outcomes(in_batch):
        yield row | {
            "novel rows: F1": f1_score(hidden[in_batch], found.is_novel),
            "novel rows: AUROC": roc_auc_score(hidden[in_batch], found.score),
            "all rows: adjusted Rand index": adjusted_rand_score(y[in_batch], found.labels),
            "error in number of new classes": max(
                fewest - found.n_new_classes, found.n_new_classes - most, 0
            ),
        }
    ordinary = in_batch & ~hidden
    lopsided = ordinary & ((y == classes[-1]) | (rng.random(len(y)) < 0.1))
    for case, rows in {"nothing new": ordinary, "nothing new, one class dominates": lopsided}.items():
        for row, found in outcomes(rows):
            yield row | {
                f"{case}: share called novel": found.is_novel.mean(),
                "nothing new: batches given a new class": float(found.n_new_classes > 0),
            }


def hidden_classes(sets: list[data.Dataset], seed: int, repeats: int = 3) -> list[Target]:
    rows: list[dict[str, object]] = []
    for index, whole in enumerate(sets):
        for repeat in range(repeats):
            rows += trial(whole, np.random.default_rng([seed, index, repeat]))
    miscount = table(rows, "error in number of new classes")
    peer = miscount.drop("dubio").min()
    return [
        against_peers(rows, "novel rows: F1", gap_left=0.55),
        against_peers(rows, "novel rows: AUROC", gap_left=0.5),
        against_peers(rows, "all rows: adjusted Rand index", gap_left=0.56),
        Target("error in number of new classes", miscount["dubio"], "<=", max(0.45, 0.9 * peer), peer),
        at_most(rows, "nothing new: share called novel", 0.015, "knn"),
        at_most(rows, "nothing new, one class dominates: share called novel", 0.015, "knn"),
        at_most(rows, "nothing new: batches given a new class", 0.10, "knn"),
    ]


def wide(seed: int = 0) -> list[Target]:
    """The tables of `data.wide` that have three classes of twenty rows. Every third is set aside."""
    sets, targets = [one for one in data.wide() if np.sum(np.bincount(one.y) >= 20) >= 3], []
    for part, is_aside in (("tuned", False), ("set aside", True)):
        rows = [
            row
            for index, whole in enumerate(sets)
            if (index % 3 == 2) == is_aside
            for repeat in range(2)
            for row in trial(whole, np.random.default_rng([seed, index, repeat]))
        ]
        figures = [
            against_peers(rows, "novel rows: F1", margin=0.2),
            against_peers(rows, "novel rows: AUROC", margin=0.09),
            against_peers(rows, "all rows: adjusted Rand index", margin=0.12),
            at_most(rows, "nothing new: share called novel", 0.01, "knn"),
            at_most(rows, "nothing new, one class dominates: share called novel", 0.01, "knn"),
            at_most(rows, "nothing new: batches given a new class", 0.05, "knn"),
        ]
        targets += [one._replace(name=f"{part}, {one.name}") for one in figures]
    return targets


def published() -> list[Target]:
    """The literature's scenarios. Each peer figure is the best R package's on the same files."""
    from dubio import OpenSetClassifier

    model = OpenSetClassifier(random_state=0)
    X, y, batch, truth = data.landsat()
    found = model.fit(X, y).discover(batch)
    return [
        Target(
            "Landsat: adjusted Rand index",
            adjusted_rand_score(truth, papers.partition(found)),
            ">=",
            0.70,
            0.538,
        ),
        Target("Landsat: novel rows F1", f1_score(~np.isin(truth, y), found.is_novel), ">=", 0.85, 0.542),
        Target("wheat: correct of 140", papers.wheat_correct(model), ">=", 130, 133.6),
        Target("simulation: adjusted Rand index", papers.simulation_ari(model), ">=", 0.92, 0.932),
    ]


def meat() -> list[Target]:
    """Beef is unseen. The peer is the authors' functional model, on a like split."""
    from dubio import OpenSetClassifier

    X, y = data.shared("meat_nir").X, data.shared_table("meat_nir")["label"].to_numpy(str)
    train = (y != "Beef") & (np.random.default_rng(0).permutation(len(y)) % 2 == 0)
    found = OpenSetClassifier(random_state=0).fit(X[train], y[train]).discover(X[~train])
    beef = y[~train] == "Beef"
    return [
        Target(
            "meat: beef in the first new class, of 32", np.sum(found.labels[beef] == "new-1"), ">=", 30, 32
        ),
        Target("meat: other rows called novel", found.is_novel[~beef].sum(), "<=", 4, 8),
        Target("meat: accuracy on other rows", np.mean((found.labels == y[~train])[~beef]), ">=", 0.88, 0.55),
    ]


def run() -> list[Target]:
    sets = [*map(data.keel, KEEL), *map(data.shared, SHARED)]
    return hidden_classes(sets, seed=0) + published() + meat()
