"""The audit that ``--method network`` runs: the published network, with each row left out."""

import numpy as np

from .._errors import InputError
from .._runtime import Advance, no_progress
from ..auditing._audit import Audit, audit
from ..stats._groups import group_numbers
from ._auditor import LabelAuditor
from ._evidence import Evidence
from ._outlier_net import OutlierNetClassifier


class NetworkAuditor(LabelAuditor):
    """`LabelAuditor`'s flip model and results, with the outlier network as its only member."""

    def _audit(self, evidence: Evidence, rng: np.random.Generator, advance: Advance = no_progress) -> Audit:
        (X, y, classes, groups, *_), outside = evidence.data, evidence.outside
        if outside.votes is not None or outside.pred_probs is not None:
            raise InputError(
                "--method network learns from features alone. Leave it out to use votes or probabilities."
            )
        taught = y if outside.checked is None else np.where(outside.checked >= 0, outside.checked, y)
        self._state = OutlierNetClassifier(random_state=self.random_state, n_jobs=self.n_jobs).fit(X, taught)
        self._n_classes, proba = len(classes), np.zeros((len(y), len(classes)))
        proba[:, self._state.classes_] = self._state._held_out_proba(X, taught, group_numbers(groups, len(y)))
        outside = outside._replace(pred_probs=proba)
        return audit(None, y, groups, len(classes), rng, outside, n_jobs=self.n_jobs, advance=advance)

    def _proba(self, X: np.ndarray) -> np.ndarray:
        proba = np.zeros((len(X), self._n_classes))
        proba[:, self._state.classes_] = self._state.predict_proba(X)
        return proba
