"""The flip model for a number: p(z | x) = (1 - ε) t((z - μ(x)) / s(x)) / s(x) + ε g(z).

μ blends the members' held-out predictions, s is log-linear in a few terms, and g is the values at large.
Scores have a column for each member and then one for the row's remoteness, all on the link's scale.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaln, expit, logit, logsumexp

from .._regressors import Ridge, fit_blend
from ._link import Link

USUAL_DEGREES, USUAL_RATE = 4.0, 0.05
WILD = 0.1  # the share of wrong values that are like no other sample's
MOVED, FACTORS = 0.1, np.array([10, 0.1, 100, 0.01])  # the share whose decimal point has moved, and how
SCALE_PENALTY = 30.0  # the precision of the prior on each slope of log s
LEAST_SCALE = 1e-3  # of the values' standard deviation
MOST_RATE = 0.4
N_FITTED = 8  # about how many parameters are fitted to the held-out residuals themselves
MOST_TIED = 0.1  # the share of the rows that one value counts for at most, or s would shrink onto it
LEAST_EXPLAINED = 0.05  # of the variance; under this, the features cannot tell a rare value from a wrong one


def log_t(residual: np.ndarray, scale: np.ndarray | float, degrees: np.ndarray | float) -> np.ndarray:
    """The log density of Student's t."""
    constant = betaln(degrees / 2, 0.5) + np.log(scale * np.sqrt(degrees))
    return -(degrees + 1) * np.log(np.hypot(1, residual / scale / np.sqrt(degrees))) - constant


