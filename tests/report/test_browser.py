"""The pages as a reader meets them, in headless Chromium."""

import re
from dataclasses import replace
from io import BytesIO

import numpy as np
import polars as pl
import pytest
from pypdf import PdfReader

from dubio.features.blocks._text import Texts
from dubio.report._audit import LabelView
from dubio.report._html import render_report

MARKUP = '</script><b id="x">$a$ &lt; %{y} '
LONG = "adenocarcinoma_of_the_colon_{:02}_moderately_differentiated_subtype"


def samples(page):
    return page.locator("#lines .name").all_inner_texts()


def point_at(page, trace):
    """Move the mouse onto the first point of one of the map's traces."""
    page.locator("#map").scroll_into_view_if_needed()
    box = page.locator("#map .scatterlayer .trace").nth(trace).locator(".point").first.bounding_box()
    place = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(*place)
    page.wait_for_selector("#map .hovertext")
    return place


def test_audit_table_sorts_filters_and_explains(pages, visit):
    page = visit(pages["audit"]())
    suspects = [f"S{row}" for row in range(1, 120, 10)]
    assert page.inner_text("h1") == "9 of 120 rows are probably labelled wrongly."
    assert samples(page) == suspects[::-1]
    assert page.inner_text("#title") == "S111"

    page.get_by_role("button", name="Chance wrong").click()
    assert samples(page) == suspects
    page.get_by_role("button", name="Sample").click()
    assert samples(page) == suspects
    page.get_by_role("button", name="Sample").click()
    assert samples(page)[:3] == ["S111", "S101", "S91"]

    page.select_option("#subset", "Disputed")
    assert samples(page) == ["S21", "S11", "S1"]
    page.fill("#search", "s1")
    assert (samples(page), page.inner_text("#matches")) == (["S11", "S1"], "2 of 120 rows")
    assert "hides 30 matching rows" in page.inner_text("#elsewhere")

    page.locator("#lines tr").first.click()
    assert "Labelled “class 2”, but it may be “class 1”" in page.inner_text("#reason")
    legend = page.locator("#columns .key span").all_inner_texts()
    assert legend == ["class 2 (label)", "class 1 (suggested)", "This row"]
    assert page.locator("#neighbours td:nth-child(2)").count() == 5
    page.keyboard.press("ArrowDown")
    assert page.inner_text("#title") == "S1"

    page.fill("#search", "s2")
    assert page.inner_text("#title") == "S21"
    page.fill("#search", "nobody")
    assert not page.is_visible("#explanation")
    assert page.inner_text("#no-match") == "No row matches “nobody”."

    page.mouse.click(*point_at(page, -1))
    page.wait_for_selector("#title:text-is('S31')")
    assert samples(page) == ["S31"]


@pytest.mark.usefixtures("no_figures")
def test_the_filter_survives_back_and_reload_and_is_copied_saved_and_printed(
    pages, visit, download, tmp_path
):
    page = visit(pages["audit"](n=3000))
    page.select_option("#subset", "Flagged")
    page.fill("#search", "s1")
    page.locator("#lines tr").nth(3).click()
    before = samples(page), page.inner_text("#title")
    (tmp_path / "other.html").write_text("<p>Elsewhere</p>")
    page.goto((tmp_path / "other.html").as_uri())
    for come_back in (page.go_back, page.reload):
        come_back()
        page.wait_for_selector("body[data-ready]")
        assert (page.input_value("#search"), page.input_value("#subset")) == ("s1", "Flagged")
        assert (samples(page), page.inner_text("#title")) == before

    page.fill("#search", "class 1")
    _, records = download(page, "Download table")
    assert len(samples(page)) == 100 < len(records) == 153
    assert all(one["status"] == "flagged" and "class 1" in one.values() for one in records)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.click("#copy")
    page.wait_for_selector("#matches:text-is('Copied 153 lines')")
    copied = page.evaluate("navigator.clipboard.readText()").splitlines()
    assert [line.split("\t") for line in copied] == [list(records[0]), *(list(r.values()) for r in records)]

    text = PdfReader(BytesIO(page.pdf())).pages
    sheets = [words for sheet in text if re.search(r"S\d+\s*line \d+", words := sheet.extract_text())]
    printed = [
        words for words in sheets if "Filter: Flagged, matching “class 1”. 153 of 3,000 rows." in words
    ]
    assert len(printed) >= 3
    assert all("Status" in words for words in printed)
    assert {one["id"] for one in records} <= set(re.findall(r"S\d+", "".join(printed)))


