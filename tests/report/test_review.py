"""Decisions made in the page, and results of real runs, from the command's files to the next command."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from dubio import load
from dubio.api._audit import run_audit
from dubio.api._classify import run_classify
from dubio.api._fit import run_fit
from dubio.api._options import Options
from dubio.estimators._audit_result import specimens_frame
from dubio.report._audit_page import audit_page

NAMES = np.array(["ash", "elm", "oak", "yew"])


def reload(page):
    page.reload()
    page.wait_for_selector("body[data-ready]")


def trees(classes, n, seed):
    """Far-apart classes in turn. Girth is on a much finer scale than the rest."""
    codes = np.resize(classes, n)
    X = np.random.default_rng(seed).normal(size=(n, 4)) + 14 * np.eye(4)[codes]
    table = pl.DataFrame(X, ["height", "age", "spread", "depth"], orient="row")
    girth = np.random.default_rng(seed + 100).normal(size=n) / 100
    return table.with_columns(girth=girth, id=pl.format("T{}", pl.int_range(n)), label=NAMES[codes])


def saved(table, path):
    table.write_csv(path)
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    home = tmp_path_factory.mktemp("model")
    run_fit(saved(trees([0, 1, 2], 120, 0), home / "train.csv"), [], Options(id="id"), home / "trees.dubio")
    return home / "trees.dubio"


def test_decisions_by_mouse_and_keyboard_survive_a_reload_and_download(pages, visit, download):
    page = visit(pages["audit"]())
    assert not page.is_visible("#answers")
    page.get_by_role("button", name="Switch to “class 2”").click()
    page.locator("#lines tr").nth(1).click()
    for key in "csc":  # each moves on
        page.keyboard.press(key)
    page.keyboard.press("ArrowUp")
    page.keyboard.press("u")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("o")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    for typed in ('=new, "odd"', " CLASS 1 "):
        page.select_option("#other-class", "unlisted")
        page.fill("#typed-class", typed)
        page.keyboard.press("Enter")
        page.click("#next")

    reload(page)
    assert page.inner_text("#n-answers") == "6 decisions so far."
    assert page.locator(".decided").all_inner_texts()[:2] == ["→ class 2", "✓ confirmed"]
    _, records = download(page, "Download checked.csv")
    assert list(records[0]) == ["row", "id", "label", "checked_label"]
    assert [tuple(record.values()) for record in records] == [
        ("51", "S51", "class 0", "class 1"),
        ("61", "S61", "class 1", '\'=new, "odd"'),
        ("71", "S71", "class 2", "class 0"),
        ("91", "S91", "class 1", "class 0"),
        ("101", "S101", "class 2", "class 2"),
        ("111", "S111", "class 0", "class 2"),
    ]

    assert not visit(pages["audit"](n=121)).is_visible("#answers")
    page, other_tab = visit(pages["audit"]()), visit(pages["audit"](), new_tab=True)
    assert page.is_visible("#answers")
    other_tab.on("dialog", lambda dialog: dialog.accept())
    other_tab.click("#clear")
    page.wait_for_selector("#answers", state="hidden")


def test_a_browser_without_storage_says_so_and_still_downloads(pages, visit, download):
    page = visit(pages["audit"]())
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    page.click("#offer-c")
    page.click("#next")
    page.click("#offer-c")
    assert page.is_visible("#not-kept")
    assert len(download(page, "Download checked.csv")[1]) == 2


def test_a_specimen_opens_to_its_rows_and_one_decision_settles_them(audit_result, visit, download):
    summary, samples, *rest = audit_result()
    groups = np.arange(120) % 30  # whose rows share a label
    rows = samples.rows.with_columns(group=pl.Series(groups).cast(pl.String).str.replace("^", "P"))
    specimens = rows.group_by("group", maintain_order=True).agg(
        pl.len().alias("n_rows"), pl.col("label", "suggested_label", "mislabel_proba", "status").last()
    )
    page = visit(audit_page(summary, replace(samples, rows=rows, groups=groups, specimens=specimens), *rest))
    names = page.locator("#lines .name")
    assert names.all_inner_texts() == ["P20", "P10", "P0"]
    names.nth(1).click()
    assert names.all_inner_texts() == ["P20", "P10", "S101", "S71", "S41", "S11", "P0"]
    assert page.inner_text("#place") == "It has 4 rows: 3 flagged, 1 disputed."
    for key in ("ArrowDown", "s", "c", "ArrowLeft"):  # the second decision replaces the first
        page.keyboard.press(key)
    assert (names.count(), page.inner_text("#title")) == (3, "P10")
    assert [one["checked_label"] for one in download(page, "Download checked.csv")[1]] == ["class 2"]
    assert [one["group"] for one in download(page, "Download table")[1]] == ["P20", "P10", "P0"]

    page.fill("#search", "p7")
    assert names.all_inner_texts() == ["P7", "S8", "S38", "S68", "S98"]
    page.fill("#search", "s38")
    assert (names.all_inner_texts(), page.inner_text("#title")) == (["P7", "S38"], "S38")


@pytest.mark.parametrize("streamed", [False, True])
def test_a_new_class_named_in_the_page_joins_a_model(model, visit, download, tmp_path, streamed):
    batch = trees([3, 3, 3, 3, 3, 3, 3, 1], 48, 1).drop("label")
    batch[0, "age"] = None
    (tmp_path / "batch").mkdir()
    batch.write_parquet(tmp_path / "batch/part.parquet")
    source = tmp_path / "batch" if streamed else saved(batch, tmp_path / "batch.csv")
    outcome = run_classify(model, [source], Options(id="id"), tmp_path / "out")
    page = visit(tmp_path / "out/report.html")
    assert page.locator(".card .key span").count() == 2

    page.get_by_label("The real name of new-1").fill("+Yew")
    page.fill("#search", "T0")
    assert page.inner_text("#missing") == "Missing: age."
    page.fill("#search", "T9")
    page.get_by_role("button", name="Leave out").click()
    page.fill("#search", "T7")
    page.get_by_role("button", name="Confirm “elm”").click()
    reload(page)
    path, records = download(page, "Download named.csv")
    named = {one["id"]: one["label"] for one in records}
    found = outcome.rows.filter(label="new-1")["id"]
    assert named == {name: "'+Yew" for name in found if name != "T9"} | {"T7": "elm"}
    assert pl.read_csv(path).select(batch.columns).equals(batch.filter(pl.col("id").is_in(list(named))))

    run_fit(model, [path], Options(), tmp_path / "more.dubio")
    assert set(load(tmp_path / "more.dubio").predict(trees([3], 5, 2).drop("label"))) == {"+Yew"}


def test_a_model_file_draws_a_known_class_that_the_batch_lacks(model, visit, tmp_path):
    run_classify(model, [saved(trees([3], 30, 1), tmp_path / "batch.csv")], Options(), tmp_path / "out")
    page = visit(tmp_path / "out/report.html")
    known, new = page.locator(".card .key span").all_inner_texts()
    assert (known.endswith("(nearest known)"), new) == (True, "new-1")


def test_a_shifted_batch_is_explained_with_the_shift_undone(model, visit, tmp_path):
    batch = trees([0, 1, 2], 90, 1).with_columns(pl.col(pl.Float64) + 1)
    batch[4, "depth"] = 30.0
    run_classify(model, [saved(batch, tmp_path / "batch.csv")], Options(), tmp_path / "out")
    page = visit(tmp_path / "out/report.html")
    assert "With that undone, it holds 1 stray." in page.inner_text("h1")
    assert page.locator("#columns .name").first.inner_text().startswith("depth: 30 (2")


def test_blank_cells_of_a_suspect_are_shown_as_missing(visit, tmp_path):
    table = trees([0, 1], 80, 0).with_columns(bark=pl.Series(["rough", "rough", "smooth", "smooth"] * 20))
    table[0, "label"], table[0, "age"], table[0, "bark"] = "elm", None, None
    run_audit(saved(table, tmp_path / "data.csv"), Options(id="id"), tmp_path / "out")
    page = visit(tmp_path / "out/report.html")
    page.fill("#search", "T0")
    assert page.inner_text("#missing") == "Missing: age, bark."
    lines = page.locator("#columns .name").all_inner_texts()
    assert lines[0].startswith("height")
    assert lines[-3:] == ["age: missing", "bark = rough: missing", "bark = smooth: missing"]


def test_a_round_of_checks_goes_from_the_page_to_the_audit_and_back(visit, download, tmp_path):
    table = trees([0, 1, 2], 180, 0).with_columns(tree=pl.format("={}", pl.int_range(180) % 60))
    wrong = pl.col("tree").is_in(["=0", "=3", "=6", "=9"])
    data = saved(
        table.with_columns(label=pl.when(wrong).then(pl.lit("elm")).otherwise("label")), tmp_path / "d.csv"
    )
    options = Options(id="id", group="tree")
    run_audit(data, options, tmp_path / "out")
    page = visit(tmp_path / "out/report.html")
    sheet = pl.read_csv(tmp_path / "out/to-check.csv")["group"].str.strip_prefix("'")
    assert sorted(page.locator("#lines .name").all_inner_texts()) == sorted(sheet)
    assert page.locator("#confusions td").all_inner_texts()[:3] == ["ash", "elm", "4"]
    page.locator("#lines tr").first.focus()
    for key in "sssscc":
        page.keyboard.press(key)
    path, _ = download(page, "Download checked.csv")

    counts = run_audit(data, replace(options, checked=(path,)), tmp_path / "out").summary["groups"]
    assert (counts["n_corrected"], counts["n_confirmed"]) == (4, 2)
    page = visit(tmp_path / "out/report.html")
    assert page.inner_text("#n-answers") == "6 decisions so far."
    page.fill("#search", "T3")
    assert page.inner_text("#reason") == "Labelled “elm”, and a re-check found it to be “ash”."


def test_votes_and_probabilities_explain_a_row_that_has_no_measurements(visit, tmp_path):
    truth = NAMES[np.arange(60) % 2]
    table = pl.DataFrame({"label": truth, "Ann": truth, "<b>Bo": truth, "Cy": truth})
    table[0, "label"], table[0, "Cy"] = "elm", "elm"
    ash = np.where(truth == "ash", 0.8, 0.3)
    probabilities = saved(pl.DataFrame({"elm": 1 - ash, "ash": ash}), tmp_path / "proba.csv")
    options = Options(votes=("Ann", "<b>Bo", "Cy"), pred_probs=probabilities)
    run_audit(saved(table, tmp_path / "votes.csv"), options, tmp_path / "out")
    page = visit(tmp_path / "out/report.html")
    page.fill("#search", "row 1")
    assert page.inner_text("#reason").endswith(
        "2 votes for “ash” (Ann, <b>Bo). 1 vote for “elm” (Cy). "
        "Your model gives “ash” 80%. Your model gives “elm” 20%."
    )
    assert sorted(page.locator("#annotators td:first-child").all_inner_texts()) == ["<b>Bo", "Ann", "Cy"]
    assert (page.locator("#map").count(), page.is_visible("#evidence")) == (0, False)


def test_a_group_with_several_labels_is_decided_row_by_row(audit_result, visit, download):
    summary, samples, *rest = audit_result()
    rows = samples.rows.with_columns(group=pl.lit("P0"), outlier=False)
    samples = replace(samples, rows=rows, groups=np.zeros(120, int), specimens=specimens_frame(rows))
    page = visit(audit_page(summary, samples, *rest))
    page.locator("#lines tr").first.click()
    for key in ("ArrowDown", "s", "c"):
        page.keyboard.press(key)
    assert page.inner_text("#outcome") == "A decision counts for S51 alone."
    assert [one["id"] for one in download(page, "Download checked.csv")[1]] == ["S81", "S111"]
