"""Votes reach their own rows, in the layouts that people and labelling tools write."""

import json

import numpy as np
import polars as pl
import pytest

from dubio._errors import InputError
from dubio.features._source import Part
from dubio.io._column_roles import ColumnRoles
from dubio.io._dataset import join_inputs
from dubio.io._input import Input
from dubio.io._overrides import Reading
from dubio.io.side._votes import items_of, read_votes


@pytest.fixture
def long(table):
    """Three annotators, of whom cy calls every fifth tree an ash."""
    rows = table.with_row_index("row", 1).with_columns(image=pl.format("trees/{}.jpg", "id"))
    slip = (pl.col("annotator") == "cy") & (pl.col("row") % 5 == 0)
    votes = rows.join(pl.DataFrame({"annotator": ["ann", "bo", "cy"]}), how="cross")
    return votes.with_columns(label=pl.when(slip).then(pl.lit("ash")).otherwise("label"))


def cast(data, source, **options):
    return sorted(read_votes(data, source, **options)[0].rows())


def alone(source, label=None):
    table, id = items_of(source, Reading(), label=label)
    one = Input(source, "votes", table, (Part(table.frame, len(table.frame)),))
    return cast(join_inputs([one], [ColumnRoles(id=id)], Reading(), map), source, label=label)


def expected(long):
    return sorted(long.select(pl.col("row") - 1, "annotator", "label").rows())


def test_every_layout_gives_the_same_votes(dataset, table, long, saved):
    turk = long.select(
        HITId=pl.format("H{}", "row"), WorkerId="annotator", AssignmentStatus=pl.lit("Approved"),
        **{"Input.id": "id", "Answer.species": "label"},
    )  # fmt: skip
    rejected = turk[:2].with_columns(WorkerId=pl.lit("spam"), AssignmentStatus=pl.lit("Rejected"))
    prodigy = (
        {"id": id, "accept": [label], "answer": "accept", "_annotator_id": who}
        for id, who, label in long.select("id", "annotator", "label").rows()
    )
    for source in [
        long.select("row", "annotator", "label"),
        saved(long.select("label", "annotator", "id"), "1.csv"),
        saved(long.select("annotator", "id", "label"), "2.csv", include_header=False),
        saved(long.select(tree="id", who="annotator", said="label"), "3.xlsx"),
        saved(long.pivot("annotator", index="id", values="label"), "4.csv"),
        long.pivot("annotator", index="id", values="label").drop("id"),
        saved(long.pivot("annotator", index="id", values="label").with_columns(note=pl.lit("seen")), "7.csv"),
        long.select("id", "label", annotator=long["annotator"].clone().scatter(3, "ＡＮＮ")),
        saved(pl.concat([turk, rejected]), "5.csv"),
        saved("\n".join(map(json.dumps, prodigy)), "6.jsonl"),
    ]:
        assert cast(dataset(table), source) == alone(source) == expected(long), source


def test_label_studios_own_task_numbers_are_not_the_tables_ids(dataset, table, long, saved):
    export = saved(
        long.select(
            "annotator", annotation_id=pl.int_range(108), id=37 - pl.col("row"), species="label",
            image=pl.format("/data/upload/1/0a1b2c3d-{}.jpg", "id"),
        )
    )  # fmt: skip
    data = dataset(table.with_columns(image=pl.format("trees/{}.jpg", "id")), id="id", image=("image",))
    assert cast(data, export) == alone(export, "species") == expected(long)
    with pytest.raises(InputError, match="as votes on other rows would"):
        cast(dataset(table, id="id"), export)


def test_a_frames_column_with_no_name_may_hold_the_items(long):
    assert alone(long.select(pl.col("id").alias(""), who="annotator", said="label")) == expected(long)


def test_a_vote_on_no_item_is_refused_by_the_files_own_heading(long):
    with pytest.raises(InputError, match="line 2 of votes, there is no 'task'"):
        alone(long.select("annotator", "label", task=long["id"].clone().scatter(1, None)))


def test_a_code_for_no_vote_blanks_votes_and_not_rows(dataset, table, saved):
    data = dataset(table, Reading(missing=("2",)))
    assert cast(data, saved("row,annotator,label\n1,2,ash\n2,1,ash\n2,2,2\n")) == [
        (0, "2", "ash"),
        (1, "1", "ash"),
    ]


def test_votes_that_could_be_of_other_rows_are_refused(dataset, table, long):
    by_row, by_id = (long.select(key, "annotator", "label") for key in ("row", "id"))
    shuffled = table.sample(fraction=1, shuffle=True, seed=0)
    assert {shuffled["id"][row] for row, _, label in cast(dataset(shuffled), by_id) if label == "oak"} <= {
        *table["id"][24:]
    }
    for frame, votes, cause in [
        (shuffled, by_row, "as votes on other rows would"),
        (table.with_columns(pl.col("id").replace("002", "001")), by_id[:3], "'001' names 2 rows"),
        (table[1:], by_id, "there is no '001'"),
        (table, by_row.with_columns(pl.col("row") - 1), "counted from 1"),
        (table, long.select("annotator", "label", annotation_id="row"), "which is which"),
        (table, table, "Votes need the columns"),
    ]:
        with pytest.raises(InputError, match=cause):
            cast(dataset(frame), votes.clone())


def test_unnamed_columns_that_could_be_either_are_refused(saved):
    workers, items = np.divmod(np.arange(120), 4)
    text = "".join(
        f"w{worker},t{item},{'ab'[item % 2]}\n" for worker, item in zip(workers, items, strict=True)
    )
    with pytest.raises(InputError, match=r"which of .* holds the items"):
        alone(saved(text))
