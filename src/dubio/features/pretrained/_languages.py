"""Which texts are beyond a model of English."""

import numpy as np
import polars as pl

OTHER_LETTER = r"[\p{L}--\p{Latin}--\p{Common}]"
ONLY_SYMBOLS = r"^[^\p{L}\d]*[^\p{L}\d\p{ASCII}][^\p{L}\d]*$"  # such as emoji
MOST_LOST = 0.25  # of a text's letters or tokens; a few Greek symbols leave it readable

# The commonest words. Languages that are not listed are mostly known by their accents.
ENGLISH = "the and of to in is it that for with on this my you have not are was how what can be from"
OTHERS = (
    "der die das und ist nicht ich ein eine mit von zu auf den mein meine bitte wie"  # German
    " le la les des et est une un pas je de du que pour dans mon sur avec"  # French
    " el los las por para con una es en mi se del su como"  # Spanish
    " il di che non per della mio sono ho um uma os da com meu em"  # Italian and Portuguese
    " het een van niet ik mijn voor zijn och att det inte jag og ikke jeg er"  # Dutch and Scandinavian
    " nie na jest ja ei bir ve bu yang dan tidak saya untuk ini ang ng sa ya kwa"
)
FOREIGN_WORD = rf"\b(?:{'|'.join(OTHERS.split())})\b|\w*[\p{{Latin}}--\p{{ASCII}}]\w*"
ENGLISH_WORD = rf"\b(?:{'|'.join(ENGLISH.split())})\b"


def in_other_scripts(texts: pl.Series) -> np.ndarray:
    """A mask of the texts of which much is not in the Latin script."""
    other, letters = (texts.str.count_matches(pattern) for pattern in (OTHER_LETTER, r"\p{L}"))
    found = (other > MOST_LOST * letters) | texts.str.contains(ONLY_SYMBOLS)
    return found.fill_null(False).to_numpy(writable=True)


def in_other_languages(texts: pl.Series) -> np.ndarray:
    """A mask of the texts that have more common words of other languages than of English."""
    lower = texts.str.to_lowercase()
    foreign, english = (lower.str.count_matches(pattern) for pattern in (FOREIGN_WORD, ENGLISH_WORD))
    return (foreign > english).fill_null(False).to_numpy()
