"""The page of an audit."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._wording import probability
from ._audit import LEAST_FLIP, MOST_FLIP_CLASSES, AuditView, flip_figure, wrong_shares
from ._page import list_rows, render
from ._samples import Samples
from ._store import Store
from ._text import shown
from ._verdict import Summary


def audit_page(
    summary: Summary, samples: Samples, classes: Sequence[object] | np.ndarray, flip_matrix: np.ndarray
) -> str:
    """The report of an audit. ``summary`` is the contents of summary.json."""
    view, store = AuditView(samples), Store()
    figures = {"map": store.add(view.map())}
    if summary["verdict"] != "cannot_tell" and wrong_shares(flip_matrix).max() > LEAST_FLIP:
        figures["flips"] = store.add(flip_figure(classes, flip_matrix))
    return render(
        "audit.html",
        summary,
        samples,
        store,
        figures=figures,
        listing=list_rows(view, view.notable, view.given >= 0, store, _why_suspect),
        confusions=view.confusions(),
        n_mapped=len(view.mapped),
        n_unlabelled=int(np.sum(view.given < 0)),
        n_classes=len(classes),
        n_flip_classes=min(len(classes), MOST_FLIP_CLASSES),
    )


def _why_suspect(record: dict[str, Any]) -> str:
    given, suggested = shown(record["label"]), shown(record["suggested_label"])
    if record["status"] == "unlabelled":
        return f"It has no label, and looks most like “{suggested}”."
    chance = f"The chance that its label is wrong is {probability(record['mislabel_proba'])}."
    if given == suggested:
        return f"Labelled “{given}”, and no one other class fits better. {chance}"
    return f"Labelled “{given}”, but it looks more like “{suggested}”. {chance}"
