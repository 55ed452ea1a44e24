import numpy as np
import polars as pl

from dubio.features._words import count_words, telling_words


def test_words_are_counted_once_a_text_and_rare_ones_are_not_kept():
    texts = pl.Series(["C# and c# and Zoë", "and C#", "c#, and Zoë!", None, "42"])
    assert count_words(texts) == (4, {"and": 3, "c#": 3}, 2)


def test_a_word_that_training_had_too_is_not_telling():
    training = count_words(pl.Series(["please book the flight"] * 50))
    texts, labels = pl.Series(["please cancel the card"] * 9 + [None]), pl.Series(["new"] * 10)
    assert telling_words(texts, labels, ["new", "absent"], training) == [("cancel", "card"), ()]


def test_texts_picked_at_random_seldom_have_a_telling_word():
    rng, words = np.random.default_rng(0), np.array([f"w{j}" for j in range(300)])
    shares = 1 / np.arange(1, 301)
    texts = pl.Series([" ".join(row) for row in rng.choice(words, (1500, 12), p=shares / shares.sum())])
    labels = pl.Series(np.arange(1200) % 60).cast(pl.String)
    found = telling_words(texts[300:], labels, labels.unique().to_list(), count_words(texts[:300]))
    assert sum(map(bool, found)) <= 3
