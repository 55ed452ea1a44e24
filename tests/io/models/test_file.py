import io
import json
import pickle
import zipfile

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from polars.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression

import dubio
from dubio import BrandClassifier, LabelAuditor, OpenSetClassifier, SpectraPreprocessor, _limits, load, save
from dubio.estimators import _base

MANIFEST = "dubio-model.json"


def spectra(seed, n_classes):
    """Bands whose heights tell the class, beside a number, a category, an ID and a gap."""
    rng, axis = np.random.default_rng(seed), np.linspace(400, 1000, 25)
    y = np.arange(30 * n_classes) % n_classes
    bands = np.exp(-(((axis - np.linspace(480, 920, 4)[:, None]) / 50) ** 2))
    X = (np.eye(4)[y] + 0.5) @ bands + 0.03 * rng.normal(size=(len(y), 25))
    X[3, 4] = np.nan
    frame = pl.DataFrame(X, schema=[f"{x:g}" for x in axis], orient="row")
    others = {"age": rng.normal(size=len(y)), "site": rng.choice(["a", "b"], len(y)), "id": np.arange(len(y))}
    return frame.with_columns(**others), y


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.dubio"
    save(OpenSetClassifier(random_state=0).fit(*spectra(0, 2)), path)
    return path


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        entries = {name: old.read(name) for name in old.namelist()}
        manifest = json.loads(entries[MANIFEST])
        change(manifest, entries)
        for name, data in (entries | {MANIFEST: json.dumps(manifest)}).items():
            new.writestr(name, data)
    return target


@pytest.mark.parametrize("kind", [LabelAuditor, OpenSetClassifier])
@pytest.mark.parametrize(
    ("preprocess", "classes"),
    [
        (None, ["é", "NA", "007"]),
        ("nir", [5, 1, 9]),
        (SpectraPreprocessor(crop=(450.0, 950.0), baseline=None), [0.5, 2, 1]),
    ],
)
def test_a_loaded_model_is_the_saved_one(tmp_path, kind, preprocess, classes):
    X, y = spectra(0, 3)
    y[:4] = y[1:5]
    model = kind(preprocess=preprocess, keep=["age"], random_state=1).fit(X, np.array(classes)[y])
    save(model, tmp_path / "model")
    loaded, batch = load(tmp_path / "model"), spectra(1, 4)[0]
    assert repr(loaded) == repr(model)
    for name in filter(lambda name: name.endswith("_"), vars(model)):
        assert type(getattr(loaded, name)) is type(getattr(model, name))
        assert_array_equal(getattr(loaded, name), getattr(model, name), strict=True)
    assert_array_equal(loaded.predict_proba(batch), model.predict_proba(batch))
    ours, theirs = (each if kind is LabelAuditor else each.discover(batch) for each in (loaded, model))
    assert_frame_equal(ours.to_frame(), theirs.to_frame(), check_exact=True)
    save(loaded, tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "model").read_bytes()


@pytest.mark.parametrize("kind", [LabelAuditor, OpenSetClassifier])
def test_a_stale_cache_is_fitted_again_from_the_facts(tmp_path, kind):
    (X, y), batch = spectra(0, 3), spectra(1, 4)[0]
    y[:4] = y[1:5]
    model = kind(preprocess="nir").fit(X, y, np.arange(len(y)) % 45)
    save(model, tmp_path / "model")

    def other_engine(manifest, _):
        manifest["cache"] = {"engine": "of another release", "state": {"renamed": 1}}

    loaded = load(rewritten(tmp_path / "model", tmp_path / "stale", other_engine))
    assert_array_equal(loaded.predict_proba(batch), model.predict_proba(batch))
    ours, theirs = (each if kind is LabelAuditor else each.discover(batch) for each in (loaded, model))
    assert_frame_equal(ours.to_frame(), theirs.to_frame(), check_exact=True)


def test_a_fresh_cache_is_used(saved, monkeypatch):
    monkeypatch.delattr(OpenSetClassifier, "_refit")
    assert load(saved).predict(spectra(1, 2)[0]).tolist() == [0, 1] * 30


def test_a_long_table_keeps_a_sample_with_all_of_a_rare_class(tmp_path, monkeypatch):
    monkeypatch.setattr(_base, "MOST_KEPT_ROWS", 100)
    y = np.minimum(np.arange(400) // 10, 1)
    save(
        LabelAuditor().fit(y[:, None] * 9 + np.random.default_rng(0).normal(size=(400, 2)), y), tmp_path / "m"
    )
    loaded = load(tmp_path / "m")
    assert np.bincount(loaded._facts.y).tolist() == [10, 90]
    assert len(loaded.mislabel_proba_) == 400


def test_a_file_holds_only_json_and_plain_arrays(saved):
    with zipfile.ZipFile(saved) as archive:
        assert b"sklearn" not in archive.read(MANIFEST)
        arrays = [np.load(io.BytesIO(archive.read(name))) for name in archive.namelist() if name != MANIFEST]
    assert {array.dtype.kind for array in arrays} <= set("biufU")


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_truncated_file_is_refused(saved, tmp_path, share):
    (tmp_path / "cut").write_bytes(saved.read_bytes()[: int(share * saved.stat().st_size)])
    with pytest.raises(ValueError, match="cut short"):
        load(tmp_path / "cut")


def test_a_flipped_byte_is_refused_or_harmless(saved, tmp_path):
    data, batch, refused = saved.read_bytes(), spectra(1, 2)[0], 0
    expected = load(saved).predict_proba(batch)
    for position in np.random.default_rng(0).integers(len(data), size=40):
        (tmp_path / "bad").write_bytes(
            data[:position] + bytes([data[position] ^ 0xFF]) + data[position + 1 :]
        )
        try:
            assert_array_equal(load(tmp_path / "bad").predict_proba(batch), expected)
        except dubio._errors.InputError:
            refused += 1
    assert refused > 20


def objects(manifest, entries):
    buffer = io.BytesIO()
    np.save(buffer, np.array([{}], dtype=object))
    entries[manifest["classes"]["array"]] = buffer.getvalue()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest, _: manifest.update(version=4), "newer dubio"),
        (lambda manifest, _: manifest.update(format="other"), "not a dubio model"),
        (lambda manifest, _: manifest.update(estimator="os.system"), "damaged"),
        (lambda manifest, _: manifest["encoder"].update(columns=3), "damaged"),
        (lambda _, entries: entries.pop("arrays/0.npy"), "damaged"),
        (objects, "damaged"),
    ],
)
def test_a_newer_or_altered_file_is_refused(saved, tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        load(rewritten(saved, tmp_path / "altered", change))


def test_a_foreign_file_is_refused(tmp_path):
    (tmp_path / "pickle").write_bytes(pickle.dumps(LabelAuditor()))
    np.savez(tmp_path / "arrays.npz", x=[1])
    for name in ("pickle", "arrays.npz"):
        with pytest.raises(ValueError, match="not a dubio model"):
            load(tmp_path / name)


def test_a_file_that_unpacks_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(_limits, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(ValueError, match="unpacks to more"):
        load(saved)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (BrandClassifier(), "cannot take a BrandClassifier"),
        (LabelAuditor(estimator=LogisticRegression()), "your own estimator"),
        (LabelAuditor(), "not fitted"),
    ],
)
def test_what_cannot_be_saved_is_refused(tmp_path, model, message):
    with pytest.raises(ValueError, match=message):
        save(model, tmp_path / "model")
    assert not list(tmp_path.iterdir())
