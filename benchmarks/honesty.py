"""Does the audit's verdict hold where errors are not random slips, or where there are none?"""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np
from sklearn.metrics import average_precision_score, f1_score

from . import data, peers
from .data import Case, Dataset
from .verdict import Target, against_peers, at_least, at_most

DISTINCT = ["wine", "wdbc", "optdigits", "penbased"]
BORDERLINE = ["wdbc", "vehicle", "segment", "satimage", "optdigits", "banana"]
OVERLAPPING = ["pima", "bupa", "heart", "australian", "contraceptive", "magic", "vehicle", "satimage"]
REPLICATED = ["raman_saliva_covid", "raman_mouse_colon", "raman_skin_sites"]
Rows = list[dict[str, object]]


def samples(sets: list[Dataset], seed: int, n: int = 1000) -> Iterator[tuple[Dataset, np.random.Generator]]:
    for index, whole in enumerate(sets):
        rng = np.random.default_rng([seed, index])
        yield data.sample(whole, n, rng), rng


def by_people() -> list[Case]:
    names = ["crowd_music_genre", "crowd_labelme", "noisy_agnews", "sentiment_polarity"]
    return [
        *map(data.labelled_by_people, names),
        data.labelled_by_people("sentiment_polarity", "single_label"),
    ]


def borderline(sets: list[Dataset], seed: int) -> list[Case]:
    return [
        Case(name, X, data.flip_borderline(X, y, 0.12, rng), y) for (name, X, y), rng in samples(sets, seed)
    ]


def one_way(sets: list[Dataset], seed: int) -> list[Case]:
    return [Case(name, X, data.flip_pairs(y, 0.3, rng), y) for (name, X, y), rng in samples(sets, seed)]


def unaltered(sets: list[Dataset], seed: int) -> list[Case]:
    return [Case(name, X, y, y) for (name, X, y), _ in samples(sets, seed)]


def audit(case: Case, seed: int = 0):
    from dubio import LabelAuditor

    return LabelAuditor(random_state=seed).fit(case.X, case.y, groups=case.groups)


def cleanlab(case: Case) -> Iterator[tuple[str, peers.Audit]]:
    for model in ("ridged", "trees") if case.X.shape[1] > 100 else peers.CLEANLAB_MODELS[:2]:
        yield (
            "trees" if model == "trees" else "linear",
            peers.cached(peers.cleanlab_audit)(model, *case[1:3], case.groups),
        )


def hard_errors(cases: list[Case]) -> list[Target]:
    rows: Rows = []
    for case in cases:
        fit, wrong = audit(case), case.y != case.truth
        low, high = fit.noise_rate_interval_
        rows.append(
            {
                "data": case.name,
                "method": "dubio",
                "hard errors: called clean": float(fit.verdict_ == "clean"),
                "hard errors: interval covers the rate": float(low <= wrong.mean() <= high),
                "hard errors: average precision": average_precision_score(wrong, fit.mislabel_proba_),
            }
        )
        for model, found in cleanlab(case):
            score = average_precision_score(wrong, found.score)
            rows.append({"data": case.name, "method": model, "hard errors: average precision": score})
    return [
        at_most(rows, "hard errors: called clean", 0),
        at_least(rows, "hard errors: interval covers the rate", 0.9),
        against_peers(rows, "hard errors: average precision", margin=0.085),
    ]


def no_errors(overlapping: list[Case], distinct: list[Case]) -> list[Target]:
    """Overlap is not an accusation, and caution is no excuse for never saying clean."""
    rows: Rows = []
    for case in overlapping:
        fit = audit(case)
        proba = peers.cached(peers.held_out_proba)("trees", case.X, case.y, case.groups)
        rows.append(
            {
                "data": case.name,
                "method": "dubio",
                "overlap: called errors_found": float(fit.verdict_ == "errors_found"),
                "overlap: share flagged": fit.flagged_.mean(),
                "overlap: bottom of the interval": fit.noise_rate_interval_[0],
                "overlap: top of the interval, past the error of trees": fit.noise_rate_interval_[1]
                - np.mean(proba.argmax(axis=1) != case.y),
            }
        )
    for case in distinct:
        rows.append(
            {
                "data": case.name,
                "method": "dubio",
                "distinct: called clean": float(audit(case).verdict_ == "clean"),
            }
        )
    return [
        at_most(rows, "overlap: called errors_found", 0),
        at_most(rows, "overlap: share flagged", 0.02),
        at_most(rows, "overlap: bottom of the interval", 0.002),
        at_most(rows, "overlap: top of the interval, past the error of trees", 0.08),
        at_least(rows, "distinct: called clean", 0.75),
    ]


