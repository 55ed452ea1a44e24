"""From posterior draws to new classes: one partition of the novel rows, and its well supported clusters.

The partition minimises an expected loss (Wade and Ghahramani, 2018).
Both losses are Σ f(sizes of A) + Σ f(sizes of B) - 2 Σ f(sizes of their intersections), with f(n) = n log n
for the variation of information and n² for Binder's. So one contingency table for each draw is enough.
"""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.special import xlogy

from ._model import BrandPrior
from ._niw import log_normaliser, log_predictive, update

Loss: TypeAlias = Literal["vi", "binder"]
N_STARTS = 10  # draws that are scored as a starting point
MAX_PASSES = 50
NO_GAIN = 1e-9
FEWEST_ROWS = 5  # a smaller cluster is a few strays
FEWEST_GROUPS = 2  # one odd specimen is a stray, however often it was measured
LEAST_EVIDENCE = 3.0  # nats, or odds of 20 to 1


class Cluster(NamedTuple):
    rows: np.ndarray  # positions in the batch, most typical first
    evidence: float  # log Bayes factor for one new Gaussian, against each row's best account without it


def supported_clusters(
    Z: np.ndarray, prior: BrandPrior, novel: np.ndarray, partition: np.ndarray, groups: np.ndarray | None
) -> list[Cluster]:
    """The clusters of the rows ``novel`` that deserve the name of a class, largest first."""
    base, clusters = prior.beliefs.take([-1]), []
    for label in np.flatnonzero(np.bincount(partition) >= FEWEST_ROWS):
        rows = novel[partition == label]
        fitted = update(base, Z[rows], np.ones((len(rows), 1)))
        as_class = log_normaliser(fitted)[0] - log_normaliser(base)[0]
        as_known_or_strays = log_predictive(prior.beliefs, Z[rows]).max(axis=1).sum()
        n_independent = len(rows) if groups is None else len(np.unique(groups[rows]))
        evidence = float((as_class - as_known_or_strays) * n_independent / len(rows))
        if n_independent >= FEWEST_GROUPS and evidence >= LEAST_EVIDENCE:
            typicality = log_predictive(fitted, Z[rows])[:, 0]
            clusters.append(Cluster(rows[np.argsort(-typicality, kind="stable")], evidence))
    return sorted(clusters, key=lambda cluster: (-len(cluster.rows), cluster.rows.min()))


def best_partition(draws: np.ndarray, loss: Loss) -> np.ndarray:
    """(n,) cluster numbers of locally least expected loss against ``draws`` (s, n) of labels from 0."""
    n_draws, n = draws.shape
    if n == 0:
        return np.zeros(0, dtype=int)
    in_use = np.zeros(draws.max() + 1, dtype=bool)
    in_use[draws] = True
    draws = (np.cumsum(in_use) - 1).astype(draws.dtype)[draws]
    sizes = np.arange(n + 2.0)
    f = xlogy(sizes, sizes) if loss == "vi" else sizes**2

    starts = [np.zeros(n, dtype=int), *draws[:: -(-n_draws // N_STARTS)].astype(int)]
    labels = min(starts, key=lambda start: _cluster_losses(_tables(start, draws), f).sum())
    for _ in range(MAX_PASSES):
        labels = np.unique(labels, return_inverse=True)[1]
        tables = _tables(labels, draws)
        if not (_move_rows(labels, tables, draws, f) or _merge_clusters(labels, tables, f)):
            break
    return np.unique(labels, return_inverse=True)[1]


def _tables(labels: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """(clusters + 1, s, labels) counts. The last cluster is empty, for a row that is better alone."""
    k, width = int(labels.max()) + 2, int(draws.max()) + 1
    counts = [np.bincount(labels * width + draw, minlength=k * width).reshape(k, width) for draw in draws]
    return np.stack(counts, axis=1)


def _cluster_losses(tables: np.ndarray, f: np.ndarray) -> np.ndarray:
    """They sum to the expected loss, less the draws' own term, which no estimate changes."""
    return f[tables[:, 0].sum(axis=1)] - 2 * f[tables].sum(axis=2).mean(axis=1)


def _move_rows(labels: np.ndarray, tables: np.ndarray, draws: np.ndarray, f: np.ndarray) -> bool:
    """Move each row to the cluster that suits it best, in place. Says whether any moved."""
    rise, each = np.diff(f), np.arange(len(draws))
    sizes = tables[:, 0].sum(axis=1)

    def joining_costs(rows: np.ndarray) -> np.ndarray:
        """(clusters, rows) rise in loss when a row is taken out and put into each cluster."""
        own = np.arange(len(sizes))[:, None] == labels[rows]
        shared = tables[:, each[:, None], draws[:, rows]] - own[:, None]
        return rise[sizes[:, None] - own] - 2 * rise[shared].mean(axis=1)

    moved = False
    n_chunks = 1 + draws.size * len(sizes) // 2**19  # 4 MB a temporary
    for rows in np.array_split(np.arange(len(labels)), n_chunks):
        costs = joining_costs(rows)
        restless = costs.min(axis=0) < costs[labels[rows], np.arange(len(rows))] - NO_GAIN
        for row in rows[restless]:  # one at a time, since each move changes the costs
            cost = joining_costs(np.array([row]))[:, 0]
            old, new = labels[row], cost.argmin()
            if cost[new] < cost[old] - NO_GAIN:
                for cluster, change in ((old, -1), (new, 1)):
                    tables[cluster, each, draws[:, row]] += change
                    sizes[cluster] += change
                labels[row], moved = new, True
    return moved


def _merge_clusters(labels: np.ndarray, tables: np.ndarray, f: np.ndarray) -> bool:
    """Merge the first pair of clusters that is better as one, in place. Says whether there was one."""
    apart = _cluster_losses(tables, f)
    for a in range(1, len(tables)):
        change = _cluster_losses(tables[:a] + tables[a], f) - apart[:a] - apart[a]
        if change.min() < -NO_GAIN:
            labels[labels == a] = change.argmin()
            return True
    return False
