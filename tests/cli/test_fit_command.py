import html
import re
import shlex
from pathlib import Path

import polars as pl
import pytest

from dubio import OpenSetClassifier, load, save

RELEASED = Path(__file__).parents[1] / "released" / "1.0.0"


def test_wrong_labels_are_set_aside_unless_trusted_and_count_either_way(dubio, trees):
    train = trees(ash=60, elm=60)
    train.with_columns(train["label"].clone().scatter(range(0, 60, 5), "elm")).write_csv("train.csv")
    audited = dubio("fit", "train.csv", "--out", "a.dubio").out
    trusted = dubio("fit", "train.csv", "--trust-labels", "--alpha", 0.1, "--out", "b.dubio").out
    assert "Set aside 12 training labels" in audited
    assert "training labels" not in trusted
    assert "Held-out accuracy: 90%" in audited
    assert ["elm", "72", "72", "83%", "100%", "12", "60"] in [line.split() for line in audited.splitlines()]
    assert (load("b.dubio").alpha, load("b.dubio").audit) == (0.1, False)


def test_a_model_adopts_a_named_class(dubio, trees):
    train, more = trees(ash=30, elm=30), trees(1, ash=5, yew=20, oak=2)
    train.write_csv("train.csv")
    dubio("fit", "train.csv", "--alpha", 0.02, "--out", "old.dubio")
    more = more.with_columns(pl.col("label").replace({"ash": "ASH", "oak": None}))
    pl.concat([more, train[:4]]).write_csv("more.csv")
    run = dubio("fit", "old.dubio", "more.csv", "--out", "new.dubio")
    model = load("new.dubio")
    assert model.validation_.per_class["label", "n_rows"].rows() == [("ash", 35), ("elm", 30), ("yew", 20)]
    assert set(model.discover(trees(2, yew=20)).labels) == {"yew"}
    assert model.alpha == 0.02
    for text in ("New to the model: 'yew'", "2 rows with a blank label", "held 4 of them already"):
        assert text in run.out


@pytest.mark.parametrize(("name", "classes"), [(10, [2, 10]), (4, [2, 4, 10]), ("yew", ["10", "2", "yew"])])
def test_numbered_classes_keep_their_rows(dubio, trees, name, classes):
    train = trees(ash=12, elm=20).drop("label")
    save(OpenSetClassifier(random_state=0).fit(train, [2] * 12 + [10] * 20), "old.dubio")
    trees(1, **{"elm" if name == 10 else "yew": 6}).with_columns(label=pl.lit(name)).write_csv("more.csv")
    dubio("fit", "old.dubio", "more.csv", "--out", "new.dubio")
    model = load("new.dubio")
    assert model.classes_.tolist() == classes
    assert model.predict(train).astype(int).tolist() == [2] * 12 + [10] * 20


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["plain"], "is a model already"),
        (["plain", "bare.csv"], "has no labels"),
        (["plain", "more.csv", "--group", "plot"], "--group names 'plot'"),
        (["categories", "more.csv"], "holds no rows"),
    ],
)
def test_what_cannot_be_added_is_refused(dubio, arguments, message):
    batch = pl.read_parquet(RELEASED / "plain-batch.parquet").drop("label", strict=False)
    batch.write_csv("bare.csv")
    batch.with_columns(label=pl.lit("a")).write_csv("more.csv")
    first = arguments[0] if "." in arguments[0] else RELEASED / f"{arguments[0]}-OpenSetClassifier.dubio"
    assert message in dubio("fit", first, *arguments[1:], "--out", "new.dubio", status=2).err
    assert not Path("new.dubio").exists()


@pytest.mark.parametrize("name", ["precious.csv", "precious.dubio", "train.csv"])
def test_a_model_replaces_only_a_model(dubio, trees, name):
    for path in {"train.csv", name}:
        trees(ash=10, elm=10).write_csv(path)
    before = Path(name).read_bytes()
    assert name in dubio("fit", "train.csv", "--out", name, status=2).err
    assert Path(name).read_bytes() == before
    for _ in range(2):
        dubio("fit", "train.csv", "--out", "lab.model")
    with pytest.raises(ValueError, match="not a dubio model"):
        save(load("lab.model"), name)


@pytest.mark.parametrize(
    ("training", "options", "n_commands"),
    [
        ("plain.csv", ["--id", "tag"], 1),  # which only the batch has
        ("grouped.csv", ["--group", "tree"], 2),
        ("semicolons.csv", ["--separator", ";"], 2),
        ("bare.csv", ["--labels", "side files/labels.csv"], 2),
        ("plain.csv", ["--checked", "side files/checked.csv"], 1),
    ],
)
def test_the_pages_command_adds_the_named_rows(dubio, trees, training, options, n_commands):
    train, tags = trees(ash=12, elm=12), pl.format("t{}", pl.int_range(pl.len()))
    train.write_csv("plain.csv")
    train.with_columns(tree=tags).write_csv("grouped.csv")
    train.write_csv("semicolons.csv", separator=";")
    train.drop("label").write_csv("bare.csv")
    Path("side files").mkdir()
    train.select("label").write_csv("side files/labels.csv")
    Path("side files/checked.csv").write_text("row,checked_label\n1,ash\n")
    named = trees(1, yew=8).with_columns(tag=tags)
    named.write_csv("named.csv")
    named.drop("label").write_csv("batch.csv", separator=";")
    dubio("classify", training, "batch.csv", *options)

    page = Path("dubio-classify/report.html").read_text(encoding="utf-8")
    shown = re.search("<code>(dubio fit .*?)</code>", page)[1].replace(
        '<span id="files"></span>', "named.csv"
    )
    commands = [shlex.split(command) for command in html.unescape(shown).split("&&")]
    for command in commands:
        dubio(*command[1:])
    assert len(commands) == n_commands
    assert load(commands[-1][-1]).classes_.tolist() == ["ash", "elm", "yew"]
