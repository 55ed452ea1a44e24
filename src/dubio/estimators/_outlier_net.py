"""The outlier network of Sigurdsson, Larsen, Hansen, Philipsen and Wulf, as an estimator."""

import warnings
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .._errors import InputError
from .._runtime import RandomState, blas_threads, generator, progress
from .._wording import count, quote
from ..papers.network._held_out import held_out_logits
from ..papers.network._network import Hyper, forward, learn_inputs, log_proba, outlier_proba, with_ones
from ..papers.network._training import random_network, train
from ._settings import check_count, check_setting

MAX_WEIGHTS = 4000  # a 128 MB Hessian that takes about a second to factor, hundreds of times a fit


@dataclass(kw_only=True, eq=False, repr=False)
class OutlierNetClassifier(ClassifierMixin, BaseEstimator):
    """A small Bayesian neural network that expects some of its labels to be wrong.

    The weight decay and the share of wrong labels are chosen by the evidence, so nothing is
    cross-validated. This is the method as published. A flexible network can learn a wrong label
    and then vouch for it, so to audit real data prefer `LabelAuditor`.

    Parameters
    ----------
    n_hidden : int
        Tanh units in the hidden layer. More allow a more intricate boundary, and take longer.
    noise_rate : float or None
        The share of wrong labels, ε, or None to estimate it. 0 gives MacKay's plain network.
    n_components : int or None
        Data with more columns than this is reduced to so many principal components of its
        standardised columns. None keeps every column.
    max_iter : int
        The most cycles of fitting the weights and updating the weight decay and noise rate.
    random_state : int, RandomState or None
        Seeds the first weights.
    n_jobs : int or None
        Threads that build the Hessian of a long table. None uses every core.
    verbose : bool
        Show progress on stderr.

    Attributes
    ----------
    classes_ : (c,) array
    noise_rate_, weight_decay_ : float
        The paper's ε and α.
    log_evidence_ : float
        Laplace's approximation (eq. 17). Higher is better, among fits to the same data.
    mislabel_proba_ : (n,) array
        The probability that each training label is wrong (eq. 21).
    n_iter_ : int
    converged_ : bool
    """

    n_hidden: int = 10
    noise_rate: float | None = None
    n_components: int | None = 25
    max_iter: int = 200
    random_state: RandomState = None
    n_jobs: int | None = None
    verbose: bool = False

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from (n, p) finite numbers in any units and their (n,) labels."""
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self._check_settings()
        with blas_threads(1), progress("Training the network", None, self.verbose) as advance:
            self._inputs = learn_inputs(rows, self.n_components)
            inputs = with_ones(self._inputs.apply(rows))
            shape = inputs.shape[1] - 1, self.n_hidden, len(self.classes_)
            _check_size(*shape)
            start = random_network(generator(self.random_state), *shape)
            fit = train(start, inputs, codes, self.noise_rate, self.max_iter, self.n_jobs, advance)

        self._net = fit.net
        self.weight_decay_ = fit.hyper.alpha
        self.noise_rate_ = fit.hyper.beta * (len(self.classes_) - 1)
        self.log_evidence_ = fit.log_evidence
        log_true = log_proba(forward(fit.net, inputs).logits)
        self.mislabel_proba_ = outlier_proba(log_true, codes, fit.hyper.beta)
        self.n_iter_, self.converged_ = fit.n_cycles, fit.converged
        if not fit.converged:
            warnings.warn(
                f"The network was still changing after {count(fit.n_cycles, 'cycle')}. "
                "Raise max_iter, or lower n_hidden.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """(n, c) probabilities of the true class, free of label noise (eq. 5)."""
        inputs = self._checked_inputs(X)
        return np.exp(log_proba(forward(self._net, inputs).logits))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable true class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _held_out_proba(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> np.ndarray:
        """`predict_proba` of the training rows, each as if its own or its group's labels were unseen.

        ``X`` and ``y`` must be what `fit` was given.
        """
        inputs, codes = self._checked_inputs(X), np.searchsorted(self.classes_, np.asarray(y))
        members = np.arange(len(codes)) if groups is None else np.unique(groups, return_inverse=True)[1]
        hyper = Hyper(self.weight_decay_, self.noise_rate_ / (len(self.classes_) - 1))
        with blas_threads(1):
            return np.exp(log_proba(held_out_logits(self._net, inputs, codes, hyper, members, self.n_jobs)))

    def _checked_inputs(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "noise_rate_")
        return with_ones(self._inputs.apply(validate_data(self, X, dtype=np.float64, reset=False)))

    def _check_settings(self) -> None:
        check_count("n_hidden", self.n_hidden)
        check_count("max_iter", self.max_iter)
        if self.n_components is not None:
            check_count("n_components", self.n_components)
        n_classes, rate = len(self.classes_), self.noise_rate
        if n_classes < 2:
            raise InputError(
                f"The labels hold only one class, {quote(self.classes_[0])}. Add rows of another class."
            )
        chance = 1 - 1 / n_classes
        remedy = f"None to estimate it, or a number from 0 to below {chance:.3g}, where labels say nothing"
        is_rate = rate is None or (isinstance(rate, Real) and 0 <= rate < chance)
        check_setting("noise_rate", rate, is_rate, remedy)


def _check_size(n_inputs: int, n_hidden: int, n_classes: int) -> None:
    n_weights = n_hidden * (n_inputs + 1) + (n_classes - 1) * (n_hidden + 1)
    if n_weights > MAX_WEIGHTS:
        raise InputError(
            f"A network with {count(n_inputs, 'input')}, {count(n_hidden, 'hidden unit')} and "
            f"{n_classes:,} classes has {n_weights:,} weights, and its Hessian allows {MAX_WEIGHTS:,}. "
            "Lower n_hidden or n_components, or use the default audit (LabelAuditor, --method auto)."
        )
