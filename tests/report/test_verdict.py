"""The sentences that the terminal, the page and the workbook share."""

import pytest

from dubio.report._verdict import findings, verdict_of

AUDIT = {"n_rows": 2000, "noise_rate": 0.031, "n_flagged": 0, "n_disputed": 0}
ROUND = {"n_checked": 0, "n_used": 0, "n_next": 30, "errors_next": 4, "width_next": 0.03}
CHECKS = {"noise_rate_interval": [0.02, 0.1], "checks": ROUND | {"sheet": "to-check.csv"}}
BATCH = {"n_rows": 2000, "n_new_classes": 0, "n_new": 0, "n_stray": 0}


def headline(summary):
    return verdict_of(summary).headline()


def next_steps(summary):
    return list(verdict_of(summary).next_steps())


@pytest.mark.parametrize(
    ("summary", "answer", "first_step"),
    [
        (AUDIT | {"verdict": "clean"}, "No sign", "Use the labels"),
        (AUDIT | {"verdict": "clean", "n_flagged": 2}, "2 of 2,000 rows need", "the 2 flagged rows"),
        (AUDIT | {"verdict": "errors_found", "n_flagged": 1}, "1 of 2,000 rows is", "the flagged row,"),
        (AUDIT | CHECKS | {"verdict": "errors_found"}, "About 3.1%", "Re-check the 30 rows in to-check.csv"),
        (AUDIT | {"verdict": "cannot_tell"}, "cannot tell", "Do not take this"),
        (BATCH | {"verdict": "nothing_new"}, "no stray among 2,000 rows", "Use the assigned"),
        (BATCH | {"verdict": "strays_only", "n_stray": 2}, "2 of 2,000 rows fit no", "the 2 strays"),
        (
            BATCH | {"verdict": "new_classes", "n_new_classes": 2, "n_new": 9},
            "2 new classes",
            "each new class",
        ),
        (BATCH | {"verdict": "shifted"}, "shifted", "change of instrument"),
    ],
)
def test_every_verdict_has_words_and_a_next_step(summary, answer, first_step):
    assert answer in headline(summary)
    assert first_step in next_steps(summary)[0]


def test_a_shifted_batch_is_also_told_what_it_holds():
    summary = BATCH | {"verdict": "shifted", "n_new_classes": 1, "n_new": 9, "n_stray": 10}
    assert headline(summary).endswith("With that undone, it holds 1 new class and 10 strays.")
    assert "the 10 strays" in next_steps(summary)[-1]
    assert headline(BATCH | {"verdict": "shifted"}).endswith("from the training data.")


def claims(n_tested, n_rejected, n_untested=0):
    counts = {"n_tested": n_tested, "n_rejected": n_rejected}
    return {"alpha": 0.05, "claims": counts | {"n_untested": n_untested, "classes": {"oak": counts}}}


ONE = BATCH | {"n_rows": 1}


@pytest.mark.parametrize(
    ("summary", "verdict", "start", "tone"),
    [
        (BATCH | claims(40, 0), "nothing_new", "Nothing new", "good"),
        (BATCH | claims(40, 1), "nothing_new", "1 of 40 claims is rejected, which chance can", "unsure"),
        (BATCH | claims(40, 9), "false_claims", "9 of 40 claims are rejected, more than chance", "bad"),
        (BATCH | claims(40, 2), "false_claims", "2 of 40 claims are rejected, some by more than", "bad"),
        (BATCH | claims(38, 0, 2), "cannot_tell", "2 claims could not be tested", "unsure"),
        (BATCH | {"converged": False}, "cannot_tell", "The sampler has not settled", "unsure"),
        (ONE | claims(1, 0), "nothing_new", "Accept: the sample fits its claim to be “oak”", "good"),
        (ONE | claims(1, 1), "false_claims", "Reject:", "bad"),
        (ONE | claims(0, 0, 1), "cannot_tell", "Not tested:", "unsure"),
    ],
)
def test_only_claims_that_all_stand_are_an_all_clear(summary, verdict, start, tone):
    summary = summary | {"verdict": verdict}
    assert headline(summary).startswith(start)
    assert verdict_of(summary).tone() == tone
    assert next_steps(summary)[0].startswith("Use the") == (tone == "good")


def test_an_unfamiliar_batch_asks_for_controls():
    summary = BATCH | {"verdict": "new_classes", "n_new_classes": 1, "n_new": 1900, "needs_controls": True}
    assert "drift and novelty cannot be told apart" in findings(summary)[0]
    assert "--controls" in next_steps(summary)[0]


def test_leakage_is_no_all_clear_though_the_labels_are_right():
    test = {"split": "test.csv", "n_rows": 500, "n_leaked": 200, "n_same_specimen": 0}
    splits = [test | {"accuracy": 0.95, "accuracy_without_leaked": 0.8}]
    summary = AUDIT | CHECKS | {"verdict": "clean", "splits": splits}
    assert headline(summary) == "No sign of wrong labels. 200 rows leak between splits."
    assert findings(summary)[-1].endswith(
        "a duplicate in an earlier split. Its accuracy is 95% with them, and 80% without."
    )
    assert (verdict_of(summary).tone(), "leaked rows" in next_steps(summary)[0]) == ("bad", True)


@pytest.mark.parametrize(
    ("validation", "words"),
    [
        ({"rmse": 0.51234, "bias": -0.02, "r2": 0.9731}, "RMSE 0.5123, bias -0.02, R² 0.973."),
        ({"f1": 0.714, "per_tag": []}, "F1: 0.71"),
        (
            {"accuracy": 0.76, "interval": [0.7, 0.8], "true_accuracy": 0.88, "true_interval": [0.8, 0.9]},
            "probable true labels it is 88% (80% to 90%).",
        ),
    ],
)
def test_each_kind_of_validation_has_a_sentence(validation, words):
    assert words in findings(AUDIT | CHECKS | {"verdict": "clean", "validation": validation})[-1]
