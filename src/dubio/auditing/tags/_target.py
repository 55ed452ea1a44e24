"""A set of tags, as a target of the audit. Labels are (n, t) indicators, and scores each tag's chance."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._runtime import Advance, no_progress
from ...stats._groups import unequal_rows, where_rows
from .._rechecks import sampling_key
from .._regressors import Regressors, design_of, fit_blend, fit_regressors
from .._shares import proved_share, upper_limit
from .._target import Cases, Fitted, Judged
from ._model import TagModel, fit_model

ENGINE = "tags-3"  # change it whenever a saved `TagPredictor` should be fitted again
MOST_CELLS, SAMPLED = 10**6, (2000, 20_000)  # rows × tags that the noise model is fitted to; and the rows
LEAST_PROBA = 1e-4


class TagPredictor(NamedTuple):
    regressors: Regressors
    shares: np.ndarray  # (t,) of the rows that have each tag
    blend: np.ndarray  # (members,) weights of their departures from those shares, the same for every tag
    always_tagged: bool  # whether nearly every row has a tag

    def blended(self, members: np.ndarray) -> np.ndarray:
        return (self.shares + self.blend @ (members - self.shares)).astype(np.float32)

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self.blended(self.regressors.predict(X))

    def proba(self, X: np.ndarray) -> np.ndarray:
        return as_proba(self.scores(X))


def as_proba(scores: np.ndarray) -> np.ndarray:
    return np.clip(scores, LEAST_PROBA, 1 - LEAST_PROBA, dtype=np.float64)


def likeliest(proba: np.ndarray, always_tagged: bool) -> np.ndarray:
    """(n, t) the tags that are more likely than not, or else the best one if a row must have some."""
    chosen = (proba > 0.5).astype(np.int8)
    chosen[np.arange(len(proba)), proba.argmax(axis=1)] |= always_tagged
    return chosen


def _always_tagged(y: np.ndarray) -> bool:
    return bool(y.any(axis=1).mean() > 0.95)


class TagNoise(NamedTuple):
    model: TagModel
    always_tagged: bool
    proved: float

    def judge(self, scores: np.ndarray, cases: Cases) -> tuple[Judged, np.ndarray]:
        y, checked, rate = cases.y, cases.checked, self.model.rates.sum()
        ratio, at_fault = self.model.explain(scores, cases)
        unchecked = rate * ratio / (1 - rate + rate * ratio)
        proba = np.where(checked, unequal_rows(y, cases.truth), unchecked)
        suggested = y ^ likeliest(at_fault, always_tagged=True)
        if self.always_tagged:
            suggested = where_rows(suggested.any(axis=1), suggested, likeliest(at_fault * (1 - y), True))
        tag_proba = where_rows(cases.weight > 0, np.abs(y - proba[:, None] * at_fault), as_proba(scores))
        extra = {
            "tag_proba": where_rows(checked, cases.truth, tag_proba).astype(np.float32),
            "sampling_key": sampling_key(unchecked),
        }
        probable, predicted = where_rows(proba > 0.5, suggested, y), likeliest(scores, self.always_tagged)
        weight = cases.weight.astype(np.float64)
        sums = np.array([weight.sum(), weight @ weight, weight @ unequal_rows(predicted, y)])
        return Judged(proba, ratio > 1, suggested, probable, predicted, extra), sums

    def bounds(self, sums: np.ndarray) -> tuple[float, float]:
        """People's errors look like rows that are hard to tag, so any that the features miss may be one."""
        rows, squares, missed = sums
        return self.proved, max(self.proved, float(upper_limit(missed / rows, rows**2 / squares, 0.95)))


@dataclass(frozen=True)
class TagTarget:
    n_jobs: int | None = None
    advance: Advance = no_progress
    n_tags: int = 1

    def fit_members(
        self, X: np.ndarray, rows: Cases, rng: np.random.Generator, like: TagPredictor | None = None
    ) -> tuple[TagPredictor, np.ndarray]:
        """All tags share each member's kernel or trees, so another tag costs only another right-hand side."""
        y, design = rows.truth.astype(np.float64), design_of(X, rows.linked, rng)
        regressors, held_out = fit_regressors(design, y, np.ones(len(y)), rng, self.n_jobs)
        self.advance(1)
        shares, some = y.mean(axis=0), slice(None, None, 1 + y.size // MOST_CELLS)
        members = (held_out[some] - shares).mT.reshape(-1, held_out.shape[1])
        aims = (y[some] - shares).ravel()
        blend = fit_blend(members, aims, np.ones(len(aims))).coefficients
        predictor = TagPredictor(regressors, shares, blend, _always_tagged(y))
        return predictor, predictor.blended(held_out)

    def n_sampled(self) -> int:
        return int(np.clip(MOST_CELLS // self.n_tags, *SAMPLED))

    def fit_noise(self, scores: np.ndarray, cases: Cases, rng: np.random.Generator) -> TagNoise:
        model, ratio = fit_model(scores, cases, rng)
        return TagNoise(model, _always_tagged(cases.truth), proved_share(np.log(ratio[cases.weight > 0])))

    def predictor(self, fitted: Fitted, noise: TagNoise) -> TagPredictor:
        return fitted.members
