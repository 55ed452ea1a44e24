import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dubio._wording import abbreviations, listing, percent_range


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [
        (0.021, 0.24, "2.1% to 24%"),
        (0.0666, 0.0671, "6.6% to 6.8%"),
        (0.2312, 0.234, "23.1% to 23.4%"),
        (0.9931, 0.9996, "99.3% to 100%"),
        (1e-5, 1e-4, "0% to 0.1%"),
        (0.05, 0.05, "5.0%"),
    ],
)
def test_the_ends_of_an_interval_never_read_alike(low, high, text):
    assert percent_range(low, high) == text


def test_an_abbreviation_keeps_what_differs():
    names = [f"adenocarcinoma_of_the_colon_{k:02}_moderately_differentiated" for k in range(30)]
    short = abbreviations([*names, "normal"], 32)
    assert all(f"_{k:02}_" in listing(f"{'a' * 60}_{j:02}_{'z' * 60}" for j in range(3)) for k in range(3))
    assert short["normal"] == "normal"
    assert all(f"_{k:02}_" in short[name] and len(short[name]) <= 32 for k, name in enumerate(names))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(["a" * 15, "b", "…", "c" * 4]), max_size=8).map("".join)))
def test_different_names_have_different_abbreviations(names):
    short = abbreviations(names, 16)
    assert len({short[name] for name in names}) == len(set(names))
