"""The two papers' own experiments, on the estimators that implement them as published."""

import json
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.metrics import adjusted_rand_score, log_loss

from dubio import BrandClassifier, OutlierNetClassifier, RobustCovariance

from . import data
from .verdict import Target

TOY_MEANS = np.array([[0, 2], [-1.5, -1], [1.5, -1]])


def partition(found: Any) -> np.ndarray:
    """A discovery's labels as codes, each stray in a group of its own."""
    codes = np.unique(found.labels, return_inverse=True)[1]
    return np.where(found.labels == "stray", -1 - np.arange(len(codes)), codes)


def toy_trial(rate: float, rng: np.random.Generator) -> tuple[float, float, float]:
    """Test cross-entropy above the Bayes rule's, with and without the flip model; the rate found."""
    y = rng.integers(3, size=3300)
    X = TOY_MEANS[y] + rng.normal(size=(3300, 2))
    bayes = log_loss(y[300:], softmax(-((X[300:, None] - TOY_MEANS) ** 2).sum(axis=2) / 2, axis=1))
    labels = data.flip_uniform(y[:300], rate, rng)
    robust = OutlierNetClassifier(n_hidden=3, random_state=0).fit(X[:300], labels)
    plain = OutlierNetClassifier(n_hidden=3, noise_rate=0.0, random_state=0).fit(X[:300], labels)
    excess = [log_loss(y[300:], model.predict_proba(X[300:])) - bayes for model in (robust, plain)]
    return excess[0], excess[1], robust.noise_rate_


def toy(seed: int) -> list[Target]:
    clean, noisy = (
        np.mean([toy_trial(rate, np.random.default_rng([seed, i])) for i in range(40)], axis=0)
        for rate in (0.0, 0.2)
    )
    return [
        Target("toy, no flips: excess cross-entropy", clean[0], "<=", 0.045, clean[1]),
        Target("toy, no flips: estimated rate", clean[2], "<=", 0.015),
        Target("toy, 20% flips: excess cross-entropy", noisy[0], "<=", 0.65 * noisy[1], noisy[1]),
        Target("toy, 20% flips: estimated rate, low side", noisy[2], ">=", 0.10),
        Target("toy, 20% flips: estimated rate, high side", noisy[2], "<=", 0.22),
    ]


def wheat_correct(model: Any, units: np.ndarray | float = 1.0) -> float:
    """Rows right out of 140, averaged over the five splits. Variety 3 must form one new class."""
    counts = []
    for index in range(1, 6):
        X, y, batch, truth = data.split(f"wheat{index}")
        found = model.fit(X * units, y).discover(batch * units)
        counts.append(np.sum(found.labels == np.where(truth == 3, "new-1", truth.astype(str))))
    return float(np.mean(counts))


def simulation_ari(model: Any) -> float:
    splits = [data.split(f"sim{index}") for index in (1, 2, 3)]
    scores = [adjusted_rand_score(s.truth, partition(model.fit(s.X, s.y).discover(s.batch))) for s in splits]
    return float(np.mean(scores))


def brand() -> list[Target]:
    def table_1(strength: float, dof: float) -> Any:
        return BrandClassifier(
            support_fraction=0.95, mean_precision=strength, degrees_of_freedom=dof, random_state=0
        )

    default = BrandClassifier(random_state=0)
    usual, rescaled = wheat_correct(default), wheat_correct(default, 10.0 ** np.arange(-4, 3))
    robust = BrandClassifier(support_fraction=0.75, random_state=0)
    return [
        Target("wheat H2: correct of 140", wheat_correct(table_1(10, 500)), ">=", 127, 129),
        Target("wheat H3: correct of 140", wheat_correct(table_1(250, 1000)), ">=", 126, 128),
        Target("wheat, defaults: correct of 140", usual, ">=", 129, 129),
        Target("wheat, other units: change in rows correct", abs(usual - rescaled), "<=", 1),
        Target("simulation: adjusted Rand index", simulation_ari(robust), ">=", 0.94, 0.928),
    ]


def mcd() -> Target:
    seeds = data.table("wheat_seeds").drop(columns="label").to_numpy()
    excess = []
    for reference in json.loads((data.FOLDER / "splits" / "mcd_reference.json").read_text())["fits"]:
        X = seeds[70 * (reference["variety"] - 1) :][:70]
        fit = RobustCovariance(support_fraction=(reference["h"] + 0.5) / 70, random_state=0).fit(X)
        log_det = np.linalg.slogdet(np.cov(X[fit.raw_support_].T))[1]
        excess.append(abs(log_det - reference["raw_logdet_ddof1"]))
    return Target("MCD: log-determinant off robustbase's", max(excess), "<=", 0.001)


def run() -> list[Target]:
    return [*toy(seed=0), *brand(), mcd()]
