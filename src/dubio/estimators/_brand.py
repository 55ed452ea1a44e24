"""BRAND: Bayesian robust adaptive novelty detection (Denti, Cappozzo and Greselin)."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .._runtime import RandomState, blas_threads, generator, progress
from ..discovery._rows import KNOWN, STRAY, decisions
from ..features._alignment import aligned
from ..features._labels import group_codes
from ..papers.brand._clusters import Cluster, Loss, best_partition, supported_clusters
from ..papers.brand._model import BrandPrior, Posterior, fit_class, prior_beliefs
from ..papers.brand._niw import log_predictive
from ..papers.brand._variational import approximate
from ..papers.brand._whitening import fit_whitening
from ..stats._projection import robust_scale
from ._discovery import BatchResult, Discovery
from ._new_classes import N_TYPICAL, NewClass, telling_features, unused_name
from ._robust_covariance import check_support_fraction
from ._settings import check_count, check_setting, is_between

MOST_STICKS = 1000  # each costs a (p, p) matrix or two for every chain
TIE_BREAK = 1e-3  # weight of the prior's opinion, for a row that was never drawn into a known class
REPLICATES_NOTE = (
    "BRAND treats replicates as independent rows, so it may call them novel too readily. "
    "The groups were used only to weigh the evidence for each new class."
)


@dataclass(kw_only=True, eq=False, repr=False)
class BrandClassifier(ClassifierMixin, BaseEstimator):
    """One Gaussian for each known class, and a Dirichlet process for whatever else a batch holds.

    ``fit`` turns a robust estimate of each class into a prior. ``discover`` infers the mixture
    from a batch. Where a class is far from Gaussian, some of its rows will be called novel:
    `OpenSetClassifier` is built for that case. Nothing depends on the columns' units, and data
    too wide for a full covariance is reduced to its principal components, with a note.

    Parameters
    ----------
    support_fraction : float in [0.5, 1] or None
        Share of each class that the MCD trusts. Lower it if more of the labels may be wrong. The
        default is 0.75, rising to the paper's 0.95 for a class with few rows per column.
    mean_precision, degrees_of_freedom : float or None
        λ_tr and ν_tr. Raising them holds a known class's mean and covariance closer to the
        training set's. By default they are m and m + p + 1, where the MCD kept m rows of the class.
    novelty_weight : float, default 0.1
        α₀, the novelty's Dirichlet parameter. A known class's is its share of the training rows.
    concentration : float, default 1
        γ. Raising it favours more novel clusters.
    concentration_prior : (shape, rate) or None
        A Gamma prior, under which γ is sampled, starting from ``concentration``. Gibbs only.
    novelty_mean_precision : float, default 0.001
        Lowering it expects new classes to lie farther from the known ones.
    novelty_degrees_of_freedom : float or None
        Raising it holds a new class's covariance closer to its expectation. The default is 2p + 2.
    novelty_spread : float, default 1
        That expectation, as a multiple of the known classes' average covariance.
    max_novel_components : int, default 30
        Where the sampler truncates the stick-breaking. It warns if that is too soon.
    inference : "gibbs" or "variational"
        The second is a fast approximation, whose probabilities are too close to 0 and 1.
    n_chains : int, default 4
    n_warmup, n_draws : int, default 1000
        Sweeps that each chain discards, and then keeps.
    partition_loss : "binder" or "vi"
        What the novel rows' partition minimises. The variation of information ("vi") gives fewer
        clusters than Binder's loss, and joins two that overlap.
    n_jobs : int or None
        Threads for the chains. None means one per core. The answer does not depend on it.
    random_state : int, RandomState or None
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    classes_ : (g,)
    """

    support_fraction: float | None = None
    mean_precision: float | None = None
    degrees_of_freedom: float | None = None
    novelty_weight: float = 0.1
    concentration: float = 1.0
    concentration_prior: tuple[float, float] | None = None
    novelty_mean_precision: float = 0.001
    novelty_degrees_of_freedom: float | None = None
    novelty_spread: float = 1.0
    max_novel_components: int = 30
    inference: Literal["gibbs", "variational"] = "gibbs"
    n_chains: int = 4
    n_warmup: int = 1000
    n_draws: int = 1000
    partition_loss: Loss = "binder"
    n_jobs: int | None = None
    random_state: RandomState = None
    verbose: bool = False

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the priors from rows ``X`` (n, p) and their classes ``y`` (n,)."""
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        self._whitening = fit_whitening(rows, codes)
        self._check_settings()
        rng, fits = generator(self.random_state), []
        self._profiles = []  # each class's centre and spread, in the user's own columns
        with blas_threads(1), progress("Learning the classes", len(sizes), self.verbose) as advance:
            for code in range(len(sizes)):
                members = rows[codes == code]
                fits.append(fit_class(self._whitening.apply(members), self.support_fraction, rng))
                centre, scale = robust_scale(members)
                varies = np.ptp(members, axis=0) > 0
                self._profiles.append((centre, np.where(varies, scale, self._whitening.scale)))
                advance(1)
        self._prior = BrandPrior(
            beliefs=prior_beliefs(
                fits,
                self.mean_precision,
                self.degrees_of_freedom,
                self.novelty_mean_precision,
                self.novelty_degrees_of_freedom,
                self.novelty_spread,
            ),
            dirichlet=np.append(sizes / len(rows), self.novelty_weight),
            concentration=self.concentration,
            concentration_prior=self.concentration_prior,
            n_sticks=self.max_novel_components,
        )
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """(n, g) probability of each known class, given that the row is of one. Rows are judged alone."""
        rows = self._rows(X)
        return self._known_proba(self._whitening.apply(rows))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(n,) the most probable known class. Only `discover` calls a row novel."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def discover(self, batch: ArrayLike, *, groups: ArrayLike | None = None) -> Discovery:
        """Classify a batch as a whole into known classes, new classes and strays.

        ``groups`` (n,) marks replicates. The mixture treats rows as independent, but a cluster's
        evidence counts each group once, and one group alone is never a new class.

        Doubts about the sampler are raised as ``ConvergenceWarning`` and kept in the result's notes.
        The verdict is then never "nothing_new".
        """
        rows, groups = self._rows(batch), aligned(groups, "groups", batch)
        names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(rows.shape[1])])
        result, doubts = self._examine(rows, group_codes(groups, len(rows)), names)
        for doubt in doubts:
            warnings.warn(doubt, ConvergenceWarning, stacklevel=2)
        return replace(result, notes=(*doubts, *result.notes)).discovery(groups)

    def _examine(
        self, rows: np.ndarray, groups: np.ndarray | None, names: Sequence[str]
    ) -> tuple[BatchResult, tuple[str, ...]]:
        """The result, and the doubts about the sampler."""
        self._check_settings()
        Z = self._whitening.apply(rows)
        posterior = self._infer(Z)
        is_novel = posterior.shares[:, -1] > 0.5
        known = posterior.shares[:, :-1] + TIE_BREAK * self._known_proba(Z)
        known /= known.sum(axis=1, keepdims=True)
        partition = best_partition(posterior.partitions[:, is_novel], self.partition_loss)
        clusters = supported_clusters(Z, self._prior, np.flatnonzero(is_novel), partition, groups)
        kind = np.where(is_novel, STRAY, KNOWN)
        for number, cluster in enumerate(clusters):
            kind[cluster.rows] = number
        notes = self._whitening.notes()
        result = BatchResult(
            self.classes_,
            decisions(kind, posterior.shares[:, -1], known, np.full(len(Z), np.nan)),
            tuple(self._describe(rank, one, rows, known, names) for rank, one in enumerate(clusters, 1)),
            notes if groups is None else (*notes, REPLICATES_NOTE),
            converged=not posterior.doubts,
            draws=posterior.draws,
        )
        return result, posterior.doubts

    def _describe(
        self, rank: int, cluster: Cluster, rows: np.ndarray, known: np.ndarray, names: Sequence[str]
    ) -> NewClass:
        nearest = known[cluster.rows].sum(axis=0).argmax()
        centre, scale = self._profiles[nearest]
        gaps = (np.median(rows[cluster.rows], axis=0) - centre) / scale
        return NewClass(
            name=unused_name(f"new-{rank}", self.classes_),
            size=len(cluster.rows),
            evidence=cluster.evidence,
            nearest_known=self.classes_.tolist()[nearest],
            features=telling_features(names, gaps),
            typical_rows=tuple(cluster.rows[:N_TYPICAL].tolist()),
        )

    def _rows(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "_prior")
        return validate_data(self, X, dtype=np.float64, reset=False)

    def _known_proba(self, Z: np.ndarray) -> np.ndarray:
        log_joint = log_predictive(self._prior.beliefs, Z) + np.log(self._prior.dirichlet)
        return softmax(log_joint[:, :-1], axis=1)

    def _infer(self, Z: np.ndarray) -> Posterior:
        rng = generator(self.random_state)
        if self.inference == "variational":
            with progress("Searching the batch", None, self.verbose):
                return approximate(Z, self._prior, rng)
        from ..papers.brand._gibbs import Schedule, sample  # imports numba

        schedule = Schedule(self.n_chains, self.n_warmup, self.n_draws)
        with progress("Sampling", self.n_chains * (self.n_warmup + self.n_draws), self.verbose) as advance:
            return sample(Z, self._prior, schedule, rng, self.n_jobs, advance)

    def _check_settings(self) -> None:
        def check(name: str, is_valid: bool, remedy: str) -> None:
            check_setting(name, getattr(self, name), is_valid, remedy)

        if self.support_fraction is not None:
            check_support_fraction(self.support_fraction)
        for name in ("novelty_weight", "concentration", "novelty_mean_precision", "novelty_spread"):
            check(name, is_between(getattr(self, name), 0), "a positive number")
        if self.mean_precision is not None:
            check("mean_precision", is_between(self.mean_precision, 0), "a positive number, or None")
        p = self._whitening.axes.shape[1]
        for name in ("degrees_of_freedom", "novelty_degrees_of_freedom"):
            remedy = f"None, or over {p + 1} so that a covariance in {p} dimensions has an expected value"
            check(name, getattr(self, name) is None or is_between(getattr(self, name), p + 1), remedy)
        for name, least in (("n_chains", 1), ("n_warmup", 0), ("n_draws", 1), ("max_novel_components", 1)):
            check_count(name, getattr(self, name), least)
        check("max_novel_components", self.max_novel_components <= MOST_STICKS, f"at most {MOST_STICKS}")
        check("inference", self.inference in ("gibbs", "variational"), '"gibbs" or "variational"')
        check("partition_loss", self.partition_loss in ("vi", "binder"), '"vi" or "binder"')
        if (pair := self.concentration_prior) is not None:
            is_pair = np.shape(pair) == (2,) and all(is_between(value, 0) for value in pair)
            check("concentration_prior", is_pair, "a positive shape and rate, such as (2, 1)")
            check("concentration_prior", self.inference == "gibbs", 'None, or use inference="gibbs"')