@pytest.mark.parametrize(
    ("job", "words"),
    [("audit", "Labelled “class 0”, and there is no sign"), ("classify", "most like “class 0”")],
)
@pytest.mark.usefixtures("no_figures")
def test_any_row_can_be_looked_up(pages, visit, job, words):
    page = visit(pages[job](n=900))
    for wanted in ("s4", "Row 4"):  # before S40 and S400
        page.fill("#search", wanted)
        assert (samples(page)[0], page.inner_text("#title")) == ("S4", "S4")
        assert words in page.inner_text("#reason")
    assert page.locator("#columns .strip").count() == 5
    neighbour = page.locator("#neighbours button").first
    name = neighbour.inner_text()
    neighbour.click()
    assert page.inner_text("#title") == page.inner_text("#lines [aria-current] .name") == name


@pytest.mark.usefixtures("no_figures")
def test_a_clean_result_sets_no_work(audit_result, visit):
    shown, summary = audit_result()
    shown = replace(shown, rows=shown.rows.with_columns(shown.rows["status"].replace("flagged", "ok")))
    page = visit(render_report(shown, summary | {"verdict": "clean", "n_flagged": 0}))
    assert page.inner_text("#samples h2") == "Look up a sample"
    assert samples(page)[:3] == ["S1", "S2", "S3"]
    assert not page.is_visible("#explanation")
    assert page.locator("#confusions").count() == 0
    assert "Disputed" not in page.locator("#map .legendtext").all_text_contents()


def test_classify_page_has_cards_two_colourings_strays_and_chains(pages, visit):
    page = visit(pages["classify"]())
    card = page.inner_text(".card")
    assert all(text in card for text in ["40 rows", "Very strong", "column 2: higher", "column 0: lower"])
    assert page.locator(".typical li").all_inner_texts() == ["S9 line 10", "S3 line 4"]
    assert page.locator("#map .legendtext").all_text_contents() == ["class 0", "class 1", "new-1", "Stray"]
    page.get_by_label("By chance of being novel").check()
    page.wait_for_selector("#map .colorbar")
    assert samples(page) == ["S1", "S2"]
    assert page.locator("#columns .name").first.inner_text() == "column 4: 1,000,000"
    assert page.inner_text("#chains p b") == "Yes."
    assert page.locator("#chains td").all_inner_texts()[1::3] == ["1.00", "–"]
    assert page.locator("#chains .scatterlayer .js-line").count() == 4
    page.locator(".typical button").first.click()
    assert "It lies with the rows of new-1" in page.inner_text("#reason")


@pytest.mark.parametrize("job", ["audit", "classify"])
def test_users_text_stays_text(pages, visit, job):
    page = visit(pages[job](text=MARKUP, p=2 + (job == "classify")))
    assert page.title().endswith(f"{MARKUP}data.csv")
    places = ".subject, #notes, #lines td, #title, #reason, #offers, .key, .strip, #neighbours td, #repeat"
    for place in places.split(", "):
        assert MARKUP in page.locator(place).first.text_content()
    for place in ["#map .legendtext", *["#map .xtitle", "#flips tbody th"] * (job == "audit")]:
        assert MARKUP[:12] in page.locator(place).first.text_content()
    point_at(page, 0)
    assert MARKUP in page.text_content("#map .hovertext")
    assert page.locator("#x").count() == 0


