"""What texts' letters and words tell: which are not English, and what sets some apart from the rest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

WORD = r"\p{L}[\w'’]*\w[+#]*|\p{L}[+#]+"  # two characters or more, as in c#
MOST_KEPT, FEWEST_TEXTS = 5000, 3  # rarer words are no use as a background, and may be names
MOST_TELLING = 8
FALSE_WORD_RATE = 0.05  # the chance of naming any word, for texts that were picked at random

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


class WordCounts(NamedTuple):
    n_texts: int
    common: dict[str, int]  # word: the texts that have it
    rare: int  # no other word is in more texts than this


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


def count_words(texts: pl.Series) -> WordCounts:
    counts = _texts_per_word(texts)
    kept = counts.head(MOST_KEPT).filter(pl.col("len") >= FEWEST_TEXTS)
    rare = counts["len"][len(kept)] if len(counts) > len(kept) else 0
    return WordCounts(texts.count(), dict(kept.iter_rows()), rare)


def telling_words(
    texts: pl.Series, labels: pl.Series, classes: Sequence[str], training: WordCounts
) -> list[tuple[str, ...]]:
    """For each class, the words that its texts have more often than the other and the training texts do.

    They are ranked by what each adds to the Kullback-Leibler divergence, which favours words that are common
    within the class and rare outside it, and must pass Fisher's exact test with Bonferroni's correction.
    """
    from scipy.stats import hypergeom  # slow to import

    in_batch = dict(_texts_per_word(texts).iter_rows())
    n_all, n_tested = texts.count() + training.n_texts, len({*in_batch, *training.common})

    def telling(inside: pl.Series) -> tuple[str, ...]:
        counts = _texts_per_word(inside)
        words, here = counts["word"].to_list(), counts["len"].to_numpy().astype(np.int64)
        overall = np.array([in_batch[word] + training.common.get(word, training.rare) for word in words])
        divergence = here * np.log(here * n_all / (inside.count() * overall))
        best = np.argsort(-divergence, kind="stable")[:MOST_TELLING]
        chance = hypergeom.sf(here[best] - 1, n_all, overall[best], inside.count())
        return tuple(words[j] for j in best[chance * n_tested < FALSE_WORD_RATE])

    return [telling(texts.filter(labels == name)) for name in classes]


def _texts_per_word(texts: pl.Series) -> pl.DataFrame:
    """The commonest first."""
    words = texts.str.to_lowercase().str.extract_all(WORD).list.unique().drop_nulls()
    words = words.filter(words.list.len() > 0).explode()
    return words.to_frame("word").group_by("word").len().sort("len", "word", descending=[True, False])