def one_way_in_overlap(cases: list[Case]) -> list[Target]:
    rows: Rows = []
    for case in cases:
        fit, wrong = audit(case), case.y != case.truth
        for method, found in [("dubio", peers.Audit(fit.mislabel_proba_, fit.disputed_)), *cleanlab(case)]:
            rows.append(
                {
                    "data": case.name,
                    "method": method,
                    "one-way, overlap: average precision": average_precision_score(wrong, found.score),
                    "one-way, overlap: F1 of the disputed": f1_score(wrong, found.flagged),
                }
            )
    return [
        against_peers(rows, "one-way, overlap: average precision", margin=0.17),
        against_peers(rows, "one-way, overlap: F1 of the disputed", margin=0.02),
    ]


def plain_errors(seed: int) -> Target:
    """Distinct classes that each lose one specimen in fifteen to the next, with and without replicates."""
    rows: Rows = []
    shapes = [(10, 15, 10), (20, 15, 10), (20, 30, 1), (30, 30, 1)]
    for (n_classes, per_class, replicates), repeat in product(shapes, range(4)):
        rng = np.random.default_rng([seed, n_classes, repeat])
        groups = np.repeat(np.arange(n_classes * per_class), replicates)
        truth, wrong = groups // per_class, groups % 15 == 0
        X = 4 * rng.normal(size=(n_classes, 10))[truth] + rng.normal(size=(len(groups), 10))
        fit = audit(Case("", X, (truth + wrong) % n_classes, truth, groups if replicates > 1 else None))
        name = f"simulated, {n_classes} classes x {replicates} replicates"
        rows.append({"data": name, "method": "dubio", "plain errors: F1": f1_score(wrong, fit.flagged_)})
    return at_least(rows, "plain errors: F1", 0.95)


def steadiness(sets: list[Dataset], seed: int) -> Target:
    """The same 200 rows under other seeds, and in another order of rows and columns."""
    rows: Rows = []
    for (name, X, truth), rng in samples(sets, seed, 200):
        y, runs = data.flip_uniform(truth, 0.1, rng), []
        for run in range(4):
            order, columns = rng.permutation(len(y)), rng.permutation(X.shape[1])
            fit = audit(Case(name, X[order][:, columns], y[order], truth[order]), run)
            runs.append(fit.mislabel_proba_[np.argsort(order)])
        swing = np.mean([np.abs(one - other).max() for one, other in combinations(runs, 2)])
        rows.append({"data": name, "method": "dubio", "largest swing of a probability": swing})
    return at_most(rows, "largest swing of a probability", 0.15)


def strangers(sets: list[Dataset], seed: int) -> list[Target]:
    """Three rows in a hundred are of a class that has no name, and carry the others' labels."""
    rows: Rows = []
    for (name, X, y), rng in samples(sets, seed):
        usual = {"data": name, "method": "dubio"}
        rows.append(
            usual | {"no strangers: share called outliers": audit(Case(name, X, y, y)).outliers_.mean()}
        )
        for hidden in rng.permutation(y.max() + 1)[:3]:
            named = np.flatnonzero(y != hidden)
            foreign = np.flatnonzero(y == hidden)[: len(named) // 32]
            labels = np.r_[y[named], rng.choice(y[named], len(foreign))]
            fit = audit(Case(name, X[np.r_[named, foreign]], labels, labels))
            rows.append(
                usual
                | {
                    "strangers: F1 of the outliers": f1_score(
                        np.arange(len(labels)) >= len(named), fit.outliers_
                    )
                }
            )
    return [
        at_most(rows, "no strangers: share called outliers", 0.01),
        at_least(rows, "strangers: F1 of the outliers", 0.6),
    ]


def one_typo(sets: list[Dataset]) -> Target:
    """The first row gets a label that no other has."""
    rows: Rows = []
    for (name, X, truth), rng in samples(sets, 0):
        y = data.flip_uniform(truth, 0.08, rng)
        before = audit(Case(name, X, y, truth)).noise_rate_interval_
        y[0] = y.max() + 1
        moved = np.abs(np.subtract(audit(Case(name, X, y, truth)).noise_rate_interval_, before)).max()
        rows.append({"data": name, "method": "dubio", "one typo moves the interval by": moved})
    return at_most(rows, "one typo moves the interval by", 0.01)


def run() -> list[Target]:
    distinct = [*map(data.keel, DISTINCT), data.shared("meat_nir")]
    overlapping = [*map(data.keel, OVERLAPPING)]
    return [
        *hard_errors(by_people() + borderline([*map(data.keel, BORDERLINE)], 0)),
        *no_errors([*unaltered(overlapping, 0), *map(data.replicated, REPLICATED)], unaltered(distinct, 0)),
        *one_way_in_overlap(one_way(overlapping, 0)),
        plain_errors(0),
        one_typo(data.wide()[1::2]),
        steadiness(
            [
                *map(data.keel, ["wine", "wdbc", "vehicle", "segment", "ionosphere"]),
                data.shared("wheat_seeds"),
            ],
            0,
        ),
        *strangers(
            [*map(data.keel, ["wine", "segment", "optdigits", "penbased"]), data.shared("meat_nir")], 0
        ),
    ]
