import csv
import errno
import subprocess
import sys

import polars as pl
import pytest

from dubio.io._results import check_destination, staged_results, write_rows, write_summary


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def write(folder, label):
    with staged_results(folder) as draft:
        write_rows(draft, pl.DataFrame({"label": [label]}))
        write_summary(draft, {"label": label}, label)


@pytest.mark.parametrize(
    ("text", "written"),
    [
        *[(text, "'" + text) for text in ["=1+1", "@SUM(A1)", "-ve", "+A1", " =1", "\t1", "-1+2", "-1\n=2"]],
        *[(text, text) for text in ["-1", "+2.5", "-", "a=b", "007", 'say "hi", twice', "é"]],
    ],
)
def test_text_stays_text_in_a_spreadsheet(tmp_path, text, written):
    write_rows(tmp_path, pl.DataFrame({"id": [text], "label": [text], "p": [-0.5]}))
    with (tmp_path / "rows.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [["id", "label", "p"], [written, written, "-0.500000"]]


def test_new_results_replace_the_old_and_spare_other_files(tmp_path):
    write(tmp_path / "a" / "out", "first")
    out = tmp_path / "a" / "out"
    (out / "notes.txt").write_text("mine")
    (out / "rows").mkdir()
    (out / "rows" / "part-00000.parquet").touch()
    write(out, "second")
    assert sorted(path.name for path in out.iterdir()) == [
        "notes.txt",
        "report.html",
        "rows.csv",
        "summary.json",
    ]
    assert contents(out)["report.html"] == b"second"


@pytest.mark.parametrize("earlier", [True, False])
def test_a_full_disk_changes_nothing(tmp_path, earlier):
    out = tmp_path / "out"
    if earlier:
        write(out, "first")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    with pytest.raises(OSError, match="No space"), staged_results(out) as draft:
        write_rows(draft, pl.DataFrame({"label": ["second"]}))
        raise OSError(errno.ENOSPC, "No space left on device")
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_a_kill_leaves_earlier_results_whole(tmp_path):
    write(tmp_path, "first")
    before = contents(tmp_path)
    script = """
import os, pathlib, sys
from dubio.io._results import staged_results
with staged_results(pathlib.Path(sys.argv[1])) as draft:
    (draft / "rows.csv").write_text("half")
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 9
    assert contents(tmp_path) == before


def test_results_never_replace_an_input_or_a_stranger(tmp_path):
    write(tmp_path / "out", "first")
    (tmp_path / "link.csv").symlink_to(tmp_path / "out" / "rows.csv")
    for source in (tmp_path / "out" / "rows.csv", tmp_path / "link.csv", tmp_path):
        with pytest.raises(ValueError, match="would change the input"):
            check_destination(tmp_path / "out", [source])
    (tmp_path / "rows").mkdir()
    (tmp_path / "rows" / "mine.txt").touch()
    with pytest.raises(ValueError, match="not an earlier result"):
        check_destination(tmp_path, [])
    with pytest.raises(ValueError, match="is a file"):
        check_destination(tmp_path / "link.csv" / "deeper", [])
