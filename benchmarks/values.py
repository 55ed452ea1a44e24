"""Wrong numbers and wrong tags, beside cleanlab: what each finds, and its CPU time on one thread."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import RidgeCV
from sklearn.metrics import average_precision_score, f1_score, root_mean_squared_error
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import dubio

from . import data, peers
from .data import Dataset
from .verdict import Target, against_peers, at_least, at_most, table

Rows = list[dict[str, object]]


def measured() -> list[Dataset]:
    names = "tecator", "soil_nir", "gasoline", "wheat_kernels_protein"
    meat, soil, gasoline, wheat = (np.load(data.SHARED / "values" / f"{name}.npz") for name in names)
    concrete = pl.read_parquet(data.SHARED / "values" / "concrete.parquet").to_numpy()
    known = ~np.isnan(soil["Y"][:, 0])
    return [
        Dataset("tecator", meat["X"], meat["Y"][:, 1]),
        Dataset("soil", soil["X"][known], soil["Y"][known, 0]),
        Dataset("gasoline", gasoline["X"], gasoline["y"]),
        Dataset("wheat kernels", wheat["X"], wheat["y"]),
        Dataset("concrete", concrete[:, :-1], concrete[:, -1]),
    ]


def ours(kind: Any, X: np.ndarray, y: np.ndarray) -> peers.Audit:
    found = kind(random_state=0, n_jobs=1).fit(X, y)
    return peers.Audit(found.mislabel_proba_, found.flagged_)


def cleanlab_values(model: str, X: np.ndarray, y: np.ndarray) -> peers.Audit:
    """With two bootstrap rounds, where its default of five is slower."""
    from cleanlab.regression.learn import CleanLearning

    ridge = make_pipeline(StandardScaler(), RidgeCV(10.0 ** np.arange(-5, 3)))
    trees = ExtraTreesRegressor(30, min_samples_leaf=2, max_features=min(X.shape[1], 30), random_state=0)
    found = CleanLearning(trees if model == "trees" else ridge, seed=0, n_boot=2).find_label_issues(X, y)
    return peers.Audit(-found["label_quality"].to_numpy(), found["is_label_issue"].to_numpy())


def cleanlab_tags(model: str, X: np.ndarray, y: np.ndarray) -> peers.Audit:
    from cleanlab.multilabel_classification.filter import find_label_issues
    from cleanlab.multilabel_classification.rank import get_label_quality_scores

    model = "trees" if model == "trees" else "ridged"
    proba = np.column_stack([peers.held_out_proba(model, X, tag)[:, 1] for tag in y.T])
    lists = [np.flatnonzero(row).tolist() for row in y]
    return peers.Audit(-get_label_quality_scores(lists, proba), find_label_issues(lists, proba, n_jobs=1))


def timed(audit: Callable[[], peers.Audit]) -> tuple[peers.Audit, float]:
    """The median of as many runs as fill two seconds, since one short run is noisy."""
    seconds: list[float] = []
    while sum(seconds) < 2:
        start = time.process_time()
        found = audit()
        seconds.append(time.process_time() - start)
    return found, float(np.median(seconds))


def compared(one: Dataset, y: np.ndarray, kind: Any, cleanlab: Callable[..., peers.Audit]) -> Rows:
    rows: Rows = []
    wrong = (y != one.y).reshape(len(y), -1).any(axis=1)
    methods = {"dubio": partial(ours, kind)} | {
        model: partial(cleanlab, model) for model in ("linear", "trees")
    }
    for method, audit in methods.items():
        found, seconds = timed(partial(audit, one.X, y))
        figures = {"seconds": seconds, "F1": f1_score(wrong, found.flagged)}
        figures["average precision"] = average_precision_score(wrong, found.score)
        rows.append({"data": one.name, "method": method} | figures)
    rows[0]["unaltered rows flagged"] = ours(kind, one.X, one.y).flagged.mean()
    return rows


def judged(kind: str, rows: Rows, most_flagged: float, **lead: float) -> list[Target]:
    """Time is summed over the data sets, and set against each of cleanlab's models."""
    seconds = table(rows, "seconds")
    targets = [
        *(against_peers(rows, figure, **lead) for figure in ("average precision", "F1")),
        at_most(rows, "unaltered rows flagged", most_flagged),
        Target("time / cleanlab with trees", seconds["dubio"] / seconds["trees"], "<=", 0.5),
        Target("time / cleanlab with a linear model", seconds["dubio"] / seconds["linear"], "<=", 0.5),
    ]
    return [target._replace(name=f"{kind}: {target.name}") for target in targets]


