"""Text in the estimators, the commands and the model file."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import dubio
from dubio import LabelAuditor, OpenSetClassifier
from dubio._errors import InputError
from dubio.features import _roles
from dubio.features.pretrained._text import TextModel
from dubio.io._formats import read_source
from dubio.io._overrides import Reading

WEATHER = {"rain", "snow", "wind", "cloud", "storm", "frost", "fog", "thunder"}
WRONG = [3, 50, 100]


@pytest.fixture(scope="module")
def train(corpus):
    return corpus(food=40, sport=40, money=40)


@pytest.fixture(scope="module")
def spoilt(train):
    return train.with_columns(train["label"].clone().scatter(WRONG, ["sport", "money", "food"]))


@pytest.fixture(scope="module")
def batch(corpus):
    return corpus(1, food=20, sport=20, money=20, weather=25)


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pl.Series])
def test_a_sequence_of_strings_is_a_valid_X(model, spoilt, form):
    auditor = LabelAuditor(text_model=model.folder, random_state=0)
    auditor.fit(form(spoilt["text"].to_list()), spoilt["label"])
    assert np.flatnonzero(auditor.flagged_).tolist() == WRONG
    assert auditor.predict(form(["soup and rice", "the referee of a match"])).tolist() == ["food", "sport"]


def test_text_beside_numbers_and_categories(model, corpus):
    """The label needs both: the text gives the topic, and the number says whether it is long."""
    rng, table = np.random.default_rng(0), corpus(food=80, sport=80)
    is_long = rng.random(160) < 0.5
    X = table.select("text", minutes=rng.normal(8 * is_long), desk=rng.choice(["north", "south"], 160))
    y = np.char.add(table["label"].to_numpy().astype(str), np.where(is_long, " long", " short"))
    fitted = OpenSetClassifier(text="text", text_model=model.folder, random_state=0).fit(X, y)
    assert fitted.validation_.accuracy > 0.97
    assert list(fitted.validation_.features) == ["minutes"]
    odd = X[:3].with_columns(text=pl.Series(["rain snow wind cloud storm frost", None, X["text"][2]]))
    rows = fitted.discover(odd.reverse()).to_frame().reverse()
    assert rows["status"][0] == "stray"
    assert "most in text" in rows["reason"][0]
    assert "[" not in rows["reason"][0]
    assert rows["status"].to_list()[1:] == [
        "known",
        "known",
    ]  # a blank text leaves the other columns to judge by


def test_a_new_class_is_described_in_words(model, train, batch):
    fitted = OpenSetClassifier(text_model=model.folder, random_state=0).fit(train["text"], train["label"])
    (new,) = fitted.discover(batch["text"].to_list()).new_classes
    assert len(new.words) >= 5
    assert set(new.words) <= WEATHER
    assert new.typical_texts == tuple(batch["text"].gather(new.typical_rows))
    assert new.features == {}


@pytest.mark.filterwarnings("ignore:.*(blank cell|no measurements)")
def test_a_model_file_needs_the_very_model_wherever_it_is(make_model, train, tmp_path):
    model, other, texts = make_model(), make_model("other", seed=1), ["soup of the match", ""]
    fitted = OpenSetClassifier(text="text", text_model=model.folder).fit(train.drop("label"), train["label"])
    expected = fitted.predict_proba(texts)
    dubio.save(fitted, tmp_path / "saved.dubio")
    moved = model.folder.rename(tmp_path / "moved")
    loaded = dubio.load(tmp_path / "saved.dubio")
    with pytest.raises(InputError, match="There is no folder"):
        loaded.predict(texts)
    with pytest.raises(InputError, match="differs from the one that training used"):
        loaded.set_params(text_model=other.folder).predict(texts)
    assert np.array_equal(loaded.set_params(text_model=moved).predict_proba(texts), expected)


def test_mistakes_in_python(model, train):
    X, y = train.drop("label"), train["label"]
    with pytest.raises(InputError, match="no feature column 'txt' to read as text"):
        LabelAuditor(text="txt").fit(X, y)
    with pytest.raises(InputError, match="no column of text"):
        LabelAuditor(text_model=model.folder).fit(X, y)
    with pytest.raises(InputError, match="fitted without text"):
        OpenSetClassifier().fit(np.random.default_rng(0).normal(size=(120, 1)), y).predict(["soup"])


def test_undeclared_prose_names_the_option_and_loads_nothing(train, tmp_path):
    with pytest.raises(InputError, match="--text"):
        LabelAuditor().fit(
            pl.DataFrame({"note": [f"这是第{i}条没有空格的中文评论" for i in range(120)]}), train["label"]
        )
    train.with_columns(x=np.random.default_rng(0).normal(size=120)).write_csv(tmp_path / "a.csv")
    script = (
        "import sys, dubio; table = dubio.read_table(sys.argv[1])\n"
        "print(dubio.LabelAuditor().fit(table.drop('label'), table['label']).notes_[0])\n"
        "print({'onnxruntime', 'tokenizers', 'huggingface_hub'} & set(sys.modules))"
    )
    note, loaded = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "a.csv"], text=True
    ).splitlines()
    assert "free text" in note
    assert "--text" in note
    assert loaded == "set()"


def test_audit_command(run, model, spoilt):
    texts = spoilt["text"].clone().scatter(3, "=bread <b>soup</b> rice beans salad cheese apple")
    spoilt.with_columns(texts).write_csv("a.csv")
    printed = run("audit a.csv --text TEXT --text-model model --out o")
    rows = pl.read_csv("o/rows.csv")
    assert rows.filter(status="flagged")["row"].to_list() == [row + 1 for row in WRONG]
    assert rows["text"][3] == f"'{texts[3]}"
    assert "=bread <b>soup" in printed
    assert summary("o")["features"] == ["text"]
    assert summary("o")["text_model"]["name"] == "model"
    assert "<b>soup" not in Path("o/report.html").read_text(encoding="utf-8")
    assert "another role" in run("audit a.csv --text label", status=2)


def test_fit_classify_and_stream(run, model, train, batch):
    train.write_csv("train.csv")
    batch.select("text").write_csv("batch.csv")
    Path("parts").mkdir()
    for number, part in enumerate(batch.select("text").iter_slices(50)):
        part.write_parquet(f"parts/{number}.parquet")
    run("fit train.csv --text text --text-model model --out m.dubio")
    model.folder.rename("moved")
    assert "--text-model" in run("classify m.dubio batch.csv", status=2)
    for source in ("batch.csv", "parts"):
        printed = run(f"classify m.dubio {source} --text-model moved --out o")
        (new,) = summary("o")["new_classes"]
        assert set() < set(new["words"]) <= WEATHER
        assert new["typical_texts"] == [batch["text"][row - 1] for row in new["typical_rows"]]
        assert f"Telling words: {new['words'][0]}" in printed
    batch.filter(label="weather").write_csv("more.csv")
    run("fit m.dubio more.csv --text-model moved --out more.dubio")
    assert dubio.load("more.dubio").predict(["snow and fog"]).tolist() == ["weather"]


PROSE = [
    "In 2004, 3 of 12 did, or so",
    "Up 5, down 7, and 9 more",
    "On 1, 2, 3",
    "Take 4, 5, or 6",
    "7, 8, 9 go",
]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("labels", [None, list("ababa"), [0, 1, 0, None, None]])
def test_commas_and_numbers_in_prose_split_nothing(tmp_path, separator, labels):
    table = pl.DataFrame({"text": PROSE} | ({"label": labels} if labels else {}))
    table.write_csv(tmp_path / "a.csv", separator=separator)
    frame = read_source(tmp_path / "a.csv", how=Reading(text_columns=["text"])).frame
    assert (frame.columns, frame["text"].to_list()) == (table.columns, PROSE)


def test_a_very_long_text_is_read_whole(tmp_path):
    table = pl.DataFrame(
        {"text": [*PROSE, 'a "word",\n' * 20_000 + "end", *PROSE], "label": list("ab" * 6)[1:]}
    )
    table.write_csv(tmp_path / "a.csv")
    assert read_source(tmp_path / "a.csv", how=Reading(text_columns=["text"])).frame.equals(table)


def test_votes_and_rechecks_go_with_text_and_embed_nothing_again(run, model, train, spoilt, monkeypatch):
    spoilt.with_columns(ann=spoilt["label"], bob=train["label"]).write_csv("a.csv")
    command = "audit a.csv --text text --text-model model --votes ann --votes bob --out o"
    run(command)
    sheet = pl.read_csv("o/to-check.csv")
    assert sheet["text"].equals(train["text"].gather(sheet["row"] - 1))
    sheet.with_columns(checked_label=train["label"].gather(sheet["row"] - 1)).write_csv("done.csv")
    monkeypatch.setattr(TextModel, "embed", lambda *_, **__: pytest.fail("a text was embedded again"))
    run(f"{command} --checked done.csv")
    corrected = pl.read_csv("o/rows.csv").filter(status="corrected")["row"]
    assert set() < set(corrected) == {row + 1 for row in WRONG} & set(sheet["row"])


def test_a_number_is_not_lost_among_the_dimensions(model, train, monkeypatch):
    monkeypatch.setattr(_roles, "DIMENSIONS_PER_NUMBER", 4)
    X = train.select("text", minutes=np.random.default_rng(0).normal(size=120))
    fitted = OpenSetClassifier(text="text", text_model=model.folder, random_state=0).fit(X, train["label"])
    dubio.save(fitted, model.folder / "saved.dubio")
    odd, loaded = (
        X[:2].with_columns(minutes=pl.Series([-30.0, None])),
        dubio.load(model.folder / "saved.dubio"),
    )
    matrix, missing = loaded._encode(odd)[:2]
    assert matrix.shape[1] == 3 + 12
    assert matrix[0, :3].tolist() == [-30] * 3
    assert missing.sum(axis=1).tolist() == [0, 3]
    assert loaded.discover(odd).to_frame()["reason"][0].startswith("Unlike food, most in minutes (low).")


def test_the_manuals_example(real_text_model, run_python):
    assert len(run_python("docs/text.md")["texts"]) == 36


def test_one_wrong_label_in_a_small_class_lets_no_false_claim_stand(model, corpus):
    train = corpus(food=12, sport=12, money=12)
    train[0, "label"] = "sport"
    batch = corpus(1, food=5).with_columns(label=pl.lit("sport"))
    assert not dubio.classify(train, batch, text="text", text_model=model.folder).rows["conforms"].any()


def test_a_text_that_the_model_cannot_read_gives_no_result(model, train):
    foreign = pl.DataFrame({"text": ["ลืมรหัสผ่านอีกแล้ว", "请给我退款"], "label": ["food", "sport"]})
    options = {"text": "text", "text_model": model.folder}
    with pytest.raises(InputError, match=r"cannot read.*--text-model"):
        dubio.audit(pl.concat([train[::10], foreign]), **options)
    rows = dubio.audit(pl.concat([train, foreign]), **options).rows
    assert set(rows["status"][-2:]).isdisjoint({"flagged", "disputed"})
    found = dubio.classify(train, foreign, **options)
    assert found.verdict != "nothing_new"
    assert not found.rows["conforms"].any()
    with pytest.warns(UserWarning, match="cannot read|only a guess"):
        dubio.fit(train, **options).predict(foreign["text"])


def test_replies_do_not_vouch_for_a_text_in_memory_or_in_parts(model, spoilt, tmp_path, monkeypatch):
    monkeypatch.setattr("dubio.io._input.MOST_ROWS_WHOLE", 100)
    parts = [
        spoilt,
        *(spoilt[WRONG].with_columns(text=mark + pl.col("text")) for mark in ("Re: ", "FW: re:")),
    ]
    (folder := tmp_path / "parts").mkdir()
    for number, part in enumerate(parts):
        part.write_parquet(folder / f"{number}.parquet")
    whole, streamed = (
        dubio.audit(one, text="text", text_model=model.folder) for one in (pl.concat(parts), folder)
    )
    assert whole.rows.filter(status="flagged")["duplicate_set"].to_list() == [0, 1, 2] * 3
    assert_frame_equal(streamed.rows.collect(), whole.rows, abs_tol=1e-5)
