"""Wall time as a ratio to a peer run in turn with it. Both may use every core."""

import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from arviz_stats.base import array_stats
from joblib import parallel_config
from sklearn.covariance import MinCovDet
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, f1_score
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from . import data, peers
from . import votes as votes_suite
from .verdict import Target


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def ratio(ours: Callable[[], object], theirs: Callable[[], object]) -> float:
    """Median of three pairs, which leaves out the pair that pays for compiling."""
    return float(np.median([seconds(ours) / seconds(theirs) for _ in range(3)]))


def gibbs(name: str, split: data.Split, limit: float, in_r: float, least_ari: float) -> list[Target]:
    """One chain's sweep against one scikit-learn EM step, to which R's brand was compared too."""
    from dubio import BrandClassifier

    model = BrandClassifier(n_chains=1, n_warmup=1000, n_draws=3000, random_state=0).fit(split.X, split.y)
    em = GaussianMixture(len(set(split.y)) + 10, max_iter=100, tol=0, init_params="random", reg_covar=1e-3)
    found = model.discover(split.batch)
    draws = found.draws["novelty_share"].reshape(1, 3000)
    with threadpool_limits(1):
        cost = ratio(lambda: model.discover(split.batch), lambda: em.fit(split.batch)) * 100 / 4000
    return [
        Target(f"Gibbs sweep / EM step, {name}", cost, "<=", limit, in_r),
        Target(f"Gibbs effective draws of 3000, {name}", array_stats.ess(draws), ">=", 100),
        Target(f"Gibbs ARI, {name}", adjusted_rand_score(split.truth, found.labels), ">=", least_ari),
    ]


