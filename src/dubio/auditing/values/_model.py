"""The flip model for a number: p(z | x) = (1 - ε) t((z - μ(x)) / s(x)) / s(x) + ε g(z).

z is the value on the scale of a link, on which skewed values have noise of about one size. μ blends the
members' held-out predictions, s is log-linear in a few terms, and g is the values at large. Scores have a
column for each member, on the link's scale, and then one for the row's remoteness.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaln, boxcox1p, expit, inv_boxcox1p, logit, logsumexp

from ...stats._groups import is_zero_usual
from ...stats._projection import fit_scaling
from .._regressors import Ridge, fit_blend

USUAL_DEGREES, USUAL_RATE = 4.0, 0.05
WILD = 0.1  # the share of wrong values that are like no other sample's
MOVED, FACTORS = 0.1, np.array([[10], [0.1], [100], [0.01]])  # the share whose point has moved, and how
SCALE_PRIOR = np.diag([1e-6, 30, 30, 30])  # the precision of the intercept and the slopes of log s
LEAST_SCALE = 1e-3  # of the values' standard deviation
MOST_RATE = 0.4
N_FITTED = 8  # about how many parameters are fitted to the held-out residuals themselves
MOST_TIED = 0.1  # the share of the rows that one value counts for at most, or s would shrink onto it
LEAST_EXPLAINED = 0.05  # of the variance; under this, the features cannot tell a rare value from a wrong one


class Link(NamedTuple):
    """Box and Cox's power of 1 + |y| / knee, with the sign of y, less the centre and over the spread."""

    power: float  # 1 is linear, and 0 logarithmic
    knee: float
    centre: float = 0.0
    spread: float = 1.0
    low: float = -np.inf  # no z beyond these two is taught or predicted
    high: float = np.inf

    def apply(self, y: np.ndarray) -> np.ndarray:
        return (np.sign(y) * boxcox1p(np.abs(y) / self.knee, self.power) - self.centre) / self.spread

    def invert(self, z: np.ndarray) -> np.ndarray:
        z = z * self.spread + self.centre
        return np.sign(z) * self.knee * inv_boxcox1p(np.abs(z), self.power)

    def interval(self, z: np.ndarray, reach: np.ndarray) -> np.ndarray:
        """(n, 2) from z - reach to z + reach, in the values' own unit."""
        return self.invert(np.column_stack([z - reach, z + reach]))

    def rounded(self, y: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """Without the decimals that are lost in noise of that scale on z."""
        shift = 10 ** np.clip(np.ceil(-np.log10(scale / 30 / self.slope(y))), 0, 200)
        return np.round(y * shift) / shift

    def slope(self, y: np.ndarray) -> np.ndarray:
        return (1 + np.abs(y) / self.knee) ** (self.power - 1) / (self.knee * self.spread)

    def clip(self, z: np.ndarray) -> np.ndarray:
        return np.clip(z, self.low, self.high)


def candidate_links(y: np.ndarray) -> list[Link]:
    """The identity, a square root and a logarithm."""
    knee = float(np.quantile(np.abs(y[y != 0]), 0.02)) / 2 if y.any() else 1.0
    links = []
    for power in (1.0, 0.5, 0.0):
        scaling = fit_scaling(Link(power, knee).apply(y)[:, None])
        centre = scaling.centre.item()
        spread = 1 / scaling.factor.item() if scaling.factor.any() else abs(centre) or 1.0
        low, high = ((end.item() - centre) / spread for end in (scaling.low, scaling.high))
        links.append(Link(power, knee, centre, spread, low, high))
    return links


class ValueModel(NamedTuple):
    link: Link
    blend: Ridge  # no weight is negative
    terms: np.ndarray  # (2, 3) the means and standard deviations of the terms of log s
    slopes: np.ndarray  # (4,) of log s, its intercept first
    step: float  # to which the values are rounded
    degrees: float
    rate: float  # ε
    centre: float  # of g
    spread: float
    usual_zero: bool  # whether 0 is a point mass, as in counts and amounts, which the t cannot judge

    def predict(self, scores: np.ndarray, design: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """μ and s, which is no less than the values' rounding. Passing their ``design`` saves time."""
        mean = self.link.clip(self.blend.predict(scores[:, :-1]))
        scale = np.exp((self.design(scores) if design is None else design) @ self.slopes)
        rounding = self.step * self.link.slope(self.link.invert(mean)) / np.sqrt(12)
        return mean, np.maximum(scale, np.maximum(rounding, LEAST_SCALE))

    def design(self, scores: np.ndarray) -> np.ndarray:
        """(n, 4) the intercept and the standardised terms of log s."""
        centre, spread = self.terms
        return np.column_stack([np.ones(len(scores)), np.clip((_terms(scores) - centre) / spread, -3, 3)])

    def log_wrong(self, z: np.ndarray) -> np.ndarray:
        """log g: mostly another sample's value, and otherwise anything."""
        usual, wild = log_t(z - self.centre, self.spread, 8), log_t(z - self.centre, 3 * self.spread, 1)
        return np.logaddexp(np.log1p(-WILD) + usual, np.log(WILD) + wild)

    def log_slipped(
        self, y: np.ndarray, meant: np.ndarray, factor: np.ndarray, mean: np.ndarray, scale: np.ndarray
    ) -> np.ndarray:
        """The log density of z, if a slip that stretches by ``factor`` made y of the value ``meant``."""
        stretch = self.link.slope(meant) / (np.abs(factor) * self.link.slope(y))
        return log_t(self.link.apply(meant) - mean, scale, self.degrees) + np.log(stretch)

    def log_ratio(self, y: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """The log likelihood ratio of each value being wrong (g, or a moved point), against being right."""
        z = self.link.apply(y)
        moved = logsumexp(self.log_slipped(y, y / FACTORS, FACTORS, mean, scale), axis=0)
        wrong = np.logaddexp(np.log1p(-MOVED) + self.log_wrong(z), np.log(MOVED / len(FACTORS)) + moved)
        ratio = wrong - log_t(z - mean, scale, self.degrees)
        return np.where(self.usual_zero & (y == 0), np.minimum(ratio, -1), ratio)

    def proba(self, y: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
        return expit(logit(self.rate) + self.log_ratio(y, mean, scale))


class ValueFit(NamedTuple):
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
) -> ValueFit:
    """By EM from rows with the weights ``start``, with a step of Fisher scoring for log s."""
    z, members, terms = link.apply(y), scores[:, :-1], _terms(scores)
    distinct, which, ties = np.unique(y, return_inverse=True, return_counts=True)
    counts, clipped = np.minimum(1, max(MOST_TIED * len(y), 1) / ties[which]), link.clip(z)
    blend = fit_blend(members, clipped, start * counts)
    first_scale = 1.4 * np.median(np.abs(z - blend.predict(members))[counts == counts.max()]) + LEAST_SCALE
    standards = np.array([terms.mean(axis=0), terms.std(axis=0) + 1e-6])
    step = float(np.diff(distinct).min()) if len(distinct) > 1 else 0.0
    slopes, at_large = np.log([first_scale, 1, 1, 1]), _moments(clipped, np.minimum(start, 1) * counts)
    model = ValueModel(link, blend, standards, slopes, step, degrees, USUAL_RATE, *at_large, is_zero_usual(y))
    judged = np.where(model.usual_zero & (y == 0), 0, counts)  # for s, ε and the likelihood
    design, log_wrong = model.design(scores), model.log_wrong(z)
    for _ in range(n_steps):
        mean, scale = model.predict(scores, design)
        log_right = np.log1p(-model.rate) + log_t(z - mean, scale, degrees)
        log_either = np.logaddexp(log_right, np.log(model.rate) + log_wrong)
        right, squares = np.exp(log_right - log_either) + 1e-9, np.clip((z - mean) / scale, -100, 100) ** 2
        weights = right * (degrees + 1) / (degrees + squares)
        score = design.T @ (judged * (weights * squares - right)) - SCALE_PRIOR @ model.slopes
        information = 2 * degrees / (degrees + 3) * (design.T * judged * right) @ design + SCALE_PRIOR
        model = model._replace(
            blend=fit_blend(members, clipped, counts * weights / scale**2),
            slopes=model.slopes + np.clip(np.linalg.solve(information, score), -1, 1),
            rate=min((judged @ (1 - right) + 10 * USUAL_RATE) / (counts.sum() + 10), MOST_RATE),
        )
    unexplained = np.average((clipped - mean) ** 2, weights=counts * right) * (1 + N_FITTED / len(y))
    if unexplained > (1 - LEAST_EXPLAINED) * _moments(clipped, counts * right)[1] ** 2:
        model = _without_features(model, clipped)
    return ValueFit(model, np.maximum(weights, 1e-6), float(judged @ (log_either + np.log(link.slope(y)))))


def log_t(residual: np.ndarray, scale: np.ndarray | float, degrees: np.ndarray | float) -> np.ndarray:
    """The log density of Student's t."""
    constant = betaln(degrees / 2, 0.5) + np.log(scale * np.sqrt(degrees))
    return -(degrees + 1) * np.log(np.hypot(1, residual / scale / np.sqrt(degrees))) - constant


def _terms(scores: np.ndarray) -> np.ndarray:
    """(n, 3) the members' mean, how much they disagree, and the remoteness."""
    members = scores[:, :-1]
    return np.column_stack([members.mean(axis=1), np.log(members.std(axis=1) + 0.01), scores[:, -1]])


def _moments(z: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    centre = weights @ z / weights.sum()
    return float(centre), float(np.sqrt(weights @ (z - centre) ** 2 / weights.sum()) + LEAST_SCALE)


def _without_features(model: ValueModel, z: np.ndarray) -> ValueModel:
    """Right values are the values at large too, so only a wild one stands out."""
    centre, spread = _moments(z, np.ones(len(z)))
    flat, slopes = Ridge(0 * model.blend.coefficients, np.array(centre)), np.log([spread, 1, 1, 1])
    return model._replace(blend=flat, slopes=slopes, rate=USUAL_RATE, centre=centre, spread=spread)
