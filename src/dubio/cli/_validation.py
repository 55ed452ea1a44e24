"""A model's held-out results in the terminal."""

from collections.abc import Mapping
from typing import Any

from .._wording import listing, percent
from ..report._validation import accuracy_sentence
from ._terminal import MOST_LISTED, say, show_table

WIDEST_MATRIX = 6  # classes; with more, each shows only its commonest confusion


def show_validation(validation: Mapping[str, Any]) -> None:
    records, confusion = validation["per_class"], validation["confusion"]
    is_narrow = len(records) <= WIDEST_MATRIX

    def predicted(label: str) -> list[str]:
        if is_narrow:
            return [f"{confusion[label].get(other, 0):,}" for other in confusion]
        wrong = [(n, other) for other, n in confusion[label].items() if other != label]
        return [f"{max(wrong)[1]} ({max(wrong)[0]:,})" if wrong else ""]

    if len(records) > MOST_LISTED:  # the weakest first
        records = sorted(records, key=lambda record: record["sensitivity"] or 0)
    rows = [
        [
            record["label"],
            *(f"{record[name]:,}" for name in ("n_rows", "n_specimens")),
            *(
                "" if record[name] is None else percent(record[name])
                for name in ("sensitivity", "specificity")
            ),
            *predicted(record["label"]),
        ]
        for record in records[:MOST_LISTED]
    ]
    taken_for = [f"As {label}" for label in confusion] if is_narrow else ["Most often taken for"]
    show_table(["Class", "Rows", "Specimens", "Sensitivity", "Specificity", *taken_for], rows, len(records))
    say(accuracy_sentence(validation))
    if validation["features"]:
        say(f"The classes differ most in {listing(validation['features'])}.")
