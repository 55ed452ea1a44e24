"""The audit that ``--method network`` runs: the published network, with each row left out."""

from dataclasses import replace

import numpy as np

from .._errors import InputError
from .._runtime import Advance
from ..auditing._evidence import Evidence
from ..auditing.classes._target import ClassTarget
from ..features._training import Training
from ._auditor import LabelAuditor
from ._outlier_net import OutlierNetClassifier
from ._own_model import OwnModel


class NetworkAuditor(LabelAuditor):
    """`LabelAuditor`'s noise model and results, with the outlier network as its only member."""

    def _target(self, data: Training, evidence: Evidence, advance: Advance) -> ClassTarget:
        if evidence.votes is not None or evidence.scores is not None:
            raise InputError(
                "--method network learns from features alone. Leave it out to use votes or probabilities."
            )

        def fit(X: np.ndarray, y: np.ndarray, linked: np.ndarray, _: object) -> tuple[OwnModel, np.ndarray]:
            net = OutlierNetClassifier(random_state=self.random_state, n_jobs=self.n_jobs).fit(X, y)
            shares = np.zeros((len(y), len(data.classes)))
            shares[:, net.classes_] = net._held_out_proba(X, y, linked)
            return OwnModel(net, net.classes_, len(data.classes)), shares

        return replace(super()._target(data, evidence, advance), fit_own=fit, builtin=False)

    def _proba(self, X: np.ndarray) -> np.ndarray:
        return self._own.proba(X)
