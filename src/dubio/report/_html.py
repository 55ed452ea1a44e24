"""report.html, of either job."""

from dataclasses import fields

import numpy as np

from ..estimators._discovery import NewClass
from ..features._labels import group_codes
from ._audit_page import audit_page
from ._classify_page import classify_page
from ._data import ReportData
from ._originals import Originals
from ._samples import Labelled, Samples, class_codes
from ._verdict import Summary


def render_report(data: ReportData, summary: Summary) -> str:
    """``summary`` is as in summary.json."""
    groups = group_codes(data.rows.get_column("group", default=None), len(data.rows))
    samples = Samples(
        data.rows, data.X, data.features, groups, data.missing, data.uncorrected, data.specimens
    )
    if "n_flagged" in summary:
        to_check = data.rows.drop_nulls("to_check")["row"].to_numpy() - 1
        flips = np.eye(len(data.classes)) if data.flip_matrix is None else data.flip_matrix
        return audit_page(summary, samples, data.classes, flips, to_check)
    new_classes = [
        NewClass(
            **{field.name: new[field.name] for field in fields(NewClass)}
            | {"typical_rows": [row - 1 for row in new["typical_rows"]]}
        )
        for new in summary["new_classes"]
    ]
    training = None
    if (known := data.training) is not None:
        codes = class_codes(known.rows["label"], data.classes)
        training = Labelled(known.X, codes, np.array(data.classes), known.missing)
    originals = Originals(data.originals, data.label_name) if data.originals else None
    return classify_page(summary, samples, new_classes, data.draws, training, originals)
