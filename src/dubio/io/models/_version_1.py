"""The migration from model format 1, which dubio 1.0.0 wrote.

Its settings, encoder and classifier are stored as format 2 stores them. An auditor has results but no
rows. A classifier has the numeric columns of the rows that its audit trusted.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._classifier_1 import Classifier1
from ._encoder import read_encoder
from ._records import from_plain
from ._schema import Audit, Model, Rows, Settings


def migrate(manifest: dict[str, Any], fetch: Callable[[str], np.ndarray]) -> Model:
    def read(node: Any, hint: Any = np.ndarray) -> Any:
        return from_plain(node, hint, fetch)

    state, kind = manifest["state"], manifest["estimator"]
    encoder, classes = read_encoder(state["encoder"], 1, fetch), read(state["classes"])
    classifier = read(state["model"] if kind == "LabelAuditor" else state["model"]["classifier"], Classifier1)
    width = len(classifier.members.scaling.low)
    rows, audit, seed = Rows(np.empty((0, width)), np.empty(0, int), None, None), None, 0
    if kind == "LabelAuditor":
        audit = read(state | {"labels": state["recorded"], "suggested": state["suggested_labels"]}, Audit)
        audit = audit._replace(suggested=np.searchsorted(classes, audit.suggested))
    elif known := state["model"]["known"]:
        X, seed = read(known["X"]), read(state["model"]["seed"], int)
        padding = [(0, 0), (0, width - X.shape[1])]
        missing = (
            np.pad(np.zeros(X.shape, bool), padding, constant_values=True) if encoder.categories else None
        )
        rows = Rows(np.pad(X, padding), read(known["label"]), read(known["group"]), missing)
    settings, notes = read(manifest["settings"], Settings), read(state["notes"], list[str])
    return Model(kind, settings, encoder, classes, notes, rows, seed, audit, classifier)
