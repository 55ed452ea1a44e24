"""Pictures through audit, re-checks, fit and classify."""

import shutil
from pathlib import Path

import polars as pl
import pytest

import dubio
from dubio._errors import InputError
from dubio.features.blocks import _image

MISFILED = "down/0.png"


@pytest.fixture
def pets(make_folder):
    folder = make_folder("pets", across=25, down=25, slanted=25)
    (folder / "across/0.png").rename(folder / MISFILED)
    return folder


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_a_recheck_lists_the_file_to_move_wherever_the_folder_has_gone(pets, model, tmp_path, embedded):
    before, result = contents(pets), dubio.audit(pets, image_model=model)
    assert result.rows.filter(status="flagged")[["source", "suggested_label"]].rows() == [
        (MISFILED, "across")
    ]
    sheet = result.to_check.filter(source=MISFILED).with_columns(checked_label=pl.lit("across"))
    moved = pets.rename(tmp_path / "elsewhere")
    dubio.audit(moved, image_model=model, checked=sheet).save(out := tmp_path / "out")
    assert pl.read_csv(out / "to-move.csv").rows() == [(MISFILED, "across/0.png")]
    assert contents(moved) == before
    assert sum(embedded) == 75
    assert str(tmp_path) not in (out / "rows.csv").read_text()


def test_a_file_that_cannot_be_read_is_named_and_not_judged(pets, model):
    broken = ["across/a.jpg", "across/b.jpg", "down/c.png"]
    (pets / broken[0]).write_text("<html>Not found</html>")
    (pets / broken[1]).touch()
    (pets / broken[2]).symlink_to("nowhere")
    result = dubio.audit(pets, image_model=model)
    assert all(name in " ".join(result.notes) for name in broken)
    rows = result.rows.filter(pl.col("source").is_in(broken))
    assert rows["duplicate_set"].null_count() == 3
    assert set(rows["status"]).isdisjoint({"flagged", "disputed"})
    assert result.rows.filter(status="flagged")["source"].to_list() == [MISFILED]


def test_no_class_is_learnt_from_files_that_cannot_be_read(pets, model):
    (pets / "falling").mkdir()
    for number in range(20):
        (pets / f"falling/{number}.png").touch()
    with pytest.raises(InputError, match="No row of 'falling' has a measurement"):
        dubio.fit(pets, image_model=model)


def test_a_resized_copy_in_another_split_is_a_leak(make_folder, model, draw):
    make_folder("data/train", across=25, down=25)
    folder = make_folder("data/test", 100, across=10, down=10).parent
    draw("across", 3).resize((96, 96)).save(folder / "test/across/copy.jpg", quality=80)
    result = dubio.audit(folder, image_model=model)
    copies = result.rows.drop_nulls("duplicate_set")["source"].to_list()
    assert (copies, result.summary["n_leaked"]) == (["train/across/3.png", "test/across/copy.jpg"], 1)


def test_a_saved_model_finds_a_new_class_and_learns_it(make_folder, model, tmp_path):
    train = make_folder("train", across=40, down=40, slanted=40)
    dubio.save(dubio.fit(train, image_model=model), saved := tmp_path / "a.dubio")
    named, batch = make_folder("named", 200, across=20, down=20, falling=25), tmp_path / "batch"
    batch.mkdir()
    for path in named.rglob("*.png"):
        shutil.copy(path, batch / f"{path.parent.name}-{path.name}")
    result = dubio.classify(saved, batch)
    is_new = result.rows["source"].str.starts_with("falling")
    assert len(result.summary["new_classes"]) == 1
    assert (is_new == (result.rows["status"] != "known")).mean() > 0.95
    assert Path(result._shown.originals[0]["image"][0]).is_file()  # wherever named.csv is saved
    extended = dubio.fit(saved, named)
    assert extended.predict([next((named / "falling").iterdir())]).tolist() == ["falling"]


def test_a_table_names_its_pictures_from_where_it_lies(pets, model, make_folder):
    table = dubio.read_table(pets)
    assert all(Path(path).is_file() for path in table["image"])
    photos = [Path(path).relative_to(pets.parent).as_posix() for path in table["image"]]
    pl.DataFrame({"photo": photos, "label": table["label"]}).write_csv(listed := pets.parent / "pets.csv")
    rows = dubio.audit(listed, image="photo", image_model=model).rows
    assert rows.filter(status="flagged")["image"].to_list() == [f"pets/{MISFILED}"]
    batch = make_folder("batch", 200, across=1, slanted=1)
    found = dubio.classify(listed, batch, image="photo", image_model=model).rows
    assert found["nearest_known"].to_list() == ["across", "slanted"]


def test_labels_from_a_file_are_corrected_there_and_move_nothing(pets, model, tmp_path):
    (flat := tmp_path / "flat").mkdir()
    files = [(path.rename(flat / path.name).name, path.parent.name) for path in sorted(pets.rglob("*.png"))]
    with pytest.raises(InputError, match=r"have no labels.*--labels"):
        dubio.audit(flat, image_model=model)
    pl.DataFrame(files, ["file", "label"], orient="row").write_csv(labels := flat / "labels.csv")
    checked = pl.DataFrame({"source": ["0.png"], "checked_label": ["across"]})
    dubio.audit(flat, labels=labels, image_model=model, checked=checked).save(out := tmp_path / "out")
    assert not (out / "to-move.csv").exists()
    assert pl.read_csv(out / "corrected.csv").row(0) == ("0.png", "across")


def test_the_manuals_example(model, tmp_path, monkeypatch, run_python):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_image, "DEFAULT_IMAGE_MODEL", str(model))
    rows = run_python("docs/pictures.md")["result"].rows
    assert rows["source"][rows["mislabel_proba"].arg_max()] == "1/0.png"


def test_rechecks_go_by_file_name_when_a_picture_has_been_deleted(pets, model):
    sheet = dubio.audit(pets, image_model=model).to_check.filter(source=MISFILED)
    (pets / "across/1.png").unlink()
    rows = dubio.audit(
        pets, image_model=model, checked=sheet.with_columns(checked_label=pl.lit("across"))
    ).rows
    assert rows.filter(status="corrected")["source"].to_list() == [MISFILED]


def test_one_picture_is_refused_as_a_picture(pets):
    with pytest.raises(InputError, match="It is one picture"):
        dubio.read_table(pets / MISFILED)


def test_a_folder_of_splits_takes_further_pictures_that_are_in_none(make_folder, model):
    make_folder("data/train", across=10, down=10)
    folders = make_folder("data/test", 100, across=4, down=4).parent, make_folder("named", 200, falling=8)
    assert dubio.fit(*folders, image_model=model).classes_.tolist() == ["across", "down", "falling"]
    assert dubio.audit(*folders, image_model=model).summary["n_rows"] == 36
