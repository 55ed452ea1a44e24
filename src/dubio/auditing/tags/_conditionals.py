"""The odds of the sets of tags near a row's own, given the members' scores.

Whether a tag applies, given the row's others, is a logistic regression on: its score; its linear prediction
from those others; whether there are any; and log(N(with it) / N(without it)), where N counts the other
specimens with that set. Which tag completes a set is a softmax of those log odds and the scores. It needs a
fit of its own, since where rows have one tag each, the other tags settle the first question by themselves.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from .._rate import GOLDEN
from .._target import Cases

UNSEEN = 0.3  # the count of a set that no other specimen has
KNEE = 0.03  # nearer than this to 0 or 1, a score is mostly noise
N_FOLDS, RIDGE = 5, 3.0  # of the linear predictions
SCORE_ALONE = np.array([0.0, 1, 0, 0, 0])  # the prior mean of the coefficients that all tags share
SHARED_PRECISION, OWN_PRECISION = 0.5, 15.0  # of those about it, and of each tag's own about them
N_STEPS = 6
MOST_CHOICES = 1500  # recorded tags that the softmax is fitted to
SUREST = 20.0  # log odds


class Context(NamedTuple):
    """How tags go together in the other specimens. A set's key is the sum of its tags' keys."""

    shares: np.ndarray  # (t,) of the specimens that have each tag
    couplings: np.ndarray  # (folds, t, t) predict each tag from the others, without that fold's rows
    tag_keys: np.ndarray  # (t,) random
    keys: np.ndarray  # of the recorded sets, rising
    counts: np.ndarray

    def terms(self, scores: np.ndarray, cases: Cases) -> np.ndarray:
        """(n, t, 5) of the logistic regression."""
        y, linear = cases.y, np.empty_like(scores)
        for fold, couplings in enumerate(self.couplings):
            rows = _fold_of(cases.linked) == fold
            linear[rows] = self.shares + (y[rows] - self.shares) @ couplings
        key, own = (y @ self.tag_keys)[:, None], (cases.truth @ self.tag_keys)[:, None]
        flip = 1 - 2 * y
        familiar = flip * (self._log_count(key + flip * self.tag_keys, own) - self._log_count(key, own))
        has_others = y.sum(axis=1, keepdims=True) > y
        terms = [np.ones_like(scores), _soft_logit(scores), _soft_logit(linear), has_others, familiar]
        return np.stack(terms, axis=-1, dtype=np.float32)

    def _log_count(self, keys: np.ndarray, own: np.ndarray) -> np.ndarray:
        """Leaving out one specimen with each row's ``own`` key."""
        at = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        counts = np.where(self.keys[at] == keys, self.counts[at] - (keys == own), 0)
        return np.log(np.maximum(counts, 0) + UNSEEN, dtype=np.float32)


class Conditionals(NamedTuple):
    context: Context
    coefficients: np.ndarray  # (t, 5) of the logistic regression
    choice: np.ndarray = np.array([1.0, 0])  # of the softmax

    def odds(self, scores: np.ndarray, cases: Cases) -> tuple[np.ndarray, np.ndarray]:
        """(n, t) of each tag being other than it is; and (recorded tags, t) of another in its place."""
        row, tag = np.nonzero(cases.y)
        flips = (1 - 2 * cases.y) * self.log_odds(scores, cases)
        moves = self.choice_terms(scores[row], cases.take(row), tag) @ self.choice
        moves -= np.take_along_axis(moves, tag[:, None], axis=1)
        return np.exp(np.clip(flips, -SUREST, SUREST)), np.exp(np.clip(moves, -SUREST, SUREST))

    def log_odds(self, scores: np.ndarray, cases: Cases) -> np.ndarray:
        return np.einsum("ntq,tq->nt", self.context.terms(scores, cases), self.coefficients)

    def choice_terms(self, scores: np.ndarray, cases: Cases, tag: np.ndarray) -> np.ndarray:
        """(n, t, 2) of the softmax, once each row's ``tag`` is taken away."""
        without = cases._replace(y=cases.y * (np.arange(scores.shape[1]) != tag[:, None]))
        return np.stack([self.log_odds(scores, without), _soft_logit(scores)], axis=-1)


