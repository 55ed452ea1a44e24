"""Tell the clusters of BRAND's novel rows apart into new classes and strays."""

from typing import NamedTuple

import numpy as np

from . import _niw
from ._model import BrandPrior

FEWEST_ROWS = 5  # a smaller cluster is a few strays
FEWEST_GROUPS = 2  # one odd specimen is a stray, however often it was measured
LEAST_EVIDENCE = 3.0  # nats, or odds of 20 to 1


class Cluster(NamedTuple):
    rows: np.ndarray  # positions in the batch, most typical first
    evidence: float


def supported_clusters(
    Z: np.ndarray, prior: BrandPrior, novel: np.ndarray, partition: np.ndarray, groups: np.ndarray | None
) -> list[Cluster]:
    """The clusters of the rows ``novel`` that deserve the name of a class, largest first."""
    clusters = []
    for label in np.flatnonzero(np.bincount(partition) >= FEWEST_ROWS):
        rows = novel[partition == label]
        n_independent = len(rows) if groups is None else len(np.unique(groups[rows]))
        cluster = _weigh(Z, prior, rows, n_independent)
        if n_independent >= FEWEST_GROUPS and cluster.evidence >= LEAST_EVIDENCE:
            clusters.append(cluster)
    return sorted(clusters, key=lambda cluster: (-len(cluster.rows), cluster.rows.min()))


def _weigh(Z: np.ndarray, prior: BrandPrior, rows: np.ndarray, n_independent: int) -> Cluster:
    """The log Bayes factor for one new Gaussian, against each row's best account without it."""
    members = Z[rows]
    data = _niw.moments(members, np.ones((len(rows), 1)))
    known_or_stray = _niw.log_predictive(_niw.concatenate([prior.known, prior.novel]), members).max(axis=1)
    evidence = _niw.log_marginal(prior.novel, data)[0] - known_or_stray.sum()
    typicality = _niw.log_predictive(_niw.update(prior.novel, data), members)[:, 0]
    return Cluster(rows[np.argsort(-typicality, kind="stable")], float(evidence * n_independent / len(rows)))
