"""The words that set some texts apart from the others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

WORD = r"\p{L}[\w'’]*\w[+#]*|\p{L}[+#]+"  # two characters or more, as in c#
MOST_KEPT, FEWEST_TEXTS = 5000, 3  # rarer words are no use as a background, and may be names
MOST_TELLING = 8
FALSE_WORD_RATE = 0.05  # the chance of naming any word, for texts that were picked at random


class WordCounts(NamedTuple):
    n_texts: int
    common: dict[str, int]  # word: the texts that have it
    rare: int  # no other word is in more texts than this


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