def mcd(n: int, p: int, limit: float) -> list[Target]:
    from dubio import RobustCovariance

    X = np.random.default_rng(0).normal(size=(n, p))
    X[: n // 10] += 5
    fits = [cls(support_fraction=0.75, random_state=0) for cls in (RobustCovariance, MinCovDet)]
    cost = ratio(lambda: fits[0].fit(X), lambda: fits[1].fit(X))
    ours, theirs = (np.linalg.slogdet(np.cov(X[fit.raw_support_].T))[1] for fit in fits)
    return [
        Target(f"MCD time / MinCovDet, {n} x {p}", cost, "<=", limit),
        Target(f"MCD log-determinant above MinCovDet's, {n} x {p}", ours - theirs, "<=", 0.01),
    ]


def network() -> list[Target]:
    """The skin-lesion study's size: evidence against cross-validating the weight decay."""
    from dubio import OutlierNetClassifier

    _, X, y = data.blobs(177, 25, 5, np.random.default_rng(0))
    search = GridSearchCV(MLPClassifier(20, max_iter=500, random_state=0), {"alpha": np.logspace(-3, 1, 5)})
    ours = OutlierNetClassifier(n_hidden=20, random_state=0)
    cost = ratio(lambda: ours.fit(X, y), lambda: search.fit(X, y))
    return [
        Target("network fit / MLP grid search", cost, "<=", 0.2),
        Target("network converged", float(ours.converged_), ">=", 1),
    ]


def audit(one: data.Dataset, model: str) -> list[Target]:
    from dubio import LabelAuditor

    y = data.flip_uniform(one.y, 0.1, np.random.default_rng(0))
    ours, theirs = LabelAuditor(random_state=0), []

    def cleanlab() -> None:
        with parallel_config(backend="threading", n_jobs=-1):
            theirs.append(peers.cleanlab_audit(model, one.X, y))

    cost = ratio(lambda: ours.fit(one.X, y), cleanlab)
    peer = f1_score(y != one.y, theirs[0].flagged)
    return [
        Target(f"audit time / cleanlab with {model}, {one.name}", cost, "<=", 0.4),
        Target(f"audit F1, {one.name}", f1_score(y != one.y, ours.flagged_), ">=", peer, peer),
    ]


def crowd(name: str) -> Target:
    """CROWDLAB's time includes the held-out probabilities that it needs."""
    from dubio import LabelAuditor

    X, _, votes = votes_suite.crowd(name, data.SHARED)
    y = votes.mode(axis=1)[0].to_numpy(int)
    ours = LabelAuditor(random_state=0)
    cost = ratio(lambda: ours.fit(X, y, votes=votes), lambda: peers.crowdlab(X, y, votes))
    return Target(f"votes time / CROWDLAB, {name}", cost, "<=", 1)


def command() -> Target:
    """The whole audit of a 200-row file, start-up and report included."""
    _, X, y = data.blobs(200, 10, 3, np.random.default_rng(0))
    with tempfile.TemporaryDirectory() as folder:
        table = np.column_stack([X, data.flip_uniform(y, 0.1, np.random.default_rng(0))])
        header = ",".join([*"abcdefghij", "label"])
        np.savetxt(Path(folder, "t.csv"), table, "%g", ",", header=header, comments="")

        def python(*arguments: str) -> Callable[[], object]:
            return lambda: subprocess.run(
                [sys.executable, *arguments], cwd=folder, check=True, capture_output=True
            )

        cost = ratio(python("-m", "dubio", "audit", "t.csv"), python("-c", "import sklearn.ensemble"))
    return Target("dubio audit on 200 rows / import sklearn.ensemble", cost, "<=", 3)


def discover() -> list[Target]:
    from dubio import OpenSetClassifier

    _, X, y = data.blobs(110_000, 20, 8, np.random.default_rng(0))
    train, batch = np.flatnonzero(y[:10_000] < 6), X[10_000:]
    model, found = OpenSetClassifier(random_state=0).fit(X[train], y[train]), []
    mixture = BayesianGaussianMixture(n_components=16, max_iter=50, random_state=0)
    cost = ratio(lambda: found.append(model.discover(batch)), lambda: mixture.fit(batch))
    peer = adjusted_rand_score(y[10_000:], mixture.predict(batch))
    return [
        Target("discover time / BayesianGaussianMixture, 100000 x 20", cost, "<=", 0.06),
        Target(
            "discover ARI, 100000 x 20",
            adjusted_rand_score(y[10_000:], found[0].labels),
            ">=",
            peer - 0.005,
            peer,
        ),
    ]


def p_values(one: data.Dataset, n_rows: int) -> Target:
    """Both are fitted beforehand, and test the same rows against every class."""
    from dubio import OpenSetClassifier

    name, X, y = one
    model, batch = OpenSetClassifier(random_state=0).fit(X, y), X[np.arange(n_rows) % len(X)]
    simcas = [peers.Simca(X[y == known]) for known in np.unique(y)]
    cost = ratio(lambda: model.p_values(batch), lambda: [simca.test(batch) for simca in simcas])
    return Target(f"p_values time / DD-SIMCA, {name}, {n_rows} x {X.shape[1]}", cost, "<=", 1)


def run() -> list[Target]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    rng = np.random.default_rng(0)
    return [
        *gibbs("wheat", data.split("wheat1"), 0.055, in_r=0.97, least_ari=0.72),
        *gibbs("simulation", data.split("sim1"), 0.07, in_r=1.4, least_ari=0.92),
        *gibbs("Landsat", data.landsat(), 0.19, in_r=14, least_ari=0.45),
        *mcd(1000, 10, 0.06),
        *mcd(10_000, 36, 0.04),
        *mcd(100_000, 10, 0.02),
        *network(),
        *audit(data.sample(data.keel("satimage"), 1000, rng), "trees"),
        *audit(data.keel("letter"), "trees"),
        *audit(data.blobs(50_000, 384, 50, rng), "logistic"),
        *map(crowd, ["crowd_labelme", "crowd_music_genre", "sentiment_polarity"]),
        command(),
        *discover(),
        p_values(data.shared("meat_nir"), 1),
        p_values(data.shared("meat_nir"), 5000),
        p_values(data.keel("satimage"), 50_000),
        p_values(data.blobs(5000, 384, 10, rng), 10_000),
    ]
