import numpy as np
import polars as pl
import pytest

import dubio


@pytest.fixture(scope="module")
def splits():
    """Labels that the features hardly tell, so that only a leak can be predicted well."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 6))
    table = pl.DataFrame(X, orient="row").with_columns(
        label=np.where(X[:, 0] + 2 * rng.normal(size=400) > 0, "a", "b"),
        patient=pl.format("p{}", pl.int_range(400)),
    )
    return table[:250], pl.concat([table[250:], table[:50]])


def test_rows_that_repeat_training_are_counted_and_flatter_the_accuracy(splits):
    result = dubio.audit(*splits, ignore="patient")
    first, later = result.summary["splits"]
    assert (result.summary["n_duplicates"], result.summary["n_leaked"]) == (50, 50)
    assert (first["n_leaked"], later["n_leaked"], later["n_rows"]) == (0, 50, 200)
    assert later["accuracy"] == pytest.approx(0.25 + 0.75 * later["accuracy_without_leaked"])
    assert result.rows["leaked"].to_list() == [False] * 400 + [True] * 50
    assert result.needs_action


def test_a_column_names_the_splits_in_any_order(splits):
    table = pl.concat(
        [splits[1].with_columns(part=pl.lit("test")), splits[0].with_columns(part=pl.lit("train"))]
    )
    summary = dubio.audit(table, split="part", ignore="patient").summary
    assert [(one["split"], one["n_leaked"]) for one in summary["splits"]] == [("train", 0), ("test", 50)]
    assert "part" not in summary["features"]


def test_a_specimen_in_two_splits_leaks_without_a_duplicate(splits):
    test = splits[1][:150].with_columns(splits[1]["patient"][:150].clone().scatter([0, 1], ["p3", "p4"]))
    result = dubio.audit(splits[0], test, group="patient")
    later = result.summary["splits"][1]
    assert (later["n_leaked"], later["n_same_specimen"]) == (0, 2)
    assert result.needs_action


def test_duplicates_within_a_split_are_no_leak(splits):
    summary = dubio.audit(pl.concat([splits[0], splits[0][:20]]), splits[1][:150], ignore="patient").summary
    assert (summary["n_duplicates"], summary["n_leaked"]) == (20, 0)
