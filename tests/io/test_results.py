"""A folder of results is written whole or not at all, and only over what dubio wrote."""

import csv
import errno
import json
import subprocess
import sys
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from dubio.io._results import check_destination, write_results
from dubio.io._spreadsheets import write_csv
from dubio.io._staging import clear_leftovers, staged_folder

SUMMARY = {"verdict": "clean", "n_rows": 1, "ignored_columns": {}, "version": "2", "notes": [], "checks": {}}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def write(folder, label, meanwhile=lambda: None, groups=None, **more):
    def page(_):
        meanwhile()
        return label

    rows = pl.DataFrame({"row": [1], "label": [label], "mislabel_proba": [0.25], "status": ["disputed"]})
    sheet = rows.select("row", "label", checked_label=pl.lit(None, pl.String))
    tables = {"rows": rows, "groups": groups, "to-check": sheet}
    return write_results(folder, tables, SUMMARY, page=page, verdict=lambda _: ["All is well."], **more)


@pytest.mark.parametrize(
    ("text", "written"),
    [
        *[(text, "'" + text) for text in ["=1+1", "@SUM(A1)", "-ve", "+A1", " =1", "\t1", "-1+2", "-1\n=2"]],
        *[(text, text) for text in ["-1", "+2.5", "-", "a=b", "007", 'say "hi", twice', "é"]],
    ],
)
def test_text_stays_text_in_a_spreadsheet(tmp_path, text, written):
    write_csv(tmp_path / "rows.csv", pl.DataFrame({"id": [text], "label": [text], "p": [-0.5]}))
    with (tmp_path / "rows.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [["id", "label", "p"], [written, written, "-0.500000"]]


def test_the_workbooks_keep_text_and_explain_themselves(tmp_path):
    write(tmp_path, "=1+1", classes=["01", "1-2", "=1+1"])
    book, sheet = (openpyxl.load_workbook(tmp_path / f"{name}.xlsx") for name in ("results", "to-check"))
    said = [row[:2] for row in book.active.values]
    assert said[0] == ("Verdict", "All is well.")
    assert {"disputed", "mislabel_proba", "checked_label"} <= dict(said).keys()
    assert "flagged" not in dict(said)
    assert book["rows"].auto_filter.ref == "A1:D2"
    for cells in (book["to-check"], sheet.active):
        assert (cells["B2"].value, cells["B2"].data_type) == ("=1+1", "s")
        assert cells.column_dimensions["C"].number_format == "@"
        (choice,) = cells.data_validations.dataValidation
        assert (str(choice.sqref), choice.formula1) == ("C2", "classes!$A$2:$A$4")
    assert [*sheet["classes"].values][1:] == [("01",), ("1-2",), ("=1+1",)]


def test_new_results_replace_the_old_and_spare_other_files(tmp_path):
    write(out := tmp_path / "a" / "out", "first", groups=pl.DataFrame({"group": ["g"]}))
    first = contents(out)
    (out / "notes.txt").write_text("mine")
    write(out, "second")
    assert contents(out).keys() == first.keys() - {"groups.csv"} | {"notes.txt"}
    assert contents(out)["report.html"] == b"second"
    (out / "groups.csv").write_text("mine")
    write(out, "third")
    assert (out / "groups.csv").read_text() == "mine"


@pytest.mark.parametrize("earlier", [True, False])
@pytest.mark.parametrize("name", ["summary.json", "report.html", "rows.csv", "groups.csv"])
def test_a_file_that_dubio_did_not_write_is_refused(tmp_path, name, earlier):
    if earlier:
        write(tmp_path, "first")
    (tmp_path / name).write_text('{"verdict": "mine"}')
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="is in the way"):
        write(tmp_path, "second", groups=pl.DataFrame({"group": ["g"]}))
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["to-check.csv", "to-check.xlsx", "results.xlsx"])
def test_a_file_that_people_edit_is_kept_even_if_saved_during_the_run(tmp_path, name):
    write(tmp_path, "first")
    with pytest.raises(ValueError, match="is in the way"):
        write(tmp_path, "second", meanwhile=lambda: (tmp_path / name).write_text("mine"))
    assert (tmp_path / "report.html").read_text() == "first"
    for _ in range(2):
        summary = write(tmp_path, "third")
    assert (tmp_path / name).read_text() == "mine"
    assert (tmp_path / name.replace(".", "-2.")).exists()
    assert (tmp_path / summary["checks"]["sheet"]).read_text().endswith("third,\n")


