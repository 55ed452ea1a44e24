"""What the pages hold, as far as that can be seen without a browser."""

from dataclasses import astuple, replace

import numpy as np
import polars as pl
import pytest

from dubio._wording import percent, probability
from dubio.features._encoder import Encoder
from dubio.features.blocks._category import Category
from dubio.features.blocks._number import Numbers
from dubio.features.blocks._spectrum import Spectrum
from dubio.report._audit import LabelView, flip_table
from dubio.report._classify import BatchView
from dubio.report._data import ReportData, class_codes
from dubio.report._evidence import name_gaps
from dubio.report._figures import fit_shape
from dubio.report._html import render_report
from dubio.report._style import shown
from dubio.report._view import discriminants, profile


def prose(html):
    return " ".join(html[html.index("<main>") : html.index("</main>")].split())


@pytest.mark.parametrize("job", ["audit", "classify"])
def test_verdict_comes_first_and_provenance_last(pages, job):
    html = pages[job]()
    marks = ["<h1>", "What to do next", "A note.", 'id="map"', "dubio 9.8.7", "<dd>7</dd>", "ab" * 32]
    places = [prose(html).index(mark) for mark in marks]
    assert places == sorted(places)
    assert html == pages[job]()


def test_rounding_claims_no_certainty():
    assert [probability(p) for p in (0, 0.5, 0.999)] == ["<1%", "50%", ">99%"]
    assert [percent(p) for p in (0, 1e-5, 0.0123, 0.25, 0.9996, 1)] == [
        "0%",
        "<0.1%",
        "1.2%",
        "25%",
        ">99%",
        "100%",
    ]


def test_unshowable_and_long_text():
    assert shown("a\x1b[2J\u202e\udcff\nµ") == r"a\x1b[2J\u202e\udcff\nµ"
    assert shown("a" * 50 + "z", 10) == "aaaaa…aaaz"


@pytest.mark.parametrize("labels", [[10, 2, None, 2], [True, False, None, False], [2.5, 1.0, None, 1.0]])
def test_labels_of_any_type_are_found_by_name(labels):
    names = [str(labels[1]), str(labels[0])]
    assert class_codes(pl.Series(labels), names).tolist() == [1, 0, -1, 0]


def test_explanation_leads_with_the_columns_that_separate_the_two_classes_and_never_with_a_gap(audit_result):
    samples = audit_result(p=30)[0]
    contrast, rows = LabelView(samples).contrast(40), samples.X[[40, 40]]  # of class 1, labelled class 2
    rows[1, 1] = np.nan
    whole, gapped = contrast.telling_columns(rows, np.arange(30)).tolist()
    assert set(whole[:2]) == {1, 2}
    assert (gapped[0], 1 in gapped) == (2, False)


def test_a_class_is_described_by_its_measured_cells():
    rng = np.random.default_rng(0)
    X, missing = rng.normal(size=(101, 3)), rng.random((101, 3)) < [0, 0.4, 1]
    encoder = Encoder((), True, None, (Numbers(("a", "b", "c"), None),), {})
    data = ReportData(pl.DataFrame(), np.where(missing, 1e6, X), encoder, missing)
    found = profile(data, np.ones(101, bool))
    for j in (0, 1):
        cells = X[~missing[:, j], j]
        expected = cells.mean(), *np.quantile(cells, [0.1, 0.9], method="nearest"), cells.std()
        np.testing.assert_allclose([part[j] for part in astuple(found)], expected)
    assert np.isnan([part[2] for part in astuple(found)]).all()


def test_gaps_are_named_as_stretches_columns_and_whole_categories():
    spectrum = Spectrum(("5", "4", "3", "2", "1", "age"), np.arange(5.0, 0, -1), None, None)
    features = Encoder((), True, None, (spectrum, Category("site", ("a", "b"))), {})
    data = ReportData(pl.DataFrame(), np.empty((0, 8)), features)
    assert name_gaps(data, np.arange(8) != 3) == "1, 3 to 5, age, site"


def test_shape_difference_is_the_residual_of_a_straight_line_fit_to_the_measured_points():
    spectrum, reference = np.random.default_rng(0).normal(size=(2, 50))
    spectrum[:10] = np.nan
    expected = spectrum - np.polyval(np.polyfit(reference[10:], spectrum[10:], 1), reference)
    np.testing.assert_allclose(fit_shape(spectrum + 3 * reference + 7, reference)[1], expected)


def test_the_most_affected_classes_are_those_with_the_errors_even_if_the_shares_are_alike():
    labels = np.arange(900) % 30
    wrong = (labels >= 15) & (np.arange(900) < 60)
    rows = pl.DataFrame(
        {
            "label": labels,
            "suggested_label": np.where(wrong, 15 + (labels + 1) % 15, labels),
            "mislabel_proba": np.where(wrong, 0.9, 0.001),
        }
    )
    names = list(map(str, range(30)))
    assert list(flip_table(rows, names, np.full((30, 30), 0.01))) == names[15:]


