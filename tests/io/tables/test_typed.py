"""Tables that carry their own types: frames, JSON Lines and folders of Parquet files."""

import datetime
import gzip
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from dubio import read_table
from dubio._errors import InputError
from dubio.features._columns import as_text
from dubio.io._formats import frame_table, read_source
from dubio.io._overrides import Reading
from dubio.io._parquet_folder import open_parquet

COLUMNS = {
    "label": [1.0, None, 2.0],
    "n": [2**60 + 1, -1, 3],
    "ok": [True, False, True],
    "e": [[1, 1.5], None, [2.5, 3]],
    "tags": [["a", "b"], [], None],
    "codes": [[1], [1, 2], [3]],
    "day": [datetime.datetime(2024, 1, 2), None, datetime.datetime(2024, 1, 3)],
}


@pytest.mark.parametrize("make", [pd.DataFrame, lambda data: pl.LazyFrame(data, strict=False)])
def test_a_frame_is_read_as_its_parquet_file_is(tmp_path, make):
    pl.DataFrame(COLUMNS, strict=False).write_parquet(tmp_path / "t.parquet")
    how = Reading(text_columns=["codes"], missing=("n=-1",))
    frame = frame_table(make(COLUMNS), how).frame
    assert_frame_equal(frame, read_source(tmp_path / "t.parquet", how).frame)
    assert frame.row(0)[:-1] == ("1", 2**60 + 1, True, 1, 1.5, ["a", "b"], [1])
    assert frame.row(1) == (None, None, False, None, None, [], [1, 2], None)


def test_pandas_own_types():
    frame = pd.DataFrame(
        {
            "n": pd.array([1, None], "Int64"),
            "ok": pd.array([True, None], "boolean"),
            "kind": pd.Categorical([3, None]),
            "mixed": [1.5, "n.d."],
            "at": pd.to_datetime(["2024-01-02", None], utc=True),
            "took": pd.to_timedelta([1, None], "s"),
            "e": [np.ones(1, np.float32), np.zeros(1, np.float32)],
        }
    )
    assert frame_table(frame).frame.rows() == [
        (1, True, "3", "1.5", datetime.datetime(2024, 1, 2), datetime.timedelta(seconds=1), 1),
        (None, None, None, "n.d.", None, None, 0),
    ]


def test_any_column_can_be_had_as_text():
    frame = pl.DataFrame(
        {"a": [datetime.timedelta(hours=1), None], "b": [b"oak\xff", None], "c": [[1, 2], None]}
    )
    assert [as_text(column).to_list() for column in frame] == [
        [t, None] for t in ("1:00:00", r"oak\xff", "1;2")
    ]


def test_json_lines(tmp_path):
    content = (
        '\ufeff{"text": "a, \\"b\\"", "label": 1, "meta": {"x": 1}, "spans": [{"end": 3}]}\r\n\r\n'
        '{"label": "oak", "meta": {"x": 2.5}, "tags": ["a", "b"], "spans": []}\r\n'
    )
    (tmp_path / "t.jsonl.gz").write_bytes(gzip.compress(content.encode()))
    table = read_source(tmp_path / "t.jsonl.gz")
    assert table.source.to_list() == [1, 3]
    assert table.frame.drop("spans").to_dict(as_series=False) == {
        "text": ['a, "b"', None],
        "label": ["1", "oak"],
        "meta.x": [1, 2.5],
        "tags": [None, ["a", "b"]],
    }


def test_lists_of_tokens_are_no_vectors(tmp_path):
    (path := tmp_path / "t.jsonl").write_text('{"tokens": [1, 2, 3]}\n{"tokens": [4]}\n')
    assert read_table(path)["tokens"].to_list() == [[1, 2, 3], [4]]
    path.write_text('{"e": [0.5, 1.5]}\n{"e": [2.5]}\n')
    with pytest.raises(InputError, match="vectors of 2 lengths"):
        read_table(path)


@pytest.mark.parametrize(("content", "line"), [('{"a": 1}\n{"a": \n', 2), ('[{"a": 1}]', 1)])
def test_other_json_is_refused(tmp_path, content, line):
    (tmp_path / "t.json").write_text(content)
    with pytest.raises(InputError, match=f"Line {line} is not one JSON object"):
        read_table(tmp_path / "t.json")


def test_parts_that_differ_share_one_schema(tmp_path):
    parts = {
        "part-2": pl.DataFrame({"x": [1], "kind": pl.Series(["u"], dtype=pl.Enum(["u", "v"]))}),
        "part-10": pl.DataFrame(
            {"e": [[0.5, 1.5]], "label": "a", "kind": pl.Series(["v"], dtype=pl.Enum(["v", "u"])), "x": 2.5}
        ),
    }
    for name, part in parts.items():
        part.write_parquet(tmp_path / name)
    for name in ("README.md", "LICENSE", "_SUCCESS", "schema.json"):
        (tmp_path / name).write_text("about")
    whole = read_table(tmp_path)
    assert whole.columns == ["x", "kind", "e_1", "e_2", "label"]
    assert whole.rows() == [(1, "u", None, None, None), (2.5, "v", 0.5, 1.5, "a")]
    files = pickle.loads(pickle.dumps(open_parquet(tmp_path)))
    assert_frame_equal(pl.concat(frame_table(files.scan(file)).frame for file in files.lengths), whole)


def test_no_file_of_a_parquet_folder_is_passed_over_in_silence(tmp_path):
    for k in range(2):
        pl.DataFrame({"x": [k]}).write_parquet(tmp_path / f"{k}.parquet")
    (tmp_path / "2.csv").write_text("x\n2\n")
    with pytest.warns(UserWarning, match=r"not Parquet: '2\.csv'"):
        assert len(read_table(tmp_path)) == 2
    (tmp_path / "3.parquet").write_text("cut")
    with pytest.raises(InputError, match=r"3\.parquet' is not readable"):
        read_table(tmp_path)