@pytest.mark.parametrize("suffix", ["csv", "xlsm", "jsonl"])
def test_an_edited_copy_of_any_format_is_kept(tmp_path, suffix):
    def corrected(draft):
        (draft / f"corrected.{suffix}").write_text("new")
        return []

    (tmp_path / f"corrected.{suffix}").write_text("mine")
    write(tmp_path, "first", corrected=corrected)
    assert contents(tmp_path).items() >= {(f"corrected.{suffix}", b"mine"), (f"corrected-2.{suffix}", b"new")}


def test_the_results_of_the_last_release_are_replaced(tmp_path):
    for name in ("rows.csv", "report.html", "groups.csv"):
        (tmp_path / name).write_text("old")
    (tmp_path / "summary.json").write_text(json.dumps(SUMMARY | {"groups": {}}))
    write(tmp_path, "new")
    assert b"old" not in contents(tmp_path).values()


@pytest.mark.parametrize("earlier", [True, False])
def test_a_full_disk_changes_nothing(tmp_path, earlier):
    def fill_the_disk():
        raise OSError(errno.ENOSPC, "No space left on device")

    if earlier:
        write(tmp_path / "out", "first")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    with pytest.raises(OSError, match="No space"):
        write(tmp_path / "out", "second", meanwhile=fill_the_disk)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_results_never_replace_an_input_or_a_stranger(tmp_path):
    write(tmp_path / "out", "first")
    (tmp_path / "link.csv").symlink_to(tmp_path / "out" / "rows.csv")
    for source in (tmp_path / "out" / "rows.csv", tmp_path / "link.csv", tmp_path):
        with pytest.raises(ValueError, match="would change the input"):
            check_destination(tmp_path / "out", [source])
    (tmp_path / "rows").mkdir()
    (tmp_path / "rows" / "mine.txt").touch()
    with pytest.raises(ValueError, match="not an earlier result"):
        check_destination(tmp_path, [], parts=True)
    with pytest.raises(ValueError, match="is a file"):
        check_destination(tmp_path / "link.csv" / "deeper", [])


KILLED_AT_A_RENAME = """
import os, pathlib, sys
from dubio.io._staging import staged_folder
left, rename = int(sys.argv[2]), pathlib.Path.rename
def fatal(path, target):
    global left
    if (left := left - 1) < 0:
        os._exit(9)
    return rename(path, target)
pathlib.Path.rename = fatal
with staged_folder(pathlib.Path(sys.argv[1]), "abc") as draft:
    for name in "ab":
        (draft / name).write_text("second")
"""


@pytest.mark.parametrize("n_renames", range(7))
def test_a_kill_never_mixes_two_runs_and_the_next_run_clears_up(tmp_path, n_renames):
    for name in "abc":
        (tmp_path / name).write_text("first")
    command = [sys.executable, "-c", KILLED_AT_A_RENAME, tmp_path, str(n_renames)]
    assert subprocess.run(command).returncode == 9
    assert len(set(contents(tmp_path).values())) <= 1
    clear_leftovers(tmp_path)
    whole = dict.fromkeys("abc", b"first") if n_renames < 5 else dict.fromkeys("ab", b"second")
    assert contents(tmp_path) == whole
    assert len(list(tmp_path.iterdir())) == len(whole)


def test_a_run_that_is_still_going_is_not_cleared(tmp_path):
    with staged_folder(tmp_path / "slow", ()) as draft:
        (draft / "rows.csv").write_text("slow")
        write(tmp_path / "quick", "quick")
    assert contents(tmp_path / "slow") == {"rows.csv": b"slow"}


def test_a_file_that_cannot_be_replaced_leaves_all_the_earlier_ones(tmp_path, monkeypatch):
    write(tmp_path, "first")
    before, rename = contents(tmp_path), Path.rename

    def held_open(path, target):
        if path == tmp_path / "report.html":
            raise PermissionError(errno.EACCES, "In use")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", held_open)
    with pytest.raises(PermissionError):
        write(tmp_path, "second")
    assert contents(tmp_path) == before


def test_a_place_that_cannot_be_written_is_refused_at_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="'gs://' starts an address"):
        check_destination(Path("gs://bucket/x"), [])

    def read_only(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr("os.mkdir", read_only)
    with pytest.raises(ValueError, match=r"Cannot write in .*Read-only"):
        check_destination(tmp_path / "a" / "b", [])
