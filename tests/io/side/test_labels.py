"""Labels in a file or a frame of their own reach their own rows."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from dubio import read_table
from dubio._errors import InputError
from dubio.io._formats import frame_table
from dubio.io._overrides import Reading
from dubio.io.side._fingerprints import fingerprints
from dubio.io.side._labels import with_labels


def labelled(frame, labels, **options):
    return with_labels(frame_table(frame), labels, Reading(**options), frame).frame


def test_labels_go_by_id_by_row_or_in_order(table, saved):
    bare, labels = table.drop("label"), table["label"]
    for source in [
        saved("\n".join(labels), "1.txt"),
        saved(table.select("label", ID=pl.col("id").cast(int)).reverse(), "2.csv"),
        saved(table.select("label").with_row_index("row", 1).reverse(), "3.xlsx"),
        saved(table.select("id", "label").reverse(), "4.csv", include_header=False),
        saved(table.select(sample="id", label="label").reverse(), "5.csv"),
        table.select("id", "label").reverse(),
        labels,
        labels.to_list(),
    ]:
        assert labelled(bare, source)["label"].equals(labels), source


def test_a_series_goes_by_the_frames_index(table):
    frame = pd.DataFrame(table.to_dict(as_series=False), index=np.arange(36)[::-1] + 5)
    found = labelled(frame.drop(columns="label"), frame["label"].sort_index()[1:])["label"]
    assert found.to_list() == [*table["label"][:-1], None]


def test_a_specimens_label_goes_to_its_replicates_and_the_rest_are_blank(table, saved):
    bare = saved(
        table.drop("label", "id").with_columns(tree=pl.format("t{}", pl.int_range(36) // 3)), "t.csv"
    )
    with pytest.warns(UserWarning, match="There is no row for 't2'"):
        found = read_table(bare, labels=saved("tree;label;age\nt1;elm;3,5\nt0;ash;1,5\n"))
    assert found.select("label", "age")[:7].rows() == [("ash", 1.5)] * 3 + [("elm", 3.5)] * 3 + [(None, None)]


def test_the_readers_options_reach_the_labels(table, saved):
    source = saved("id,label\n001,вяз\n002,-9\n", encoding="cp1251")
    found = labelled(table.drop("label"), source, missing=("-9",), encoding="cp1251")
    assert found["label"][:2].to_list() == ["вяз", None]


def test_ids_under_another_name_are_found_and_numbered_classes_are_not_ids(table, saved):
    bare = table.drop("label").with_columns(id=pl.format("T{}", "id"))
    source = saved(table.select("label", tree=bare["id"]).reverse())
    assert labelled(bare, source)["label"].equals(table["label"])
    kinds = pl.DataFrame({"kind": np.arange(36) % 3 + 1, "site": "north"})
    assert labelled(table.drop("label"), saved(kinds))["kind"].equals(kinds["kind"])


def test_ids_that_the_table_lacks_are_not_passed_over(table, saved):
    bare = table.drop("label").with_columns(id=pl.format("T{}", "id"))
    with pytest.raises(InputError, match="there is no 'Z036'"):
        labelled(bare, saved(table.select("label", tree_id=pl.format("Z{}", "id")).reverse()))
    assert labelled(bare, saved(table.select("label").with_row_index("tree_id")))["label"].equals(
        table["label"]
    )


def test_a_fingerprint_guards_the_rows_numbers(table, saved, dataset):
    bare, marks = table.drop("label", "id"), fingerprints(dataset(table.drop("id")), np.arange(36))
    source = saved(table.select("label", marks).with_row_index("row", 1))
    assert labelled(bare, source)["label"].equals(table["label"])
    with pytest.raises(InputError, match="table has changed"):
        labelled(bare.reverse(), source)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,label\n003,ash\n003,elm\n", "line 3 .* listed again"),
        ("id,label\n001,ash\n", "'001' names 2 rows"),
        ("id,label\nx,ash\n", "of this table"),
        ("row,label\n0,ash\n1,ash\n", "counted from 1"),
        ("name,label\nx,ash\n", "1 label for 36 samples"),
    ],
)
def test_what_could_be_a_wrong_match_is_refused(table, saved, text, cause):
    with pytest.raises(InputError, match=cause):
        labelled(table.drop("label").with_columns(pl.col("id").replace("002", "001")), saved(text))
