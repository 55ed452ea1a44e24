"""Recording decisions by mouse, keyboard and scanner, in headless Chromium."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from dubio.report._html import render_report

pytestmark = pytest.mark.usefixtures("no_figures")

# However busy the machine is, each key comes so many milliseconds after the last.
STEADY_TYPING = """(gap) => {
    let now = 0;
    Object.defineProperty(KeyboardEvent.prototype, "timeStamp", { get: () => (now += gap) });
}"""


def reload(page):
    page.reload()
    page.wait_for_selector("body[data-ready]")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def marks(page):
    """Of the decided lines, by name."""
    lines = page.locator("#lines tr:has(.decided)")
    return dict(zip(*(lines.locator(part).all_inner_texts() for part in (".name", ".decided")), strict=True))


def with_groups(result, groups):
    data, summary = result
    rows = data.rows.with_columns(group=pl.Series([f"P{group}" for group in groups]))
    specimens = rows.group_by("group", "label", maintain_order=True).agg(
        pl.len().alias("n_rows"), pl.col("suggested_label", "mislabel_proba", "status").last()
    )
    return replace(data, rows=rows, specimens=specimens), summary


def test_decisions_survive_a_reload_and_download(pages, visit, download):
    page = visit(pages["audit"]())
    page.get_by_role("button", name="Switch to “class 2”").click()
    page.locator("#lines tr").nth(1).click()
    press(page, "c", "s", "c", "ArrowUp", "Delete", "ArrowDown", "o")
    page.keyboard.type(" CLASS 0\no")
    page.keyboard.type('=new, "odd"\n')
    page.get_by_role("button", name="as new").click()
    assert page.inner_text("#then code") == "--checked checked.csv"

    reload(page)
    assert page.inner_text("#n-answers") == "5 decisions so far, not yet downloaded."
    assert page.inner_text("#title") == "S51"
    _, records = download(page, "Download checked.csv")
    assert list(records[0]) == ["row", "id", "label", "checked_label", "fingerprint"]
    assert [tuple(record.values()) for record in records] == [
        ("61", "S61", "class 1", '\'=new, "odd"', "k61"),
        ("71", "S71", "class 2", "class 0", "k71"),
        ("91", "S91", "class 1", "class 0", "k91"),
        ("101", "S101", "class 2", "class 2", "k101"),
        ("111", "S111", "class 0", "class 2", "k111"),
    ]
    other_tab = visit(pages["audit"](), new_tab=True)
    other_tab.click("#clear")
    page.wait_for_selector("#n-answers:text-is('0 decisions so far.')")


def test_leaving_is_questioned_until_the_decisions_are_downloaded(pages, visit, download):
    page, asked = visit(pages["audit"](), new_tab=True), []
    page.on("dialog", lambda dialog: asked.append(dialog.type))
    page.click("#offer-c")
    reload(page)
    download(page, "Download checked.csv")
    reload(page)
    assert asked == ["beforeunload"]


def test_a_browser_without_storage_says_so_and_still_downloads(pages, visit, download):
    page = visit(pages["audit"]())
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    page.click("#offer-c")
    press(page, "ArrowDown", "c")
    assert page.is_visible("#not-kept")
    assert len(download(page, "Download checked.csv")[1]) == 2


@pytest.mark.parametrize("gap", [5, 300])
def test_an_id_that_is_scanned_or_typed_decides_nothing(pages, visit, gap):
    page = visit(pages["audit"]())
    page.evaluate(STEADY_TYPING, gap)
    page.focus("#search")
    page.keyboard.type("S7\nS11\n")
    assert (page.input_value("#search"), page.inner_text("#title")) == ("S11", "S11")
    press(page, "ArrowDown", "s")
    page.keyboard.type("S21\n")
    press(page, "ArrowDown")
    page.keyboard.type("S31\n")  # with the table in focus, where S is a command
    assert page.inner_text("#title") == "S31"
    page.fill("#search", "")
    assert marks(page) == {"S11": "→ class 1"}


def test_no_id_is_taken_for_commands(audit_result, visit):
    data, summary = audit_result()
    names = ["CS", "S 4", "O12", "US-1"]
    rows = data.rows.with_columns(data.rows["id"].scatter(range(2, 6), names))
    page = visit(render_report(replace(data, rows=rows), summary))
    page.evaluate(STEADY_TYPING, 5)
    for name in names:
        page.locator(".figures button").first.click()
        page.keyboard.type(f"{name}\n")
        assert (page.inner_text("#title"), page.inner_text("#n-answers")) == (name, "0 decisions so far.")


def test_undo_takes_back_the_last_action_and_no_key_runs_past_the_end(pages, visit):
    page = visit(pages["audit"]())
    page.select_option("#subset", "Disputed")
    page.locator("#lines tr").nth(1).click()
    press(page, "s", "ArrowUp", "ArrowUp", "c", "u")
    assert (marks(page), page.inner_text("#title")) == ({"S11": "→ class 1"}, "S21")
    press(page, "c", "c", "s", "s")  # the second skips the decided line
    assert marks(page) == {"S21": "✓ confirmed", "S11": "→ class 1", "S1": "✓ confirmed"}
    assert page.inner_text("#no-choice").startswith("That was the last one.")


def test_rows_take_a_key_each_and_the_chosen_line_stays_in_view(pages, visit):
    page = visit(pages["audit"](n=400))
    page.dispatch_event("#subset", "pointerdown")
    page.select_option("#subset", "Flagged")
    page.keyboard.type("sssc" * 6)
    assert page.inner_text("#matches").endswith("24 decided")
    for keys, name in [((), "S151"), (["Home"], "S391"), (["PageDown"] * 2, "S191")]:
        press(page, *keys)
        line, frame = (page.locator(one).bounding_box() for one in ("[aria-current]", "#scroll"))
        assert 0 < frame["y"] < line["y"] < frame["y"] + frame["height"] - line["height"] < 900
        assert page.inner_text("#title") == name


def test_of_two_classes_the_other_is_always_on_offer(pages, visit):
    page = visit(pages["audit"](n_classes=2))
    page.fill("#search", "S3")
    press(page, "ArrowDown", "s")
    assert marks(page) == {"S3": "→ class 1"}


def test_a_mistyped_class_is_asked_about(pages, visit):
    page = visit(pages["audit"]())
    page.fill("#other", "clas 1")
    press(page, "Enter")
    assert (marks(page), "There is no “clas 1”" in page.inner_text("#question")) == ({}, True)
    press(page, "Enter")
    assert marks(page) == {"S111": "→ class 1"}
    page.keyboard.type("oclas 2\n")
    press(page, "Escape", "c")
    assert marks(page)["S101"] == "✓ confirmed"
    page.keyboard.type("oclass 1b\n")
    page.get_by_role("button", name="as new").click()
    assert page.inner_text("#then code") == "--checked checked.csv --exact-labels"


def test_one_decision_settles_a_specimen_and_moves_past_it(audit_result, visit, download):
    data, summary = with_groups(audit_result(), np.arange(120) % 30)  # whose rows share a label
    odd = data.specimens.with_columns(data.specimens["suggested_label"].replace("class 2", "class 1"))
    page = visit(render_report(replace(data, specimens=odd), summary))
    names = page.locator("#lines .name")
    assert names.all_inner_texts() == ["P20", "P10", "P0"]
    for place in ("#lines tr", "#reason", "#offer-s"):  # though its rows suggest class 2
        assert "class 1" in page.locator(place).first.inner_text()
    names.nth(1).click()
    assert names.all_inner_texts() == ["P20", "P10", "S101", "S71", "S41", "S11", "P0"]
    press(page, "ArrowDown", "s", "c")
    assert (marks(page)["P10"], marks(page)["P0"]) == ("→ class 1", "✓ confirmed")
    assert [one["group"] for one in download(page, "Download checked.csv")[1]] == ["P0", "P10"]
    assert [one["group"] for one in download(page, "Download table")[1]] == ["P20", "P10", "P0"]

    page.fill("#search", "p7")
    assert names.all_inner_texts() == ["P7", "S8", "S38", "S68", "S98"]
    page.fill("#search", "s38")
    assert (names.all_inner_texts(), page.inner_text("#title")) == (["P7", "S38"], "S38")


def test_a_group_with_several_labels_is_decided_row_by_row(audit_result, visit, download):
    page = visit(render_report(*with_groups(audit_result(), [0] * 120)))
    page.uncheck("#by-specimen")
    press(page, "s", "c")
    assert page.inner_text("#outcome") == "A decision counts for S91 alone."
    assert [one["id"] for one in download(page, "Download checked.csv")[1]] == ["S101", "S111"]


def test_a_colleague_s_file_is_loaded_and_its_conflicts_are_shown(pages, visit, download, tmp_path):
    page = visit(pages["audit"]())
    press(page, "s", "s")
    path, _ = download(page, "Download checked.csv")
    page.click("#clear")
    page.locator("#lines tr").first.click()
    press(page, "c")
    page.set_input_files("#file", path)
    page.click("#show-conflicts")
    assert marks(page) == {"S111": "conflict: class 0 or class 2"}
    press(page, "s")
    assert (page.is_visible("#conflicts"), len(download(page, "Download checked.csv")[1])) == (False, 2)

    (tmp_path / "other.csv").write_text("row;label;checked_label;fingerprint\n1;class 1;class 0;elsewhere\n")
    page.set_input_files("#file", tmp_path / "other.csv")
    page.wait_for_selector("#last-action:has-text('is of no sample on this page')")


def test_a_new_class_is_named_without_its_doubtful_rows(batch_result, visit, download):
    data, summary = batch_result()
    cells = data.originals[0]
    files = [cells[:60], cells[60:].rename({"id": "ID"}).with_columns(operator=pl.lit("Bo"))]
    training = {"name": "my lab.dubio", "is_model": True}
    page = visit(render_report(replace(data, originals=files), summary | {"training": training}))
    assert page.locator(".doubtful button").all_inner_texts() == ["S6", "S12"]
    page.get_by_label("The real name of new-1").fill("CLASS 1")
    page.get_by_label("Leave out the 2 doubtful rows").uncheck()
    assert page.inner_text(".naming output").startswith("Its 40 rows will join")
    page.get_by_label("Leave out the 2 doubtful rows").check()
    assert page.inner_text(".naming output") == "38 of its 40 rows will join the known class “class 1”."

    page.get_by_label("The real name of new-1").fill("yew")
    path, records = download(page, "Download named.csv")
    expected = [f"S{row}" for row in range(3, 121, 3) if row not in (6, 12)]
    assert [(one["id"], one["label"]) for one in records] == [(name, "yew") for name in expected]
    assert "dubio fit 'my lab.dubio' named.csv --out 'my lab-2.dubio'" in page.inner_text("#then")
    page.click("#clear")
    reload(page)
    assert page.is_checked(".naming [type=checkbox]")
    page.set_input_files("#file", path)
    page.wait_for_selector(".naming output:text('38 of its 40 rows will join the new class “yew”.')")


def test_pictures_are_a_grid_for_the_keyboard_and_keep_to_their_room(
    audit_result, visit, tmp_path, monkeypatch
):
    Image = pytest.importorskip("PIL.Image")
    Image.effect_noise((300, 200), 60).save(tmp_path / "noise.png")
    data, summary = audit_result(n=300)
    paths = pl.Series([str(tmp_path / "noise.png")] * 300).scatter(280, str(tmp_path / "gone.png"))
    monkeypatch.setattr("dubio.report._table.PICTURES_SIZE", 1_500_000)
    html = render_report(replace(data, rows=data.rows.with_columns(image=paths)), summary)
    assert len(html) < 2_000_000
    page = visit(html)
    assert "It has room for" in page.inner_text("#listing")
    widths = page.locator("#picture img, #lines img").evaluate_all("all => all.map(img => img.naturalWidth)")
    assert widths == [224, 0, *[224] * 29]
    assert page.locator("#neighbours img").count() == 5
    tops = page.locator("#lines tr").evaluate_all("all => all.map(tile => tile.offsetTop)")
    page.locator("#lines tr").first.click()
    press(page, "ArrowRight", "ArrowDown", "s")
    assert list(marks(page)) == [f"S{281 - 10 * tops.count(tops[0])}"]
