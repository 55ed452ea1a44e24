"""A model's held-out results, as summary.json holds them."""

from typing import Any

import numpy as np

from ..estimators._validation import Validation


def summarise_validation(validation: Validation | None) -> dict[str, Any]:
    """The key ``validation``, or nothing if there was none, or only one class to choose from."""
    if validation is None or len(validation.confusion) < 2:
        return {}
    records = validation.per_class.to_dicts()
    names = [str(record["label"]) for record in records]
    return {
        "validation": {
            "accuracy": validation.accuracy,
            "interval": list(validation.interval),
            "n_rows": int(validation.confusion.sum()),
            "per_class": [record | {"label": name} for name, record in zip(names, records, strict=True)],
            "confusion": {
                name: {names[j]: int(row[j]) for j in np.flatnonzero(row)}
                for name, row in zip(names, validation.confusion, strict=True)
            },
            "features": validation.features,
        }
    }