def test_map_finds_classes_that_differ_in_a_quiet_direction_in_any_units():
    rng, codes = np.random.default_rng(0), np.arange(400) % 2
    X = rng.normal(size=(400, 1)) + rng.normal(size=(400, 10)) / 30
    X[:, 3] += 0.4 * codes
    first = discriminants(X, codes).apply(X)[:, 0]
    assert abs(np.corrcoef(first, codes)[0, 1]) > 0.95
    other = X * np.logspace(-5, 5, 10)
    np.testing.assert_allclose(
        np.abs(discriminants(other, codes).apply(other)[:, 0]), np.abs(first), atol=1e-6
    )


def test_map_finds_one_telling_column_among_many():
    X, codes = np.random.default_rng(0).normal(size=(100, 500)), np.arange(100) % 2
    X[:, 7] += 12 * codes
    assert abs(np.corrcoef(discriminants(X, codes).apply(X)[:, 0], codes)[0, 1]) > 0.95


def test_map_does_not_separate_classes_on_noise():
    X, codes = np.random.default_rng(0).normal(size=(40, 2000)), np.arange(40) % 2
    assert abs(np.corrcoef(discriminants(X, codes).apply(X)[:, 0], codes)[0, 1]) < 0.6


@pytest.mark.parametrize("size", [1, 10])
def test_neighbours_are_the_nearest_rows_of_other_groups(audit_result, size):
    data, everyone = audit_result(n=50)[0], np.arange(50)
    owners = everyone // size
    view = LabelView(replace(data, rows=data.rows.with_columns(group=owners)))
    for row, found in enumerate(view.neighbours(everyone, everyone, 3)):
        order = np.argsort(np.linalg.norm(view.space.apply(data.X) - view.space.apply(data.X[row]), axis=1))
        assert found.tolist() == order[owners[order] != owners[row]][:3].tolist()


def test_the_command_that_adds_named_rows_repeats_the_options_that_were_turned_off(batch_result):
    data, summary = batch_result()
    settings = {"method": "auto", "seed": 0, "preprocess": "raman", "despike": False, "trust_labels": False}
    summary |= {"training": {"name": "train.csv", "is_model": False}, "settings": settings}
    assert "</span> --preprocess raman --no-despike --out model.dubio" in render_report(data, summary)


def test_the_map_of_a_long_table_keeps_a_small_class_whole(audit_result):
    data = audit_result(n=20_000)[0]
    rare = np.arange(5, 20_000, 2000)
    rows = data.rows.with_columns(data.rows["label"].scatter(rare, "rare"))
    mapped = LabelView(replace(data, rows=rows, classes=[*data.classes, "rare"])).mapped
    assert set(rare) <= set(mapped)
    assert len(mapped) < 5100


def sample_of(data, kept):
    return ReportData(data.rows[kept].drop("id"), data.X[kept], data.encoder, classes=data.classes)


def test_a_sampled_batch_keeps_true_counts_and_row_numbers(batch_result):
    data, summary = batch_result()
    sample, new_classes = sample_of(data, [0, 2, 3, 8, 50, 70]), summary["new_classes"]
    assert BatchView(sample, new_classes).typical(new_classes[0]).tolist() == [3, 1]
    text = prose(render_report(sample, summary))
    assert all(part in text for part in ["holding 40 of 120 rows", "Row 9", "holds 6 of 120 rows"])


@pytest.mark.parametrize("spectra", [False, True])
@pytest.mark.parametrize("kept", [[0], [2], [3], [2, 5, 8], [0, 1]])
def test_tiny_batches_with_no_training_rows_to_compare_with(batch_result, kept, spectra):
    data, summary = batch_result(spectra=spectra)
    assert f"It shows {len(kept)} of 120" in prose(render_report(sample_of(data, kept), summary))


@pytest.mark.parametrize(("p", "scale"), [(1, 1), (2, 0), (5, 0), (5, 1e30), (5, 1e-30)])
@pytest.mark.filterwarnings("error")
def test_one_column_constant_columns_and_extreme_units(audit_result, p, scale):
    samples, summary = audit_result(p=p)
    samples = replace(samples, X=samples.X * np.float32(scale))
    assert "S111" in render_report(samples, summary)
    assert all(np.isfinite([t["x"], t["y"]]).all() for t in LabelView(samples).map()["data"])


def test_long_spectra_of_many_classes_stay_under_15_mb(pages):
    html = pages["audit"](n=6000, p=1200, n_classes=301, spectra=True, text="é<" * 60)
    assert len(html.encode()) < 15e6
    assert "S5991" in html