class ValueModel(NamedTuple):
    link: Link
    blend: Ridge  # no weight is negative
    terms_centre: np.ndarray  # (3,) these two standardise the terms of log s
    terms_spread: np.ndarray
    slopes: np.ndarray  # (4,) of log s, its intercept first
    step: float  # to which the values are rounded
    degrees: float
    rate: float  # ε
    centre: float  # of g
    spread: float

    def mean(self, scores: np.ndarray) -> np.ndarray:
        return self.link.clip(self.blend.predict(scores[:, :-1]))

    def design(self, scores: np.ndarray) -> np.ndarray:
        """(n, 4) the intercept and the standardised terms of log s."""
        return _design(_terms(scores), self.terms_centre, self.terms_spread)

    def scale(self, scores: np.ndarray) -> np.ndarray:
        return self.floored(np.exp(self.design(scores) @ self.slopes), self.mean(scores))

    def floored(self, scale: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """No less than the values' rounding."""
        rounding = self.step * self.link.slope(self.link.invert(mean)) / np.sqrt(12)
        return np.maximum(scale, np.maximum(rounding, LEAST_SCALE))

    def log_wrong(self, z: np.ndarray) -> np.ndarray:
        """log g: mostly another sample's value, and otherwise anything."""
        usual, wild = log_t(z - self.centre, self.spread, 8), log_t(z - self.centre, 3 * self.spread, 1)
        return np.logaddexp(np.log1p(-WILD) + usual, np.log(WILD) + wild)

    def log_ratio(self, scores: np.ndarray, z: np.ndarray) -> np.ndarray:
        """The log likelihood ratio of each value being wrong (g, or a moved point), against being right."""
        mean, scale, y = self.mean(scores), self.scale(scores), self.link.invert(z)
        meant = y / FACTORS[:, None]
        stretch = self.link.slope(meant) / (FACTORS[:, None] * self.link.slope(y))
        moved = logsumexp(
            log_t(self.link.apply(meant) - mean, scale, self.degrees), axis=0, b=stretch / len(FACTORS)
        )
        wrong = np.logaddexp(np.log1p(-MOVED) + self.log_wrong(z), np.log(MOVED) + moved)
        return wrong - log_t(z - mean, scale, self.degrees)

    def proba(self, scores: np.ndarray, z: np.ndarray) -> np.ndarray:
        return expit(logit(self.rate) + self.log_ratio(scores, z))


class Fit(NamedTuple):
    model: ValueModel
    weights: np.ndarray  # in least squares: the chance that a row is right, times its latent precision
    log_likelihood: float  # of the values in their own unit


def fit_model(
    scores: np.ndarray,
    y: np.ndarray,
    link: Link,
    start: np.ndarray,
    n_steps: int,
    degrees: float = USUAL_DEGREES,
) -> Fit:
    """By EM from rows with the weights ``start``, with a step of Fisher scoring for log s."""
    z, members, terms = link.apply(y), scores[:, :-1], _terms(scores)
    distinct, which, ties = np.unique(y, return_inverse=True, return_counts=True)
    counts, clipped = np.minimum(1, max(MOST_TIED * len(y), 1) / ties[which]), link.clip(z)
    step = float(np.diff(distinct).min()) if len(distinct) > 1 else 0.0
    blend = fit_blend(members, clipped, start * counts)
    first = 1.4 * np.median(np.abs(z - blend.predict(members))[counts == counts.max()]) + LEAST_SCALE
    slopes, rate = np.log([first, 1, 1, 1]), USUAL_RATE
    standards = terms.mean(axis=0), terms.std(axis=0) + 1e-6
    at_large = _moments(clipped, np.minimum(start, 1) * counts)
    model = ValueModel(link, blend, *standards, slopes, step, degrees, rate, *at_large)
    design, prior = _design(terms, *standards), np.diag([1e-6, *[SCALE_PENALTY] * 3])
    log_wrong = model.log_wrong(z)
    for _ in range(n_steps):
        mean = link.clip(blend.predict(members))
        scale = model.floored(np.exp(design @ slopes), mean)
        log_right = np.log1p(-rate) + log_t(z - mean, scale, degrees)
        log_either = np.logaddexp(log_right, np.log(rate) + log_wrong)
        right, squares = np.exp(log_right - log_either) + 1e-9, np.clip((z - mean) / scale, -100, 100) ** 2
        weights = right * (degrees + 1) / (degrees + squares)
        score = design.T @ (counts * (weights * squares - right)) - prior @ slopes
        information = 2 * degrees / (degrees + 3) * (design.T * counts * right) @ design + prior
        slopes = slopes + np.clip(np.linalg.solve(information, score), -1, 1)
        blend = fit_blend(members, clipped, counts * weights / scale**2)
        rate = min((counts @ (1 - right) + 10 * USUAL_RATE) / (counts.sum() + 10), MOST_RATE)
    model = model._replace(blend=blend, slopes=slopes, rate=rate)
    unexplained = np.average((clipped - mean) ** 2, weights=counts * right) * (1 + N_FITTED / len(y))
    if unexplained > (1 - LEAST_EXPLAINED) * _moments(clipped, counts * right)[1] ** 2:
        model = _without_features(model, clipped)
    return Fit(model, np.maximum(weights, 1e-6), float(counts @ (log_either + np.log(link.slope(y)))))


def _terms(scores: np.ndarray) -> np.ndarray:
    """(n, 3) the members' mean, how much they disagree, and the remoteness."""
    members = scores[:, :-1]
    return np.column_stack([members.mean(axis=1), np.log(members.std(axis=1) + 0.01), scores[:, -1]])


def _design(terms: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(terms)), np.clip((terms - centre) / spread, -3, 3)])


def _moments(z: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    centre = weights @ z / weights.sum()
    return float(centre), float(np.sqrt(weights @ (z - centre) ** 2 / weights.sum()) + LEAST_SCALE)


def _without_features(model: ValueModel, z: np.ndarray) -> ValueModel:
    """Right values are the values at large too, so only a wild one stands out."""
    centre, spread = _moments(z, np.ones(len(z)))
    flat, slopes = Ridge(0 * model.blend.coefficients, np.array(centre)), np.log([spread, 1, 1, 1])
    return model._replace(blend=flat, slopes=slopes, rate=USUAL_RATE, centre=centre, spread=spread)
