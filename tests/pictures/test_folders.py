"""A folder of pictures as a table."""

import polars as pl
import pytest

from dubio import read_table
from dubio.io._pictures import files_to_move, pictures_table


def table_of(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return pictures_table(folder, None)


def test_subfolders_are_classes_and_loose_files_are_unlabelled(tmp_path):
    table = table_of(
        tmp_path, "01/10.JPG", "01/9.png", "02/day 1/a.webp", "b.tiff", "notes.txt", "01/._9.png"
    )
    assert table.source.to_list() == ["01/9.png", "01/10.JPG", "02/day 1/a.webp", "b.tiff"]
    assert table.frame["label"].to_list() == ["01", "01", "02", None]
    assert table.frame[table.image].to_list() == table.source.to_list()
    assert any("'notes.txt'" in note for note in table.notes)


@pytest.mark.parametrize("wrapper", ["", "pets/"])
def test_folders_of_splits_are_no_classes(tmp_path, wrapper):
    table = table_of(
        tmp_path, *(wrapper + name for name in ("test/1.png", "train/cat/2.png", "val/dog/3.png"))
    )
    assert table.frame.select(table.split, "label").rows() == [
        ("train", "cat"),
        ("val", "dog"),
        ("test", None),
    ]


def test_classes_may_be_named_like_splits(tmp_path):
    table = table_of(tmp_path, "train/1.png", "test/2.png")
    assert (table.split, table.frame["label"].to_list()) == (None, ["test", "train"])


def test_spectra_with_a_photograph_are_no_folder_of_pictures(tmp_path):
    assert table_of(tmp_path, "a.jdx", "b.jdx", "bench.jpg") is None


def test_a_table_of_labels_replaces_the_subfolders(tmp_path):
    (labels := tmp_path / "labels.csv").write_text("file,label\nb.png,dog\na.png,cat\n")
    table_of(tmp_path, "x/a.png", "y/b.png")
    assert read_table(tmp_path, labels=labels)["label"].to_list() == ["cat", "dog"]


def test_no_picture_is_sent_onto_another_or_out_of_the_folder():
    source = pl.Series(["cat/1.png", "dog/1.png", "fox/1.png", "fox/day/2.png", "fox/3.png", "4.png"])
    moves = files_to_move(source, [0, 2, 3, 5], ["dog", "dog", "../up", "cat"])
    assert moves["to"].to_list() == ["dog/1-2.png", "dog/1-3.png", "_up/day/2.png", "cat/4.png"]
    assert moves["from"].to_list() == ["cat/1.png", "fox/1.png", "fox/day/2.png", "4.png"]
