"""What the fitted model says of each value, of a second measurement, and of the share that is wrong."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from .._rechecks import sampling_key
from .._shares import possible_share, proved_share
from .._target import Cases, Judged
from ._model import N_FITTED, ValueModel, log_t
from ._slips import name_slips

REPEATABILITY = np.geomspace(0.05, np.sqrt(2), 12)  # of two measurements' difference, as a share of s
CHECK_ODDS = 0.25  # that a re-checked value is wrong, before the two are compared


class Residuals(NamedTuple):
    """The held-out |z - μ| / s of the right values, for conformal intervals."""

    sizes: np.ndarray  # rising
    ranks: np.ndarray  # how many right specimens have one that is no larger

    def quantile(self, alpha: float) -> float:
        """Infinite where the specimens are too few for that level."""
        n = self.ranks[-1]
        place = np.searchsorted(self.ranks, (1 - alpha) * (n + 1) - 1e-6)
        optimism = np.sqrt((n + N_FITTED) / max(n - N_FITTED, 1))  # as in Akaike's final prediction error
        return float(np.append(self.sizes, np.inf)[place] * optimism)


def residuals_of(model: ValueModel, scores: np.ndarray, cases: Cases, weights: np.ndarray) -> Residuals:
    z = model.link.apply(cases.truth)
    sizes = np.abs(z - model.mean(scores)) / model.scale(scores)
    right, order = np.where(cases.checked, 1, 1 - model.proba(scores, z)), np.argsort(sizes)
    return Residuals(sizes[order], np.cumsum((weights * right)[order]))


class ValueNoise(NamedTuple):
    model: ValueModel
    repeatability: np.ndarray  # the posterior over REPEATABILITY
    proved: float
    possible: float

    def judge(self, scores: np.ndarray, cases: Cases) -> tuple[Judged, np.ndarray]:
        model, scores, checked = self.model, scores.astype(np.float64), cases.checked
        z, mean, scale = model.link.apply(cases.y), model.mean(scores), model.scale(scores)
        proba, predicted = model.proba(scores, z), model.link.rounded(model.link.invert(mean), scale)
        key = sampling_key(proba)
        agree, differ = _compare(model, scores[checked], cases.take(checked))
        proba[checked] = differ > logsumexp(agree, b=self.repeatability[:, None], axis=0)
        slip, suggested = np.zeros(len(z), np.int8), predicted.copy()
        if (wrong := proba > 0.5).any():
            centre = np.where(checked, model.link.apply(cases.truth), mean)
            slip[wrong], meant = name_slips(model, cases.y[wrong], centre[wrong], scale[wrong])
            suggested[slip > 0] = model.link.rounded(meant, scale[wrong] / 100)[slip[wrong] > 0]
        extra: dict[str, np.ndarray] = {"scale": scale.astype(np.float32), "slip": slip, "sampling_key": key}
        probable = np.where(wrong, suggested, cases.y)
        return Judged(proba, proba > model.rate, suggested, probable, predicted, extra), np.zeros(1)

    def bounds(self, sums: np.ndarray) -> tuple[float, float]:
        return self.proved, self.possible


def noise_of(model: ValueModel, scores: np.ndarray, cases: Cases, rng: np.random.Generator) -> ValueNoise:
    scores, cases = scores[cases.weight > 0], cases.take(cases.weight > 0)
    again = cases.checked & (cases.truth != cases.y)  # a value that was only copied says nothing of the noise
    repeatability = softmax(np.logaddexp(*_compare(model, scores[again], cases.take(again))).sum(axis=1))
    z, mean, scale = model.link.apply(cases.y), model.mean(scores), model.scale(scores)
    others = rng.choice(z, (1 + 4000 // len(z), len(z)))
    possible = possible_share(np.abs(z - mean) / scale, (np.abs(others - mean) / scale).ravel())
    proved = proved_share(model.log_ratio(scores, z))
    return ValueNoise(model, repeatability, proved, max(proved, possible))


def _compare(model: ValueModel, scores: np.ndarray, cases: Cases) -> tuple[np.ndarray, np.ndarray]:
    """Log densities of re-checked values: (REPEATABILITY, m) if both measure one thing, and (m,) if not."""
    z, second = model.link.apply(cases.y), model.link.apply(cases.truth)
    agree = log_t(z - second, np.outer(REPEATABILITY, model.scale(scores)), 10)
    return agree, np.log(CHECK_ODDS) + model.log_wrong(z)
