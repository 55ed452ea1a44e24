"""Real runs, from the page's downloads to the next run and back."""

import shlex

import numpy as np
import polars as pl
import pytest
from xlsxwriter import Workbook

import dubio
from dubio.cli._app import main
from dubio.report._audit import ValueView
from dubio.report._html import render_report

pytestmark = pytest.mark.usefixtures("no_figures")

NAMES = np.array(["ash", "elm", "oak", "yew"])


def trees(classes, n, seed):
    """Far-apart classes in turn. Girth is on a much finer scale than the rest."""
    codes = np.resize(classes, n)
    X = np.random.default_rng(seed).normal(size=(n, 4)) + 14 * np.eye(4)[codes]
    table = pl.DataFrame(X, ["height", "age", "spread", "depth"], orient="row")
    girth = np.random.default_rng(seed + 100).normal(size=n) / 100
    return table.with_columns(girth=girth, id=pl.format("T{}", pl.int_range(n)), label=NAMES[codes])


def saved(table, path, **settings):
    table.write_csv(path, **settings)
    return path


@pytest.fixture
def show(visit):
    return lambda result: visit(render_report(result._shown, result.summary))


@pytest.fixture(scope="module")
def model():
    return dubio.fit(trees([0, 1, 2], 120, 0), id="id")


def test_two_rounds_in_two_browsers_lose_no_decision(show, download, tmp_path):
    table = trees([0, 1, 2], 180, 0).with_columns(tree=pl.format("={}", pl.int_range(180) % 60))
    wrong = pl.col("tree").is_in(["=0", "=3", "=6", "=9"])
    table = table.with_columns(label=pl.when(wrong).then(pl.lit("elm")).otherwise("label"))
    data, options = saved(table, tmp_path / "d.csv"), {"id": "id", "group": "tree"}
    first = dubio.audit(data, **options)
    page = show(first)
    assert sorted(page.locator("#lines .name").all_inner_texts()) == ["=0", "=3", "=6", "=9"]
    page.get_by_role("button", name="To check next").click()
    assert page.locator("#lines .name").all_inner_texts() == first.to_check["group"].to_list()
    assert page.locator("#confusions td").all_inner_texts()[:3] == ["ash", "elm", "4"]
    page.locator(".figures button").first.click()
    page.keyboard.type("ssss")

    saved(table.reverse(), data, line_terminator="\r\n")
    page = show(dubio.audit(data, **options))
    path, _ = download(page, "Download checked.csv")
    page.evaluate("localStorage.clear()")
    page = show(dubio.audit(data, checked=path, **options))
    page.fill("#search", "T3")
    assert page.inner_text("#reason") == "Labelled “elm”, and a re-check found it to be “ash”."
    page.fill("#search", "T1")
    page.click("#offer-c")
    counts = dubio.audit(data, checked=download(page, "Download checked.csv")[0], **options).summary["groups"]
    assert (counts["n_corrected"], counts["n_confirmed"]) == (4, 1)


def test_two_sheets_with_the_same_labels_keep_their_decisions_apart(show, tmp_path):
    with Workbook(tmp_path / "book.xlsx") as book:
        for seed, sheet in enumerate(["May", "June"]):
            trees([0, 1], 40, seed).drop("id").write_excel(book, sheet)
    page = show(dubio.audit(tmp_path / "book.xlsx", sheet="May"))
    page.fill("#search", "row 1")
    page.click("#offer-c")
    page = show(dubio.audit(tmp_path / "book.xlsx", sheet="June"))
    assert "book.xlsx, sheet “June”" in page.inner_text(".subject")
    assert (page.inner_text("#n-answers"), page.is_visible("#set-aside")) == ("0 decisions so far.", False)


def test_a_frame_that_was_changed_keeps_the_decisions_on_its_other_rows(show):
    table = trees([0, 1], 40, 0).drop("id")
    page = show(dubio.audit(table))
    for row in (1, 5):
        page.fill("#search", f"row {row}")
        page.click("#offer-c")
    page = show(dubio.audit(table[1:]))
    assert page.inner_text("#n-answers").startswith("1 decision so far")
    assert page.inner_text("#n-set-aside") == "Set aside: 1 decision."


