import csv
import errno
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from dubio.io._results import check_destination, staged_results, write_rows, write_summary
from dubio.io._staging import clear_leftovers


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
from dubio.io._staging import clear_leftovers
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
    with staged_results(tmp_path / "slow") as draft:
        write_rows(draft, pl.DataFrame({"label": ["slow"]}))
        write(tmp_path / "quick", "quick")
    assert contents(tmp_path / "slow") == {"rows.csv": b"label\nslow\n"}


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
