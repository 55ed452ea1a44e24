"""The pages as a reader meets them, in headless Chromium."""

import pytest

MARKUP = '</script><b id="x">$a$ &lt; %{y} '


def column(page, number):
    return [
        text.strip()
        for text in page.locator(f"#rows tbody tr:visible td:nth-child({number})").all_inner_texts()
    ]


def samples(page):
    return [text.split()[0] for text in column(page, 1)]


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
    assert samples(page) == [*reversed(suspects), "S2"]
    assert page.inner_text("#explanation h3") == "S111"

    page.get_by_role("button", name="Chance wrong").click()
    assert samples(page) == ["S2", *suspects]
    page.get_by_role("button", name="Sample").click()
    assert samples(page) == ["S1", "S2", *suspects[1:]]
    page.get_by_role("button", name="Sample").click()
    assert samples(page)[:3] == ["S111", "S101", "S91"]

    page.select_option("#status", "disputed")
    assert samples(page) == ["S21", "S11", "S1"]
    page.fill("#search", "s1")
    assert samples(page) == ["S11", "S1"]
    assert page.inner_text("#matches") == "2 of 13"

    page.locator("#rows tbody tr:visible").first.click()
    assert "Labelled “class 2”, but it looks more like “class 1”" in page.inner_text("#explanation .reason")
    legend = page.locator("#explanation .legendtext").all_text_contents()
    assert legend == ["class 2 (label)", "class 1 (suggested)", "This row"]
    assert page.locator(".neighbours tr").count() == 5
    page.keyboard.press("ArrowDown")
    assert page.inner_text("#explanation h3") == "S1"

    page.mouse.click(*point_at(page, -1))
    page.wait_for_selector("#explanation h3:text-is('S31')")


def test_classify_page_has_cards_two_colourings_strays_and_chains(pages, visit):
    page = visit(pages["classify"]())
    card = page.inner_text(".card")
    assert all(text in card for text in ["40 rows", "Very strong", "column 2: higher", "column 0: lower"])
    assert page.locator(".typical li").all_inner_texts() == ["S9 line 10", "S3 line 4"]
    assert page.locator("#map .legendtext").all_text_contents() == ["class 0", "class 1", "new-1", "Stray"]
    page.get_by_label("By chance of being novel").check()
    page.wait_for_selector("#map .colorbar")
    assert samples(page) == ["S1", "S2"]
    assert page.locator("#explanation .annotation").first.text_content() == "column 4: 1,000,000"
    assert page.locator("#chains td").all_inner_texts()[1::3] == ["1.00", "–"]
    assert page.locator("#chains .scatterlayer .js-line").count() == 4


@pytest.mark.parametrize("job", ["audit", "classify"])
def test_users_text_stays_text(pages, visit, job):
    page = visit(pages[job](text=MARKUP))
    assert page.locator("#x").count() == 0
    assert page.title().endswith(f"{MARKUP}data.csv")
    for place in [
        ".subject",
        "#notes",
        "#rows td",
        "#explanation h3",
        ".reason",
        ".neighbours td",
        "#repeat",
    ]:
        assert MARKUP in page.locator(place).first.text_content()
    for place in ["#map .legendtext", "#explanation .legendtext", "#explanation .annotation"]:
        assert page.locator(place).first.text_content().startswith(MARKUP[:12])
    point_at(page, 0)
    assert MARKUP in page.text_content("#map .hovertext")


def test_users_text_stays_text_on_axes_and_in_the_flip_matrix(pages, visit):
    text = "<i>$%{z}$"
    page = visit(pages["audit"](text=text, p=2))
    assert page.text_content("#map .xtitle") == f"{text}column 0"
    assert page.locator("#confusions .xtick").first.text_content() == f"{text}class 0"
    plot = page.locator("#confusions .nsewdrag")
    plot.hover(position={"x": plot.bounding_box()["width"] / 2, "y": 10})
    assert page.text_content("#confusions .hovertext") == f"10% of true {text}class 0labelled {text}class 1"


@pytest.mark.parametrize("job", ["audit", "classify"])
def test_spectra_are_curves_and_fit_a_phone(pages, visit, job):
    page = visit(pages[job](p=200, spectra=True, text="long_" * 30), width=375)
    assert page.text_content("#explanation .ytitle") == "Intensity"
    assert page.locator("#explanation .js-fill").count() == {"audit": 2, "classify": 1}[job]
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_million_rows_make_a_small_page_that_says_what_it_leaves_out(pages, visit):
    html = pages["audit"](n=1_000_000, p=10)
    assert len(html.encode()) < 15e6
    page = visit(html)
    assert page.locator("#map .point").count() < 7000
    assert "of 1,000,000 rows: the most suspect, and a random sample" in page.inner_text("main")
    assert "1,001 of 100,001 such rows" in page.inner_text("#suspects")
    assert page.inner_text("#explanation h3") == "S999991"