def test_a_spectrum_is_drawn_as_measured_over_the_means_of_unflagged_rows(audit_result, visit):
    shown, summary = audit_result(p=200, spectra=True)
    missing = np.zeros(shown.X.shape, bool)
    missing[110, 50:70] = True
    page = visit(render_report(replace(shown, missing=missing), summary))
    drawn = "spectrum._fullData.filter(t => t.showlegend).map(t => [t.name, Array.from(t.y)])"
    curves = dict(page.evaluate(drawn))
    trusted = shown.where(pl.col("label") == "class 0") & ~shown.having("flagged")
    np.testing.assert_allclose(curves["class 0 (label)"], shown.X[trusted].mean(axis=0), atol=1e-5)
    expected = np.where(missing[110], np.nan, shown.X[110])
    np.testing.assert_allclose(curves["This row"], expected, atol=np.ptp(shown.X[110]) / 200)
    assert page.inner_text("#missing") == "Missing: 450 to 469."


@pytest.mark.usefixtures("no_figures")
def test_long_names_leave_every_column_in_view_and_can_be_told_apart(pages, visit):
    page = visit(pages["audit"](n=310, p=30, n_classes=31, name=LONG))
    legend = page.locator("#map .legendtext").all_text_contents()
    assert legend[:31] == [LONG.format(k) for k in range(31)]
    markers = page.evaluate("map.data.slice(0, 31).map(({ marker }) => marker.color + marker.symbol)")
    assert len(set(markers)) == 31
    overflows = (
        "[...document.querySelectorAll('html, section, .scroll')].map(e => e.scrollWidth - e.clientWidth)"
    )
    for width in (1400, 700, 400):
        page.set_viewport_size({"width": width, "height": 900})
        assert max(page.evaluate(overflows)) == 0
        assert page.locator("#lines .tag").first.is_visible()
        assert max(page.locator("tr").evaluate_all("rows => rows.map(row => row.offsetHeight)")) < 180
    cells = page.locator("#lines tr").first.locator("[data-title]")
    assert cells.evaluate_all("all => all.map(cell => getComputedStyle(cell, ':before').content)") == [
        '"Label"',
        '"Suggested"',
        '"Chance wrong"',
    ]


def test_spectra_are_curves_and_fit_a_phone(pages, visit):
    page = visit(pages["classify"](p=200, spectra=True, text="long_" * 30), width=375)
    assert page.text_content("#explanation .ytitle") == "Intensity"
    assert page.locator("#explanation .js-fill").count() == 1
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


@pytest.mark.usefixtures("no_figures")
def test_a_long_table_makes_a_small_page_that_says_what_it_leaves_out(audit_result, visit):
    data, summary = audit_result(n=60_000, p=10)
    html = render_report(data, summary)
    assert len(html.encode()) < 10e6
    page = visit(html)
    assert len(LabelView(data).mapped) < 7000
    assert "of 60,000 rows: the most suspect, and a random sample" in page.inner_text("#overview")
    assert page.inner_text("#title") == "S59991"
    page.fill("#search", next(name for name in data.rows["id"] if f'"{name}"' not in html))
    assert page.is_visible("#left-out")


@pytest.mark.usefixtures("no_figures")
def test_texts_are_shown_and_searched_and_their_embeddings_are_not(batch_result, visit):
    shown, summary = batch_result(p=20)
    rows = shown.rows.with_columns(text=pl.format("{} says <i>word{}", "id", "row"))
    unit = shown.X / np.linalg.norm(shown.X, axis=1, keepdims=True)
    texts = Texts(("text",), None, "", unit[:1], None, None)
    shown = replace(shown, rows=rows, X=unit, encoder=replace(shown.encoder, blocks=(texts,)))
    summary["new_classes"][0] |= {"features": {}, "words": ["ticket", "refund", "says"]}
    page = visit(render_report(shown, summary))
    assert all(words in page.inner_text(".card") for words in ("ticket, refund", "S9 says <i>word9"))
    page.fill("#search", "word57")
    assert page.inner_text("#text") == "S57 says <i>word57"
    reason = page.inner_text("#reason")
    assert ("telling word “says”." in reason, reason.endswith("most like it are 5 “new-1”.")) == (True, True)
    assert page.locator(".strip").count() == 0
    closest = np.argsort(-unit @ unit[56])[1:6]
    assert page.locator("#neighbours .text").all_inner_texts() == rows["text"][closest].to_list()
