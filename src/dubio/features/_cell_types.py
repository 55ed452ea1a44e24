"""Whether a column of text holds numbers: one rule for a file's cells and a frame's."""

import numpy as np
import polars as pl

# Blanks, and spreadsheets' errors in several languages. "NA" and "none" may be real classes.
MISSING_TEXT = (
    *("", "n/a", "#div/0!", "#n/a", "#name?", "#null!", "#num!", "#ref!", "#value!", "#spill!", "#calc!"),
    *("#nv", "#wert!", "#zahl!", "#bezug!", "#valeur!", "#n/d", "#¡div/0!"),
)
MISSING_NUMBER = (*MISSING_TEXT, "na", "n.a.", "<na>", "nan", "null", "none", "-", "--", "–", "—", ".", "?")
CODE = r"^(?:0[0-9]+|[0-9]{19,})$"  # as a number it would lose digits
MAX_STRAY_SHARE = 0.2  # of a numeric column's cells; a single stray is always allowed
MANY_VALUES, FEW_WORDS = 10, 3  # measurements stay numeric however often "n.d." stands among them


def holds_numbers(cells: pl.Series, number: np.ndarray, word: np.ndarray) -> bool:
    """The masks mark the cells that are numbers, and those that are neither numbers nor missing."""
    n_numbers, n_words = number.sum(), word.sum()
    if n_words <= min(n_numbers, max(1, MAX_STRAY_SHARE * (n_numbers + n_words))):
        return True
    return cells.filter(number).n_unique() >= MANY_VALUES and cells.filter(word).n_unique() <= FEW_WORDS