def test_a_new_class_named_in_the_page_joins_a_model(show, download, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    batch = trees([3, 3, 3, 3, 3, 3, 3, 1], 48, 1).drop("label")
    batch[0, "age"] = None
    files = [saved(batch[:24], "a.csv"), saved(batch[24:].select(batch.columns[::-1]), "b.csv")]
    result = dubio.classify(saved(trees([0, 1, 2], 120, 0), "train.csv"), *files, id="id")
    page = show(result)
    page.get_by_label("The real name of new-1").fill("+Yew")
    page.fill("#search", "T0")
    assert page.inner_text("#missing") == "Missing: age."
    page.fill("#search", "T9")
    page.click("#offer-x")
    page.fill("#search", "T7")
    page.get_by_role("button", name="Confirm “elm”").click()
    named = {one["id"]: one["label"] for one in download(page, "Download named.csv")[1]}
    found = result.rows.filter(label="new-1")["id"]
    assert named == {name: "'+Yew" for name in found if name != "T9"} | {"T7": "elm"}

    with pytest.raises(SystemExit, match="0"):
        main(shlex.split(page.inner_text("#then code"))[1:])
    assert set(dubio.load("model.dubio").predict(trees([3], 5, 2).drop("label"))) == {"+Yew"}


def test_one_sample_opens_on_its_claim(model, show):
    page = show(dubio.classify(model, trees([0], 1, 1).with_columns(label=pl.lit("elm"))))
    assert page.inner_text("h1") == "Reject: the sample does not fit its claim to be “elm”."
    assert "Error rate 5%" in " ".join(page.inner_text(".figures").split())
    assert page.inner_text("#reason").startswith("The claim that it is “elm” is rejected.")
    assert page.locator("#offers button").all_inner_texts() == ["C Confirm “elm”", "S Switch to “ash”"]


def test_the_page_shows_what_the_controls_adjusted(model, show):
    batch, controls = (trees([0, 1, 2], n, n).with_columns(pl.col("depth") + 9) for n in (30, 12))
    page = show(dubio.classify(model, batch, controls=controls))
    assert page.locator("#controls .strip .name").first.inner_text() == "depth"
    assert "12 rows" in page.inner_text("#controls")


def test_duplicates_stand_side_by_side_and_leaks_are_counted(show):
    train = trees([0, 1, 2], 90, 0)
    copies = train[:5].with_columns(id="copy of " + pl.col("id"), label=pl.Series(NAMES[[0, 1, 2, 1, 1]]))
    test = pl.concat([trees([0, 1, 2], 30, 1), copies])
    page = show(dubio.audit(train, test, id="id"))
    assert page.locator("#leakage tr").last.locator("td").all_inner_texts()[1:3] == ["35", "5"]
    first = page.locator(".set").first
    assert first.locator(".tag").all_inner_texts() == ["labels disagree", "leaks"]
    assert first.locator("td").all_inner_texts()[1:5] == ["T3", "copy of T3", "ash", "elm"]

    checked = pl.DataFrame({"id": ["copy of T3"], "checked_label": ["ash"]})
    page = show(dubio.audit(train, test, id="id", checked=checked))
    assert "disagree" not in page.inner_text("main")
    assert "elm → ash" in page.inner_text("#duplicates")


def test_a_value_is_measured_again(show, download):
    table = (
        trees([0, 1, 2], 90, 0)
        .drop("label")
        .with_columns(fat=(pl.col("height") + 20 + pl.col("girth")).round(2))
    )
    right = table[7, "fat"]
    table[7, "fat"] = 10 * right
    result = dubio.audit(table, value="fat", id="id")
    (edge,) = ValueView(result._shown).map()["layout"]["annotations"]
    assert (edge["text"], edge["x"] < 3 * right) == (f"{10 * right:.4g}", True)
    page = show(result)
    assert page.inner_text("#title") == "T7"
    assert "RMSE" in page.inner_text("#overview")
    page.fill("#search", "T7")
    page.fill("#other", "<0.5")
    page.keyboard.press("Enter")
    assert "not clearly one number" in page.inner_text("#question")
    page.fill("#other", str(right).replace(".", ","))
    page.keyboard.press("Enter")
    page.fill("#search", "T8")
    page.fill("#other", f"{table[8, 'fat'] + 0.01:.2f}")
    page.keyboard.press("Enter")
    path, records = download(page, "Download checked.csv")
    again = dubio.audit(table, value="fat", id="id", checked=path)
    assert again.corrected()["fat"].equals(table["fat"].scatter(7, right))
    assert download(show(again), "Download checked.csv")[1] == records


def test_tags_are_toggled(show, download):
    table = trees([0, 1, 2], 90, 0).select(pl.exclude("label"), tags=pl.col("label") + ";tree")
    table[0, "tags"] = "elm;tree"
    page = show(dubio.audit(table, tags="tags", id="id"))
    counted = [row.split() for row in page.locator("#tags tbody tr").all_inner_texts()]
    assert counted[:2] == [["ash", "29", "0", "1"], ["elm", "31", "1", "0"]]
    page.fill("#search", "T0")
    assert page.locator("#toggles button").all_inner_texts() == ["ash missing?", "elm wrong?", "oak", "tree"]
    page.click("#tag-1")
    page.fill("#other", "ASH")
    page.keyboard.press("Enter")
    page.fill("#search", "T1")
    page.click("#tag-1")
    page.click("#tag-3")
    again = dubio.audit(table, tags="tags", id="id", checked=download(page, "Download checked.csv")[0])
    assert again.rows["suggested_tags"][:2].to_list() == ["ash;tree", ""]


def test_votes_and_probabilities_explain_a_row_that_has_no_measurements(show):
    truth = NAMES[np.arange(60) % 2]
    table = pl.DataFrame({"label": truth, "Ann": truth, "<b>Bo": truth, "Cy": truth})
    table[0, "label"], table[0, "Cy"] = "elm", "elm"
    ash = np.where(truth == "ash", 0.8, 0.3)
    page = show(
        dubio.audit(
            table, votes=["Ann", "<b>Bo", "Cy"], pred_probs=pl.DataFrame({"elm": 1 - ash, "ash": ash})
        )
    )
    page.fill("#search", "row 1")
    assert page.inner_text("#reason").endswith(
        "2 votes for “ash” (<b>Bo, Ann). 1 vote for “elm” (Cy). "
        "Your model gives “ash” 80%. Your model gives “elm” 20%."
    )
    assert sorted(page.locator("#annotators td:first-child").all_inner_texts()) == ["<b>Bo", "Ann", "Cy"]
    assert (page.locator("#map").count(), page.is_visible("#evidence")) == (0, False)


def test_names_from_real_runs_are_never_markup():
    mark = "<b id=x>"
    table = trees([0, 1, 2], 60, 0).with_columns(pl.col("id", "label") + mark, g=pl.col("id") + mark)
    table = pl.concat([table, table[:3].with_columns(pl.col("id") + "b", label=pl.lit(table[1, "label"]))])
    table = table.rename({"age": f"{mark}age"})
    splits = table.with_columns(part=pl.Series([f"{mark}a"] * 40 + [f"{mark}b"] * 23))
    results = [
        dubio.audit(splits, id="id", group="g", split="part"),
        dubio.audit(table, id="id", ignore="g", tags="label"),
        dubio.classify(table[:42], table[42:54], controls=table[54:60], id="id", group="g"),
    ]
    for result in results:
        html = render_report(result._shown, result.summary)
        assert (mark in html, "&lt;b id=x&gt;" in html) == (False, True)


def test_a_notebook_s_frame_can_be_reviewed(visit, download, tmp_path):
    table = trees([0, 1], 60, 0)
    table[0, "label"] = "elm"
    page = visit(f"<body data-ready>{dubio.audit(table, id='id')._repr_html_()}")
    report = page.frame_locator("iframe")
    report.locator("body[data-ready] nav a").first.click()
    report.locator("#search").fill("T0")
    report.locator("#offer-s").click()
    with page.expect_download() as started:
        report.get_by_role("button", name="Download checked.csv").click()
    assert pl.read_csv(started.value.path())["id", "checked_label"].rows() == [("T0", "ash")]


def test_a_row_with_no_measurements_is_said_to_be_unchecked_and_like_no_other(show):
    table = trees([0, 1], 40, 0)
    page = show(dubio.audit(pl.concat([table, pl.DataFrame({"id": "X1", "label": "ash"})], how="diagonal")))
    page.fill("#search", "X1")
    assert page.inner_text("#reason") == "Labelled “ash”, and it has no measurements to check that by."
    assert not page.is_visible("#nearest")


def test_names_and_cells_that_look_like_formulas_come_back_from_named_csv(show, download):
    train, batch = (
        table.rename({"age": "-log age"}).with_columns(gram=np.resize(["+ve", "-ve"], len(table)))
        for table in (trees([0, 1, 2], 90, 0), trees([1], 2, 1))
    )
    page = show(dubio.classify(train, batch, id="id"))
    page.fill("#search", "T0")
    page.click("#offer-c")
    named = dubio.read_table(download(page, "Download named.csv")[0])
    assert named["-log age", "gram"].rows() == batch[:1]["-log age", "gram"].rows()


def test_no_command_is_shown_for_rechecks_that_were_a_frame(show, tmp_path):
    checked = pl.DataFrame({"row": [1], "checked_label": ["ash"]})
    train = saved(trees([0, 1], 40, 0), tmp_path / "train.csv")
    page = show(dubio.classify(train, trees([1], 2, 1), checked=checked))
    assert "dubio.fit" in page.text_content("#then")
