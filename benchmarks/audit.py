"""Finding wrong labels, beside cleanlab with three different classifiers."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import average_precision_score, f1_score

from . import data, peers
from .verdict import Target, against_peers, at_most

KEEL = [
    "iris",
    "wine",
    "wdbc",
    "vehicle",
    "segment",
    "vowel",
    "satimage",
    "optdigits",
    "banana",
    "ionosphere",
]
SHARED = ["wheat_seeds", "meat_nir", "raman_stem_cells"]


def audits(
    X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, tier: str
) -> Iterator[tuple[str, peers.Audit]]:
    from dubio import LabelAuditor

    fit = LabelAuditor(random_state=0).fit(X, y, groups=groups)
    yield "dubio", peers.Audit(fit.mislabel_proba_, getattr(fit, tier))
    for model in peers.CLEANLAB_MODELS:
        yield model, peers.cached(peers.cleanlab_audit)(model, X, y, groups)


def detection(
    case: str, name: str, X: np.ndarray, y: np.ndarray, truth: np.ndarray, groups: np.ndarray | None = None
) -> Iterator[dict[str, object]]:
    wrong = y != truth
    # People err on hard rows, where the data alone cannot tell an error from class overlap.
    tier = "disputed_" if case == "human errors" else "flagged_"
    for method, found in audits(X, y, groups, tier):
        row: dict[str, object] = {"data": name, "method": method}
        if wrong.any():
            row[f"{case}: F1"] = f1_score(wrong, found.flagged)
            row[f"{case}: average precision"] = average_precision_score(wrong, found.score)
        else:
            row[f"{case}: share flagged"] = found.flagged.mean()
        if method == "dubio":
            row[f"{case}: error in expected count / n"] = abs(found.score.mean() - wrong.mean())
        yield row


def promises(sets: list[data.Dataset], seed: int) -> list[Target]:
    """What no peer offers: probabilities, an interval and a flip matrix that mean what they say."""
    from dubio import LabelAuditor

    proba, wrong, suggested, covered, paired = [], [], [], [], []
    for index, whole in enumerate(sets):
        rng = np.random.default_rng([seed, index, 1])
        _, X, truth = data.sample(whole, 1000, rng)
        for rate in (0.05, 0.2):
            y = data.flip_uniform(truth, rate, rng)
            fit = LabelAuditor(random_state=0).fit(X, y)
            proba.extend(fit.mislabel_proba_)
            wrong.extend(y != truth)
            suggested.extend((fit.suggested_labels_ == truth)[fit.flagged_ & (y != truth)])
            low, high = fit.noise_rate_interval_
            covered.append(low <= np.mean(y != truth) <= high and high - low < 0.3)
        flips = LabelAuditor(random_state=0).fit(X, data.flip_pairs(truth, 0.3, rng)).flip_matrix_
        true, recorded = divmod(np.argmax(flips - np.diag(np.diag(flips))), len(flips))
        paired.append(true % 2 == 0 and recorded == (true + 1) % len(flips))
    bins = np.digitize(proba, [0.1, 0.3, 0.5, 0.7, 0.9])
    miscount = np.bincount(bins, np.subtract(proba, wrong, dtype=float))[1:]
    return [
        Target("calibration error above 0.1", np.abs(miscount).sum() / np.sum(bins > 0), "<=", 0.05),
        Target("suggested label right", np.mean(suggested), ">=", 0.90),
        Target("interval covers the noise rate", np.mean(covered), ">=", 0.80),
        Target("largest flip is a planted one", np.mean(paired), ">=", 0.85),
    ]


def accuracy(one: data.Dataset, rng: np.random.Generator) -> Iterator[dict[str, object]]:
    """Accuracy on clean test rows after training on 30% wrong labels."""
    from dubio import LabelAuditor

    test = rng.random(len(one.y)) < 0.3
    X, y, X_test = one.X[~test], data.flip_uniform(one.y[~test], 0.3, rng), one.X[test]
    guesses = {m: peers.cached(peers.cleanlab_predict)(m, X, y, X_test) for m in peers.CLEANLAB_MODELS}
    guesses["dubio"] = LabelAuditor(random_state=0).fit(X, y).predict(X_test)
    for method, guess in guesses.items():
        yield {"data": one.name, "method": method, "30% noise: accuracy": np.mean(guess == one.y[test])}


def replicates(one: data.Dataset, rng: np.random.Generator) -> Iterator[dict[str, object]]:
    """Five noisy measurements of each specimen, which share its right or wrong label."""
    one = data.sample(one, 200, rng)
    groups = np.repeat(np.arange(len(one.y)), 5)
    X = one.X[groups] + 0.1 * one.X.std(axis=0) * rng.normal(size=(len(groups), one.X.shape[1]))
    y = data.flip_uniform(one.y, 0.1, rng)
    yield from detection("replicates", one.name, X, y[groups], one.y[groups], groups)


def injected(sets: list[data.Dataset], seed: int) -> list[Target]:
    rows: list[dict[str, object]] = []
    for index, whole in enumerate(sets):
        rng = np.random.default_rng([seed, index])
        one = data.sample(whole, 1000, rng)
        name, X, y = one
        rows += detection("clean", name, X, y, y)
        rows += detection("10% uniform", name, X, data.flip_uniform(y, 0.1, rng), y)
        rows += detection("30% one-way", name, X, data.flip_pairs(y, 0.3, rng), y)
        rows += accuracy(one, rng)
        if y.max() < 7:
            rows += replicates(one, rng)
    return [
        at_most(rows, "clean: share flagged", 0.005, "trees"),
        against_peers(rows, "10% uniform: F1", gap_left=0.55),
        against_peers(rows, "10% uniform: average precision", gap_left=0.65),
        at_most(rows, "10% uniform: error in expected count / n", 0.015, "trees"),
        against_peers(rows, "30% one-way: F1", gap_left=0.65),
        against_peers(rows, "replicates: F1", gap_left=0.65),
        against_peers(rows, "30% noise: accuracy", gap_left=0.85),
        *promises(sets, seed),
    ]


def human_errors() -> list[Target]:
    rows: list[dict[str, object]] = []
    for name in ("crowd_music_genre", "crowd_labelme"):
        one, table = data.shared(name), data.shared_table(name)
        truth = np.searchsorted(np.unique(table["label"]), table["true_label"])
        rows += detection("human errors", name, one.X, one.y, truth)
    return [
        against_peers(rows, "human errors: average precision", margin=0.08),
        against_peers(rows, "human errors: F1", margin=0.04),
    ]


def run() -> list[Target]:
    return injected([*map(data.keel, KEEL), *map(data.shared, SHARED)], seed=0) + human_errors()
