"""A set of tags, as a target of the audit. Labels are (n, t) indicators, and scores each tag's chance."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._runtime import Advance, no_progress
from .._regressors import Regressors, design_of, fit_blend, fit_regressors
from .._target import Cases, Fitted
from ._model import TagNoise, as_proba, fit_tag_noise, is_always_tagged

ENGINE = "tags-3"  # change it whenever a saved `TagPredictor` should be fitted again
MOST_CELLS, SAMPLED = 10**6, (2000, 20_000)  # rows × tags that the noise model is fitted to; and the rows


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
        predictor = TagPredictor(regressors, shares, blend, is_always_tagged(y))
        return predictor, predictor.blended(held_out)

    def n_sampled(self) -> int:
        return int(np.clip(MOST_CELLS // self.n_tags, *SAMPLED))

    def fit_noise(self, scores: np.ndarray, cases: Cases, rng: np.random.Generator) -> TagNoise:
        return fit_tag_noise(scores, cases, rng)

    def predictor(self, fitted: Fitted, noise: TagNoise) -> TagPredictor:
        return fitted.members
