import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dubio.features._labels import encode_labels, factorise, group_codes, match_labels
from dubio.features._tags import read_tags
from dubio.features._values import read_values


@pytest.mark.parametrize(
    ("y", "classes", "kind"),
    [
        (["b", None, "a", "b"], ["a", "b"], "U"),
        (["b", float("nan"), "a", "b"], ["a", "b"], "U"),
        (np.array(["b", "  ", "a", "b"]), ["a", "b"], "U"),
        (["b", pd.NA, "NA", "b"], ["NA", "b"], "U"),
        ([70, None, 3, 70], [3, 70], "i"),
        ([True, None, False, True], [False, True], "b"),
        (np.array([2.5, np.nan, 0.5, 2.5]), [0.5, 2.5], "f"),
        (pd.Series([70, None, 3, 70], dtype="Int64"), [3, 70], "i"),
        (pd.Series(["b", None, "a", "b"], dtype="category"), ["a", "b"], "U"),
        (pd.Series([True, None, False, True], dtype="boolean"), [False, True], "b"),
        (pl.Series([70, None, 3, 70]), [3, 70], "i"),
        (pl.Series(["b", None, "007", "b"], dtype=pl.Categorical), ["007", "b"], "U"),
    ],
)
def test_labels_keep_their_type_and_blanks_are_unlabelled(y, classes, kind):
    labels = encode_labels(y, 4)
    assert labels.classes.tolist() == classes
    assert labels.classes.dtype.kind == kind
    assert labels.codes.tolist() == [1, -1, 0, 1]


def test_case_and_outer_spaces_make_one_class_under_its_commonest_spelling():
    labels = encode_labels(["Rosa", "rosa ", "Rosa", "ROSA", "Kama", None], 6)
    assert labels.classes.tolist() == ["Kama", "Rosa"]
    assert labels.codes.tolist() == [1, 1, 1, 1, 0, -1]
    assert "'rosa '" in labels.notes[0]


@given(st.lists(st.sampled_from(["a", "B", "c c", "7", "007", None]), min_size=1).filter(any))
def test_codes_spell_the_labels_again(y):
    labels = encode_labels(y, len(y))
    assert [None if code < 0 else labels.classes[code] for code in labels.codes] == y


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([f"s{i}" for i in range(40)], "Nearly every label differs"),
        (np.linspace(0, 1, 40), "continuous.*ValueAuditor"),
        ([None] * 40, "Every label is blank"),
        (["a"] * 39, "40 rows of data but 39 labels"),
    ],
)
def test_a_column_that_cannot_be_labels_is_refused(y, message):
    with pytest.raises(ValueError, match=message):
        encode_labels(y, 40)


def test_too_many_classes_are_refused():
    with pytest.raises(ValueError, match="limit is 5,000"):
        encode_labels(np.arange(18_000) % 6000, 18_000)


def test_a_row_with_a_blank_group_stands_alone():
    assert group_codes(["p", None, "p", None, "q"], 5).tolist() == [0, 2, 0, 3, 1]


def test_a_whole_number_is_one_class_with_or_without_its_decimals():
    labels = encode_labels(["1", "1.0", "1", "2,0", "2", "2", "01"], 7)
    assert labels.classes[labels.codes].tolist() == ["1", "1", "1", "2", "2", "2", "01"]


def test_classes_that_differ_only_in_case_need_saying_so():
    y = ["AA", "Aa", "aa"] * 4
    with pytest.raises(ValueError, match=r"differ only in case.*--exact-labels"):
        encode_labels(y, 12)
    assert encode_labels(pl.Series(y, dtype=pl.Enum(y[:3])), 12).classes.tolist() == y[:3]


def test_values_match_a_class_exactly_or_else_by_their_spelling():
    classes = np.array(["1", "AA", "Aa", "Oak"])
    assert match_labels(["1.0", "Aa", "aa", " oak", None, "elm"], classes).tolist() == [0, 2, -1, 3, -1, -1]
    assert match_labels(np.array([2.0, np.nan]), np.array([1, 2])).tolist() == [1, -1]


