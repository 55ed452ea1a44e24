"""Extremely randomised trees, each grown on half of the groups and voting on the other half."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

from ..stats._groups import deal_folds

MIN_LEAF = 2
MAX_CANDIDATES = 32  # columns tried at a split
MAX_CELLS = 100_000  # rows × candidates in one tree, which bounds its time
MAX_TREE_SHARES = 2_000_000  # rows × classes in one tree, which bounds its memory


class Forest(NamedTuple):
    """The nodes of all trees, end to end. A leaf has a value for each of k classes or targets."""

    roots: np.ndarray  # (trees,)
    column: np.ndarray  # (nodes,) the column that a node tests, or -1 at a leaf
    threshold: np.ndarray  # (nodes,)
    children: np.ndarray  # (nodes, 2) where to go from a value up to the threshold, and from one above
    starts: np.ndarray  # (nodes + 1,) a leaf's entries in the next two are starts[i]:starts[i + 1]
    outputs: np.ndarray  # from 0 to k - 1
    values: np.ndarray

    def predict(self, Z: np.ndarray, k: int) -> np.ndarray:
        """(n, k) for new rows. All rows descend all trees together, a level at a time."""
        cells, children = Z.astype(np.float32).ravel(), self.children.ravel()
        leaves = np.tile(self.roots, len(Z))
        walkers, node = np.arange(len(leaves)), leaves.copy()
        offset = walkers // len(self.roots) * Z.shape[1]
        while len(walkers):
            leaves[walkers] = node
            column = self.column.take(node)
            inner = np.flatnonzero(column >= 0)
            walkers, node, offset = walkers.take(inner), node.take(inner), offset.take(inner)
            above = cells.take(offset + column.take(inner)) > self.threshold.take(node)
            node = children.take(2 * node + above)
        return self.mean_of(leaves.reshape(len(Z), len(self.roots)), k)

    def mean_of(self, leaves: np.ndarray, k: int) -> np.ndarray:
        """(n, k) the mean values of (n, votes) leaves."""
        n, n_votes = leaves.shape
        table = sparse.csr_array((self.values, self.outputs, self.starts), (len(self.column), k))
        votes = table[leaves.ravel()]
        by_row = sparse.csr_array((votes.data, votes.indices, votes.indptr[::n_votes]), (n, k))
        return by_row.toarray() / n_votes


class Tree(NamedTuple):
    nodes: Forest
    rows: np.ndarray  # those it did not see
    leaves: np.ndarray  # where they land
    importances: np.ndarray  # (p,) how much it used each column


def grow_pair(
    Z: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    seed: int,
    *,
    weights: np.ndarray | None = None,
    min_leaf: int = MIN_LEAF,
) -> list[Tree]:
    """Two trees on complementary halves of the groups. ``Z`` is float32, ``y`` classes or (n, k) targets."""
    rng = np.random.default_rng(seed)
    if y.ndim == 1:
        kind, strata, k, n_columns = ExtraTreeClassifier, y, y.max() + 1, Z.shape[1] // 2
    else:
        kind, strata, k, n_columns = ExtraTreeRegressor, np.zeros(len(y)), y.shape[1], Z.shape[1]
    candidates = int(np.clip(n_columns, 1, MAX_CANDIDATES))
    most = min(MAX_CELLS // candidates, MAX_TREE_SHARES // k)
    halves = deal_folds(strata, groups, 2, rng)
    trees, state = [], np.random.RandomState(rng.bit_generator)  # seeding a new one takes longer than a tree
    for half in (0, 1):
        seen, unseen = rng.permutation(np.flatnonzero(halves == half))[:most], np.flatnonzero(halves != half)
        model = kind(min_samples_leaf=min_leaf, max_features=candidates, random_state=state)
        columns = np.asfortranarray(Z.take(seen, axis=0))
        with config_context(skip_parameter_validation=True):
            model.fit(columns, y[seen], None if weights is None else weights[seen], check_input=False)
        nodes = _nodes_of(model.tree_, getattr(model, "classes_", np.arange(k)))
        importances = np.abs(model.tree_.compute_feature_importances())
        trees.append(Tree(nodes, unseen, model.tree_.apply(Z[unseen]), importances))
    return trees


def join(pairs: list[list[Tree]], k: int) -> tuple[Forest, np.ndarray]:
    """One forest from `grow_pair`'s trees, and its (n, k) held-out predictions."""
    trees = [tree for pair in pairs for tree in pair]
    parts = [tree.nodes for tree in trees]
    roots = np.cumsum([0, *(len(part.column) for part in parts[:-1])], dtype=np.int32)
    forest = Forest(
        roots=roots,
        column=np.concatenate([part.column for part in parts]),
        threshold=np.concatenate([part.threshold for part in parts]),
        children=np.concatenate([part.children + root for part, root in zip(parts, roots, strict=True)]),
        starts=np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)]), dtype=np.int32),
        outputs=np.concatenate([part.outputs for part in parts]),
        values=np.concatenate([part.values for part in parts]),
    )
    leaves = np.empty((sum(len(tree.rows) for tree in pairs[0]), len(pairs)), np.int32)
    for index, (tree, root) in enumerate(zip(trees, roots, strict=True)):
        leaves[tree.rows, index // 2] = tree.leaves + root
    return forest, forest.mean_of(leaves, k)


def _nodes_of(tree: Any, outputs: np.ndarray) -> Forest:
    """A scikit-learn tree whose values belong to those classes or targets."""
    is_leaf, values = tree.children_left < 0, tree.value.reshape(tree.node_count, -1)
    node, entry = np.nonzero(values * is_leaf[:, None])
    return Forest(
        roots=np.zeros(1, np.int32),
        column=np.where(is_leaf, -1, tree.feature).astype(np.int32),
        threshold=tree.threshold.astype(np.float32),
        children=np.column_stack([tree.children_left, tree.children_right]).astype(np.int32),
        starts=np.searchsorted(node, np.arange(tree.node_count + 1)).astype(np.int32),
        outputs=outputs[entry].astype(np.int32),
        values=values[node, entry].astype(np.float32),
    )
