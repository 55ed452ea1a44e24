"""What the pages hold, as far as that can be seen without a browser."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from dubio._wording import percent, probability
from dubio.features._encoder import Features
from dubio.report._audit import AuditView
from dubio.report._audit_page import audit_page
from dubio.report._classify import BatchView
from dubio.report._classify_page import classify_page
from dubio.report._discriminants import discriminants, neighbours
from dubio.report._flips import flip_table
from dubio.report._profiles import missing_names, profile, telling_columns
from dubio.report._samples import Samples, class_codes, class_names
from dubio.report._spectrum_figure import fit_shape
from dubio.report._text import shown
from dubio.report._verdict import headline, next_steps


def prose(html):
    return " ".join(html[html.index("<main>") : html.index("</main>")].split())


@pytest.mark.parametrize("job", ["audit", "classify"])
def test_verdict_comes_first_and_provenance_last(pages, job):
    html = pages[job]()
    marks = ["<h1>", "What to do next", "A note.", 'id="map"', "dubio 9.8.7", "<dd>7</dd>", "ab" * 32]
    places = [prose(html).index(mark) for mark in marks]
    assert places == sorted(places)
    assert html == pages[job]()


AUDIT = {"n_rows": 2000, "noise_rate": 0.031, "n_flagged": 0, "n_disputed": 0}
ROUND = {"n_checked": 0, "n_used": 0, "n_next": 30, "errors_next": 4, "width_next": 0.03}
CHECKS = {"noise_rate_interval": [0.02, 0.1], "checks": ROUND | {"sheet": "to-check.csv"}}
BATCH = {"n_rows": 2000, "n_new_classes": 0, "n_new": 0, "n_stray": 0}


@pytest.mark.parametrize(
    ("summary", "answer", "first_step"),
    [
        (AUDIT | {"verdict": "clean"}, "No sign", "Use the labels"),
        (AUDIT | {"verdict": "errors_found", "n_flagged": 1}, "1 of 2,000 rows is", "the 1 flagged row,"),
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
def test_labels_of_any_type_keep_their_order(labels):
    names = class_names(pl.Series(labels))
    assert names == [str(labels[1]), str(labels[0])]
    assert class_codes(pl.Series(labels), names).tolist() == [1, 0, -1, 0]


def test_a_shifted_batch_is_also_told_what_it_holds():
    summary = BATCH | {"verdict": "shifted", "n_new_classes": 1, "n_new": 9, "n_stray": 10}
    assert headline(summary).endswith("With that undone, it holds 1 new class and 10 strays.")
    assert "the 10 strays" in next_steps(summary)[-1]
    assert headline(BATCH | {"verdict": "shifted"}).endswith("from the training data.")


def test_explanation_leads_with_the_columns_that_separate_the_two_classes_and_never_with_a_gap(audit_result):
    samples = audit_result(p=30)[1]
    contrast, rows = AuditView(samples).contrast(40), samples.X[[40, 40]]  # of class 1, labelled class 2
    rows[1, 1] = np.nan
    whole, gapped = telling_columns(contrast, rows, np.arange(30)).tolist()
    assert set(whole[:2]) == {1, 2}
    assert (gapped[0], 1 in gapped) == (2, False)


def test_a_class_is_described_by_its_measured_cells():
    rng = np.random.default_rng(0)
    X, missing = rng.normal(size=(101, 3)), rng.random((101, 3)) < [0, 0.4, 1]
    found = profile(np.where(missing, 1e6, X), missing, np.ones(101, bool), 3)
    for j in (0, 1):
        cells = X[~missing[:, j], j]
        expected = cells.mean(), *np.quantile(cells, [0.1, 0.9], method="nearest"), cells.std()
        np.testing.assert_allclose([part[j] for part in found], expected)
    assert np.isnan([part[2] for part in found]).all()


def test_gaps_are_named_as_stretches_columns_and_whole_categories():
    names = ("5", "4", "3", "2", "1", "age", "site = a", "site = b")
    features = Features(names, 6, np.arange(5.0, 0, -1), ("site", "site"))
    row = np.where([1, 1, 1, 0, 1, 1, 1, 1], np.nan, 0)
    assert missing_names(features, row) == ["1", "3 to 5", "age", "site"]


def test_shape_difference_is_the_residual_of_a_straight_line_fit_to_the_measured_points():
    spectrum, reference = np.random.default_rng(0).normal(size=(2, 50))
    spectrum[:10] = np.nan
    expected = spectrum - np.polyval(np.polyfit(reference[10:], spectrum[10:], 1), reference)
    np.testing.assert_allclose(fit_shape(spectrum + 3 * reference + 7, reference).residual, expected)


def test_confusions_count_the_suspects(audit_result):
    samples = audit_result()[1]
    flagged = samples.rows.filter(status="flagged").group_by("label", "suggested_label").len()
    assert {pair[:3] for pair in AuditView(samples).confusions()} == set(flagged.rows())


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
    assert list(flip_table(range(30), np.full((30, 30), 0.01), rows)) == [str(k) for k in range(15, 30)]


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


@pytest.mark.parametrize("groups", [None, np.arange(50) // 10])
def test_neighbours_are_the_nearest_rows_of_other_groups(groups):
    X, everyone = np.random.default_rng(0).normal(size=(50, 4)), np.arange(50)
    space, owners = discriminants(X, everyone % 2), everyone if groups is None else groups
    for row, found in enumerate(neighbours(space, X, everyone, everyone, groups, 3)):
        order = np.argsort(np.linalg.norm(space.apply(X) - space.apply(X[row]), axis=1))
        assert found.tolist() == order[owners[order] != owners[row]][:3].tolist()


def test_a_sampled_batch_keeps_true_counts_and_row_numbers(batch_result):
    summary, samples, new_classes, *_ = batch_result()
    kept = [0, 2, 3, 8, 50, 70]
    sample = Samples(samples.rows[kept].drop("id"), samples.X[kept], samples.features)
    assert BatchView(sample, new_classes).typical(new_classes[0]).tolist() == [3, 1]
    text = prose(classify_page(summary, sample, new_classes))
    assert all(
        part in text for part in ["holding 40 of 120 rows", "Row 9", "holds 6 of 120 rows", "rows/ has"]
    )


@pytest.mark.parametrize("spectra", [False, True])
@pytest.mark.parametrize("kept", [[0], [2], [3], [2, 5, 8], [0, 1]])
def test_tiny_batches_with_no_training_rows_to_compare_with(batch_result, kept, spectra):
    summary, samples, new_classes, *_ = batch_result(spectra=spectra)
    sample = Samples(samples.rows[kept], samples.X[kept], samples.features)
    assert f"It shows {len(kept)} of 120" in prose(classify_page(summary, sample, new_classes))


@pytest.mark.parametrize(("p", "scale"), [(1, 1), (2, 0), (5, 0), (5, 1e30), (5, 1e-30)])
@pytest.mark.filterwarnings("error")
def test_one_column_constant_columns_and_extreme_units(audit_result, p, scale):
    summary, samples, *rest = audit_result(p=p)
    samples = replace(samples, X=samples.X * np.float32(scale))
    assert "S111" in audit_page(summary, samples, *rest)
    assert all(np.isfinite([t["x"], t["y"]]).all() for t in AuditView(samples).map()["data"])


def test_long_spectra_of_many_classes_stay_under_15_mb(pages):
    html = pages["audit"](n=6000, p=1200, n_classes=301, spectra=True, text="é<" * 60)
    assert len(html.encode()) < 15e6
    assert "S5991" in html
