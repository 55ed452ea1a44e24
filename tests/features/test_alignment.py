import numpy as np
import pandas as pd
import pytest

from dubio import OpenSetClassifier
from dubio.features._alignment import aligned

X = pd.DataFrame({"x": [1, 2, 3]}, index=["c", "a", "b"])
Y = pd.Series([30, 10, 20], index=X.index)


def test_a_series_a_frame_or_a_dict_follows_the_index():
    longer = pd.concat([Y.sort_index(), pd.Series({"z": 0})])
    for given in (Y, Y.sort_index(), Y.sort_index().to_frame(), Y.sort_index().to_dict(), longer):
        assert np.ravel(aligned(given, "y", X)).tolist() == [30, 10, 20]
    assert aligned(Y.sort_index(), "checked", X.to_numpy(), Y).tolist() == [30, 10, 20]


def test_some_rows_may_have_no_entry():
    assert aligned({"b": 7}, "checked", X, partial=True) == [None, None, 7]
    assert aligned({2: 7}, "checked", X.to_numpy(), partial=True) == [None, None, 7]
    short = aligned(Y[["b"]], "checked", X, partial=True)
    assert (short.isna().tolist(), repr(short["b"])) == ([True, True, False], "20")


def test_an_index_that_only_counts_is_no_key():
    assert aligned(Y.reset_index(drop=True), "y", X).tolist() == [30, 10, 20]
    assert aligned(Y, "y", X.reset_index(drop=True)).tolist() == [30, 10, 20]
    assert aligned(Y, "y", X.to_numpy()).tolist() == [30, 10, 20]
    with pytest.warns(UserWarning, match="by its index"):
        assert aligned(pd.Series([10, 20, 30]), "y", X.set_axis([2, 0, 1])).tolist() == [30, 10, 20]


@pytest.mark.parametrize(
    ("given", "partial", "cause"),
    [
        (Y[:2], False, "no entry for the table's 'b'"),
        (Y.set_axis(["a", "b", "z"]), False, "no entry for the table's 'c'"),
        ({"z": 1}, True, "entries for 'z'"),
        (Y.set_axis(["a", "a", "b"]), True, "repeats"),
    ],
)
def test_what_does_not_fit_the_index_is_refused(given, partial, cause):
    with pytest.raises(ValueError, match=cause):
        aligned(given, "y", X, partial=partial)


def test_claims_groups_and_controls_follow_their_rows():
    rng = np.random.default_rng(0)
    labels = pd.Series(np.repeat(["ash", "elm"], 60)).sample(frac=1, random_state=0)
    frame = pd.DataFrame(rng.normal(size=(120, 3)) + 9 * (labels == "elm").to_numpy()[:, None], labels.index)
    model = OpenSetClassifier(random_state=0).fit(frame[:80], labels[:80])

    def found(order):
        claimed, controls = order(labels[80:100]), (frame[100:], order(labels[100:]))
        return model.discover(frame[80:100], claimed=claimed, groups=claimed, controls=controls)

    expected, result = found(pd.Series.to_numpy), found(pd.Series.sort_index)
    assert result.conforms.mean() >= 0.9
    assert result.groups.equals(expected.groups)
    np.testing.assert_array_equal(result.p_value, expected.p_value)
