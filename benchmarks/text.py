"""Raw texts against their stored embeddings, and throughput against sentence-transformers."""

import os
from collections.abc import Iterator
from itertools import product
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score, average_precision_score, f1_score

from . import data
from .speed import ratio
from .verdict import Target, against_peers

FOLDER = data.SHARED / "text"
MARGIN = 0.01  # the two sets of embeddings differ slightly, which moves a figure as a seed does


def throughput(name: str, n: int) -> list[Target]:
    """Both start with the model loaded and may use every core. The cache starts empty, and is written."""
    from sentence_transformers import SentenceTransformer

    from dubio.features._columns import as_columns
    from dubio.features.blocks._block import NO_REQUEST
    from dubio.features.blocks._text import Texts

    texts, found = data.shared_table(name, FOLDER)["text"][:n].tolist(), {}
    peer = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    block, _ = Texts.learn(as_columns(["warm up"]), ("text",), None, NO_REQUEST)

    def ours() -> None:
        with TemporaryDirectory() as cache, patch.dict(os.environ, DUBIO_CACHE=cache):
            found["ours"] = block.encode(as_columns(texts), NO_REQUEST).X

    cost = ratio(ours, lambda: found.update(theirs=peer.encode(texts)))
    cosine = np.sum(found["ours"] * found["theirs"], axis=1).min()
    return [
        Target(f"embedding time / sentence-transformers, {name}", cost, "<=", 1),
        Target(f"least cosine with its embeddings, {name}", cosine, ">=", 0.9999),
    ]


def both_forms(name: str) -> Iterator[tuple[dict[str, object], Any, pd.DataFrame]]:
    table, stored = data.shared_table(name, FOLDER), np.load(FOLDER / f"{name}.npy").astype(np.float32)
    yield {"data": name, "method": "dubio"}, table["text"].to_numpy(object), table
    yield {"data": name, "method": "stored"}, stored / np.linalg.norm(stored, axis=1, keepdims=True), table


def audit() -> list[Target]:
    from dubio import LabelAuditor

    real, planted = [], []
    for name in ("noisy_agnews", "sentiment_polarity"):
        for row, X, table in both_forms(name):
            proba = LabelAuditor(random_state=0).fit(X, table["label"]).mislabel_proba_
            score = average_precision_score(table["label"] != table["true_label"], proba)
            real.append(row | {"people's errors: average precision": score})
    for name in ("clinc150", "stackoverflow"):
        for row, X, table in both_forms(name):
            train = (table["split"] == "train").to_numpy()
            truth = np.unique(table["label"][train], return_inverse=True)[1]
            y = data.flip_uniform(truth, 0.1, np.random.default_rng(0))
            flagged = LabelAuditor(random_state=0).fit(X[train], y).flagged_
            planted.append(row | {"10% uniform flips: F1": f1_score(y != truth, flagged)})
    return [
        against_peers(real, "people's errors: average precision", margin=-MARGIN),
        against_peers(planted, "10% uniform flips: F1", margin=-MARGIN),
    ]


def discovery() -> list[Target]:
    """A quarter of the classes are hidden from training, four times over."""
    from dubio import OpenSetClassifier

    rows = []
    for name, seed in product(("clinc150", "stackoverflow"), range(4)):
        for row, X, table in both_forms(name):
            y, train = table["label"].to_numpy(str), (table["split"] == "train").to_numpy()
            classes = np.unique(y[train])
            hidden = np.isin(y, np.random.default_rng(seed).permutation(classes)[: len(classes) // 4])
            train, batch = train & ~hidden, (table["split"] == "test").to_numpy() & np.isin(y, classes)
            found = OpenSetClassifier(random_state=seed).fit(X[train], y[train]).discover(X[batch])
            f1, ari = f1_score(hidden[batch], found.is_novel), adjusted_rand_score(y[batch], found.labels)
            rows.append(row | {"novel rows: F1": f1, "all rows: ARI": ari})
    return [against_peers(rows, figure, margin=-MARGIN) for figure in ("novel rows: F1", "all rows: ARI")]


def run() -> list[Target]:
    return [*throughput("stackoverflow", 1500), *throughput("noisy_agnews", 400), *audit(), *discovery()]