def as_regressor(one: Dataset, y: np.ndarray) -> dict[str, float]:
    """On a third of the rows, against a PLS that was trained on the right values."""
    (_, X, truth), test = one, np.arange(len(y)) % 3 == 0
    auditor = dubio.ValueAuditor(random_state=0).fit(X[~test], y[~test])
    pls = GridSearchCV(PLSRegression(scale=False), {"n_components": range(1, min(16, X.shape[1] + 1))})
    predictions = auditor.predict(X[test]), pls.fit(X[~test], truth[~test]).predict(X[test])
    errors = [root_mean_squared_error(truth[test], predicted) for predicted in predictions]
    low, high = auditor.predict_interval(X[test]).T
    covered = (low <= truth[test]) & (truth[test] <= high)
    return {"error / PLS": errors[0] / errors[1], "90% interval covers": covered.mean()}


def values(rng: np.random.Generator) -> list[Target]:
    """A tenth of the rows get another's value, from at least half a standard deviation away."""
    rows: Rows = []
    for whole in measured():
        _, X, truth = data.sample(whole, 600, rng)
        one = Dataset(whole.name, X.astype(float), truth := truth.astype(float))
        others = [rng.choice(truth[np.abs(truth - value) > truth.std() / 2]) for value in truth]
        y = np.where(rng.random(len(truth)) < 0.1, others, truth)
        found = compared(one, y, dubio.ValueAuditor, cleanlab_values)
        rows += [found[0] | as_regressor(one, y), *found[1:]]
    return [
        *judged("values", rows, 0.01, gap_left=0.6),
        at_most(rows, "error / PLS", 1.05),
        at_least(rows, "90% interval covers", 0.87),
    ]


def tags(rng: np.random.Generator) -> list[Target]:
    """A tenth of the rows lose a tag, gain one, or both."""
    rows: Rows = []
    for name in ("emotions", "yeast"):
        stored = np.load(data.SHARED / "tags" / f"{name}.npz")
        one = data.sample(Dataset(name, stored["X"].astype(float), stored["Y"].astype(int)), 1000, rng)
        y = one.y.copy()
        for row in np.flatnonzero(rng.random(len(y)) < 0.1):
            pair = [rng.choice(np.flatnonzero(y[row] == state)) for state in (1, 0)]
            y[row, (pair[:1], pair[1:], pair)[rng.integers(3)]] ^= 1
        rows += compared(one, y, dubio.TagAuditor, cleanlab_tags)
    return judged("tags", rows, 0.025, margin=0.1)


def by_raters() -> Target:
    """One rater's tags of each comment, from its text, against the raters' consensus."""
    comments = pl.read_parquet(data.SHARED / "tags" / "goemotions.parquet")
    given, agreed = (comments[name].str.split("|").list.sort() for name in ("labels", "true_labels"))
    wrong = (given != agreed).to_numpy()
    found = dubio.TagAuditor(text="text", random_state=0).fit(comments.select("text"), given)
    print(
        f"\nGoEmotions: {wrong.mean():.1%} differ from the consensus, and {wrong[found.flagged_].mean():.1%} "
        f"of the {found.flagged_.sum()} flagged. {found.verdict_}, {np.round(found.noise_rate_interval_, 3)}"
    )
    precision = average_precision_score(wrong, found.mislabel_proba_)
    sheet, stated = found.check_next(), found.noise_rate_
    checked = [tags if row in sheet else None for row, tags in enumerate(agreed.to_list())]
    found.fit(comments.select("text"), given, checked=checked)
    print(f"The stated rate is {stated:.1%}, and {found.noise_rate_:.1%} after {len(sheet)} re-checks.")
    return Target("GoEmotions: average precision", precision, ">=", wrong.mean())


def run() -> list[Target]:
    rng = np.random.default_rng(0)
    with threadpool_limits(1):
        warm = np.arange(40) % 2 * np.ones((2, 1), int)  # so that no import is timed
        for audit in (partial(ours, dubio.TagAuditor), partial(cleanlab_tags, "linear")):
            audit(rng.normal(size=(40, 3)), warm.T)
        return [*values(rng), *tags(rng), by_raters()]
