"""The audit that ``--method network`` runs: the published network, with each row left out."""

import numpy as np

from ..audit._blend import Scores
from ..audit._findings import Findings, judge
from ..features._inputs import Training
from ..stats._groups import group_numbers
from ._auditor import LabelAuditor
from ._outlier_net import OutlierNetClassifier


class NetworkAuditor(LabelAuditor):
    """`LabelAuditor`'s flip model and results, with the outlier network as its only member."""

    def _audit(self, data: Training, rng: np.random.Generator) -> tuple[Findings, list[str]]:
        X, y, groups = data.labelled()
        groups = group_numbers(groups, len(y))
        self._state = OutlierNetClassifier(
            random_state=self.random_state, n_jobs=self.n_jobs, verbose=self.verbose
        ).fit(X, y)
        proba = self._state._held_out_proba(X, y, groups).T[None]
        scores = Scores(np.log(np.maximum(proba, 1e-12)), proba)
        findings, _ = judge(scores.take, y, len(data.classes), groups, rng, self.n_jobs)
        return findings, []

    def _proba(self, X: np.ndarray) -> np.ndarray:
        return self._state.predict_proba(X)