@pytest.mark.parametrize(("n", "digits"), [(90, 1), (5000, 1), (60, 0)])
def test_a_rounded_measurement_is_no_label(n, digits):
    y = np.random.default_rng(0).normal(15, 2 * 10 ** (1 - digits), n).round(digits)
    with pytest.raises(ValueError, match=r"measurement.*--value"):
        encode_labels(y.astype(str), n)
    assert len(encode_labels(np.arange(120) % 12 / 2, 120).classes) == 12


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        ([-1, 0, 1, 2], [0, 1, 2]),
        ([-999.0, 0.0, 1.0], [0, 1]),
        (["-1", "ash", "oak"], ["ash", "oak"]),
        ([-1, 1], [-1, 1]),
        ([-1, 0, 1], [-1, 0, 1]),
        ([-2, -1, 0, 1, 2], [-2, -1, 0, 1, 2]),
        (pl.Series(["-1", "1", "2"], dtype=pl.Enum(["-1", "1", "2"])), ["-1", "1", "2"]),
    ],
)
def test_a_lone_minus_one_is_no_label_unless_it_is_part_of_a_scale(y, classes):
    labels = encode_labels(y, len(y))
    assert labels.classes.tolist() == classes
    assert labels.classes[labels.codes[labels.codes >= 0]].tolist() == classes


@pytest.mark.parametrize(
    "names",
    [
        ["a;b", "b;a", "c"],
        ["a", "b", "a|b"],
        ["a, b", "b, c", "a, c", "c, d"],
        ["['a']", "['b']", "['a', 'b']"],
    ],
)
def test_joined_tags_are_no_classes(names):
    with pytest.raises(ValueError, match=r"--tags.*--exact-labels"):
        encode_labels(names * 5, 5 * len(names))


@pytest.mark.parametrize(
    "names",
    [
        ["Cancer", "Cancer, lung", "Cancer, skin"],
        ["1", "1,5", "2", "2,5"],
        ["red;S", "red;L", "tan;S", "tan;L"],
    ],
)
def test_a_class_may_have_a_separator_in_its_name(names):
    assert encode_labels(names * 5, 5 * len(names)).classes.tolist() == sorted(names)


@given(st.lists(st.sampled_from(["a", "é", "B", " ", "", "10", "9", None]), min_size=1))
def test_polars_text_is_coded_as_a_list_is(entries):
    expected = factorise(entries, len(entries), "labels")
    for dtype in (pl.String, pl.Categorical, pl.Enum(["9", "é", "a", "B", " ", "", "10", "unused"])):
        found = factorise(pl.Series(entries, dtype=dtype), len(entries), "labels")
        assert (found.classes.tolist(), found.codes.tolist()) == (expected[0].tolist(), expected[1].tolist())


@pytest.mark.parametrize(
    ("classes", "written", "codes"),
    [
        (["01", "02", "1.50"], ["1", "2.0", "1,5", "3"], [0, 1, 2, -1]),
        (["1", "1.1"], ["01", "1.10"], [0, -1]),
        (["01", "001"], ["1"], [-1]),
        (["1-2", "3-5", "10-20"], ["02-Jan", "Mar-05", "Oct-20", "04-Jan", "2-1"], [0, 1, 2, -1, -1]),
        (["1-2", "3-5", "10-20"], ["2024-02-01 00:00:00", "3/5/2024", "2020-10-01"], [0, 1, 2]),
        (["1-2", "2-1"], ["02-Jan"], [-1]),
        (["SEPT2", "MARCH1"], ["02-Sep", "1-Mar"], [0, 1]),
        (["2024-01-02", "Jan-23"], ["2024-02-01", "Jan-25"], [-1, -1]),
    ],
)
def test_a_class_is_known_again_after_a_spreadsheet_has_changed_it(classes, written, codes):
    assert match_labels(written, np.array(classes)).tolist() == codes


def test_masked_labels_are_blank():
    assert encode_labels(np.ma.masked_equal([3, -9, 5, 3], -9), 4).codes.tolist() == [0, -1, 1, 0]


def names_of(groups):
    names, codes, _ = factorise(groups, len(groups), "groups")
    return [names[code] if code >= 0 else None for code in codes]


@pytest.mark.parametrize("form", [pd.MultiIndex.from_tuples, list, pd.Series])
def test_each_tuple_is_a_group(form):
    groups = form([("a", 1), ("a", 2), ("a", 1), ("b", 1)])
    assert names_of(groups) == ["a / 1", "a / 2", "a / 1", "b / 1"]


def test_a_blank_group_has_no_name():
    assert names_of([7, None, 7, 3]) == [7, None, 7, 3]


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.Index, pd.array, pd.Categorical, pl.Series])
def test_every_kind_of_label_is_read_from_every_kind_of_column(form):
    column = form([2, 7, 2])
    assert encode_labels(column, 3).classes.tolist() == read_tags(column, 3).classes.tolist() == [2, 7]
    assert read_values(column, 3).codes.tolist() == [2, 7, 2]


@pytest.mark.parametrize("form", [pd.Series, pd.array, pd.DataFrame])
def test_dates_name_groups_and_a_missing_one_is_blank(form):
    days = [pd.Timestamp("2024-03-01"), None, pd.Timestamp("2024-01-02")]
    assert names_of(form(days)) == days
