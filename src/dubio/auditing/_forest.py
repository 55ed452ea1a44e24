"""Extremely randomised trees, each grown on half of the groups and voting on the other half."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier

from ..stats._groups import deal_folds

MIN_LEAF = 2
MAX_CANDIDATES = 32  # columns tried at a split
MAX_CELLS = 100_000  # rows × candidates in one tree, which bounds its time
MAX_TREE_SHARES = 2_000_000  # rows × classes in one tree, which bounds its memory


class Forest(NamedTuple):
    """The nodes of all trees, end to end."""

    roots: np.ndarray  # (trees,)
    column: np.ndarray  # (nodes,) the column that a node tests, or -1 at a leaf
    threshold: np.ndarray  # (nodes,)
    children: np.ndarray  # (nodes, 2) where to go from a value up to the threshold, and from one above
    starts: np.ndarray  # (nodes + 1,) a leaf's entries in the next two are starts[i]:starts[i + 1]
    classes: np.ndarray
    shares: np.ndarray


class Tree(NamedTuple):
    nodes: Forest
    rows: np.ndarray  # those it did not see
    leaves: np.ndarray  # where they land


def n_pairs(n_rows: int) -> int:
    """Pairs of trees, and so held-out votes for each row. A small table can afford to quieten the seed."""
    return int(np.clip(10**7 // n_rows**2, 20, 250))


def grow_pair(
    Z: np.ndarray, y: np.ndarray, n_classes: int, groups: np.ndarray, replicates: float, seed: int
) -> list[Tree]:
    """Two trees on complementary halves of the groups. ``Z`` is float32."""
    rng = np.random.default_rng(seed)
    candidates = int(np.clip(Z.shape[1] // 2, 1, MAX_CANDIDATES))
    most = min(MAX_CELLS // candidates, MAX_TREE_SHARES // n_classes)
    halves = deal_folds(y, groups, 2, rng)
    trees, state = [], np.random.RandomState(rng.bit_generator)  # seeding a new one takes longer than a tree
    for half in (0, 1):
        seen, unseen = rng.permutation(np.flatnonzero(halves == half))[:most], np.flatnonzero(halves != half)
        model = ExtraTreeClassifier(
            min_samples_leaf=round(MIN_LEAF + replicates - 1),
            max_features=candidates,
            random_state=state,
        )
        with config_context(skip_parameter_validation=True):
            tree = model.fit(np.asfortranarray(Z.take(seen, axis=0)), y[seen], check_input=False).tree_
        trees.append(Tree(nodes_of(tree, tree.value[:, 0], model.classes_), unseen, tree.apply(Z[unseen])))
    return trees


def nodes_of(tree: Any, values: np.ndarray, classes: np.ndarray) -> Forest:
    """A scikit-learn tree whose (nodes, k) ``values`` belong to those classes, or to those targets."""
    is_leaf = tree.children_left < 0
    node, entry = np.nonzero(values * is_leaf[:, None])
    return Forest(
        roots=np.zeros(1, np.int32),
        column=np.where(is_leaf, -1, tree.feature).astype(np.int32),
        threshold=tree.threshold.astype(np.float32),
        children=np.column_stack([tree.children_left, tree.children_right]).astype(np.int32),
        starts=np.searchsorted(node, np.arange(tree.node_count + 1)).astype(np.int32),
        classes=classes[entry].astype(np.int32),
        shares=values[node, entry].astype(np.float32),
    )


def join(trees: Sequence[Tree], n_classes: int) -> tuple[Forest, np.ndarray]:
    """One forest from `grow_pair`'s trees, and its (n, k) held-out class shares."""
    parts = [tree.nodes for tree in trees]
    roots = np.cumsum([0, *(len(part.column) for part in parts[:-1])], dtype=np.int32)
    forest = Forest(
        roots=roots,
        column=np.concatenate([part.column for part in parts]),
        threshold=np.concatenate([part.threshold for part in parts]),
        children=np.concatenate([part.children + root for part, root in zip(parts, roots, strict=True)]),
        starts=np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)]), dtype=np.int32),
        classes=np.concatenate([part.classes for part in parts]),
        shares=np.concatenate([part.shares for part in parts]),
    )
    leaves = np.empty((len(trees[0].rows) + len(trees[1].rows), len(trees) // 2), np.int32)
    for index, (tree, root) in enumerate(zip(trees, roots, strict=True)):
        leaves[tree.rows, index // 2] = tree.leaves + root
    return forest, _mean_shares(forest, leaves, n_classes)


def forest_shares(forest: Forest, Z: np.ndarray, n_classes: int) -> np.ndarray:
    """(n, k) class shares of new rows. All rows descend all trees together, a level at a time."""
    n, p = Z.shape
    cells, children = Z.astype(np.float32).ravel(), forest.children.ravel()
    leaves = np.tile(forest.roots, n)
    walkers, node = np.arange(len(leaves)), leaves.copy()
    offset = walkers // len(forest.roots) * p
    while len(walkers):
        leaves[walkers] = node
        column = forest.column.take(node)
        inner = np.flatnonzero(column >= 0)
        walkers, node, offset = walkers.take(inner), node.take(inner), offset.take(inner)
        above = cells.take(offset + column.take(inner)) > forest.threshold.take(node)
        node = children.take(2 * node + above)
    return _mean_shares(forest, leaves.reshape(n, len(forest.roots)), n_classes)


def _mean_shares(forest: Forest, leaves: np.ndarray, n_classes: int) -> np.ndarray:
    n, n_votes = leaves.shape
    table = sparse.csr_array((forest.shares, forest.classes, forest.starts), (len(forest.column), n_classes))
    votes = table[leaves.ravel()]
    by_row = sparse.csr_array((votes.data, votes.indices, votes.indptr[::n_votes]), (n, n_classes))
    return by_row.toarray() / n_votes