def fit_conditionals(
    scores: np.ndarray, cases: Cases, weights: np.ndarray, rate: float, rng: np.random.Generator
) -> Conditionals:
    """By weighted pseudo-likelihood. A ``rate`` of wrong tags in each row is allowed for."""
    y, t = cases.y, cases.y.shape[1]
    context = _fit_context(cases, weights, rng)
    terms = context.terms(scores, cases).swapaxes(0, 1).copy()
    size = float(y.sum(axis=1).mean())
    errors = rate / 2 / max(size, 1), rate / 2 / max(t - size, 1)
    as_one = terms.reshape(1, y.size, -1), y.T.reshape(1, -1), np.tile(weights, t)
    shared = _fit_logistic(*as_one, errors, SCORE_ALONE, SHARED_PRECISION)[0]
    conditionals = Conditionals(context, _fit_logistic(terms, y.T, weights, errors, shared, OWN_PRECISION))
    return conditionals._replace(choice=_fit_choice(conditionals, scores, cases, weights, rng))


def _fit_context(cases: Cases, weights: np.ndarray, rng: np.random.Generator) -> Context:
    """Linked specimens with the same tags count as one set."""
    shares, t = cases.y.mean(axis=0, dtype=np.float32), cases.y.shape[1]
    centred, couplings = cases.y - shares, np.empty((N_FOLDS, t, t), np.float32)
    for fold in range(N_FOLDS):
        seen = weights * (_fold_of(cases.linked) != fold)
        precision = np.linalg.inv((centred.T * seen) @ centred + RIDGE * np.eye(t))
        couplings[fold] = np.eye(t) - precision / np.diag(precision)
    tag_keys = rng.integers(1, 2**52, (t,))
    keys = np.unique(np.column_stack([cases.y @ tag_keys, cases.linked]), axis=0)[:, 0]
    return Context(shares, couplings, tag_keys, *np.unique(keys, return_counts=True))


def _fit_logistic(
    terms: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    errors: tuple[float, float],
    prior: np.ndarray,
    precision: float,
) -> np.ndarray:
    """(k, q) by Fisher scoring, from (k, m, q) terms and (k, m) tags with a chance of loss and of gain."""
    lost, gained = errors
    coefficients, kept = np.tile(prior, (len(y), 1))[..., None], 1 - lost - gained
    for _ in range(N_STEPS):
        true = expit(terms @ coefficients.astype(np.float32))
        recorded, slope = gained + kept * true, kept * true * (1 - true)
        pull = (terms * (weights[:, None] * slope / (recorded * (1 - recorded)))).mT
        score = pull @ (y[..., None] - recorded) - precision * (coefficients - prior[:, None])
        step = np.linalg.solve(pull @ (terms * slope) + precision * np.eye(len(prior)), score)
        coefficients += step / np.maximum(np.abs(step).max(axis=1, keepdims=True), 1)
    return coefficients[..., 0]


def _fit_choice(
    conditionals: Conditionals,
    scores: np.ndarray,
    cases: Cases,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Each recorded tag is a choice among itself and those that its row lacks."""
    row, tag = rng.permutation(np.argwhere(cases.y))[:MOST_CHOICES].T
    terms = conditionals.choice_terms(scores[row], cases.take(row), tag)
    chosen = np.arange(scores.shape[1]) == tag[:, None]
    offered = chosen | (cases.y[row] == 0)

    def loss(choice: np.ndarray) -> tuple[float, np.ndarray]:
        log_proba = log_softmax(np.where(offered, terms @ choice, -np.inf), axis=1)
        residuals, shift = weights[row, None] * (np.exp(log_proba) - chosen), choice - conditionals.choice
        return shift @ shift / 2 - weights[row] @ log_proba[chosen], shift + np.tensordot(residuals, terms)

    return minimize(loss, conditionals.choice, jac=True, method="L-BFGS-B", tol=1e-5).x


def _soft_logit(scores: np.ndarray) -> np.ndarray:
    """Like the logit within (0, 1), which a ridge regression's scores may leave."""
    return np.arcsinh(scores / KNEE) - np.arcsinh((1 - scores) / KNEE)


def _fold_of(linked: np.ndarray) -> np.ndarray:
    """By multiples of the golden ratio, which no regular run of replicates or tags keeps step with."""
    return (linked * GOLDEN % 1 * N_FOLDS).astype(int)
