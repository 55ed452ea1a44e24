"""From a model's files and some texts to vectors."""

import shutil
import socket
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from dubio._errors import InputError
from dubio.features import _text, _text_model
from dubio.features._columns import as_columns
from dubio.features._embedder import Embedder
from dubio.features._request import Request
from dubio.features._text import fit_text

TEXTS = ["the goal", "Rain and snow was on the bank", "soup", "the goal", "a zebra in the fog", "tax coin"]


def embed(texts, model, n_jobs=1):
    return fit_text(as_columns(texts), ("text",), Request(text_model=model, n_jobs=n_jobs))[1]


def unit(vectors):
    return np.array(vectors) / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("stated", "pooled"),
    [
        ({"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False}, lambda s: s.mean(axis=0)),
        ({"pooling_mode_cls_token": True}, lambda s: s[0]),
        ({"pooling_mode": "max"}, lambda s: s.max(axis=0)),
        ({"pooling_mode_lasttoken": True}, lambda s: s[-1]),
        ({"pooling_mode": "weightedmean"}, lambda s: sum((i + 1) * row for i, row in enumerate(s))),
        ({"pooling_mode": ["cls", "mean_sqrt_len_tokens"]}, lambda s: [*s[0], *(sum(s) / np.sqrt(len(s)))]),
    ],
)
def test_a_models_own_pooling(model, stated, pooled):
    model.write("1_Pooling/config.json", stated)
    expected = unit([pooled(model.states(text)) for text in TEXTS])
    np.testing.assert_allclose(embed(TEXTS, model.folder).X, expected, atol=1e-6)


def test_a_graph_that_pools_is_left_to_do_so(make_model):
    whole, part = make_model("whole", pooled=True), make_model("part")
    for model in (whole, part):
        model.write("modules.json", [{"path": "2_Dense", "type": "sentence_transformers.models.Dense"}])
    expected = unit([whole.states(text).min(axis=0) for text in TEXTS])
    np.testing.assert_allclose(embed(TEXTS, whole.folder).X, expected, atol=1e-6)
    with pytest.raises(InputError, match="steps that its ONNX file lacks: 'Dense'"):
        embed(TEXTS, part.folder)


def test_a_model_that_names_no_pooling_gets_a_note(model):
    assert not any("pooled" in note for note in embed(TEXTS, model.folder).notes)
    shutil.rmtree(model.folder / "1_Pooling")
    assert any("their mean is used" in note for note in embed(TEXTS, model.folder).notes)


def test_a_models_own_prompt(model):
    model.write("config_sentence_transformers.json", {"prompts": {"q": "it is "}, "default_prompt_name": "q"})
    expected = unit([model.states(f"it is {text}").mean(axis=0) for text in TEXTS])
    np.testing.assert_allclose(embed(TEXTS, model.folder).X, expected, atol=1e-6)


@pytest.mark.parametrize(
    "files",
    [
        {
            "sentence_bert_config.json": {"max_seq_length": 7},
            "tokenizer_config.json": {"model_max_length": 99},
        },
        {"tokenizer_config.json": {"model_max_length": 7}},
        {
            "tokenizer_config.json": {"model_max_length": 10**30},
            "config.json": {"max_position_embeddings": 7},
        },
    ],
)
def test_a_models_own_limit_and_the_count_of_cut_texts(model, files):
    for name, content in files.items():
        model.write(name, content)
    texts = [*TEXTS, TEXTS[1]]  # one of them just fits
    for _ in ("embedded", "cached"):
        found = embed(texts, model.folder)
        np.testing.assert_allclose(found.X, unit([model.states(t, 7).mean(axis=0) for t in texts]), atol=1e-6)
        assert found.notes[-1].startswith("Cut 2 texts of 7 in 'text' to the first 7 tokens")


@pytest.fixture
def embedded(monkeypatch):
    """The texts that reach the model."""
    seen, original = [], Embedder.embed
    monkeypatch.setattr(
        Embedder, "embed", lambda self, texts, n: seen.extend(texts) or original(self, texts, n)
    )
    return seen


def test_no_text_is_embedded_twice_by_one_model(make_model, embedded, embedding_cache):
    one, other = make_model("one"), make_model("other", seed=1)
    first = embed(TEXTS, one.folder).X
    assert sorted(embedded) == sorted(set(TEXTS))
    embedded.clear()
    assert np.array_equal(embed([*TEXTS, "wind"], one.folder).X[:-1], first)
    assert embedded == ["wind"]
    assert not np.allclose(embed(TEXTS, other.folder).X, first)
    assert not any(b"goal" in path.read_bytes() for path in embedding_cache.iterdir())


def test_a_cache_that_is_damaged_or_off_changes_no_vector(model, embedding_cache, monkeypatch, embedded):
    expected = embed(TEXTS, model.folder).X
    next(embedding_cache.iterdir()).write_bytes(b"not a database" * 100)
    found = embed(TEXTS, model.folder)
    assert np.array_equal(found.X, expected)
    assert "could not be cached" in found.notes[-1]
    monkeypatch.setenv("DUBIO_CACHE", "off")
    assert [len(embed(TEXTS, model.folder).notes) for _ in range(2)] == [1, 1]
    assert len(embedded) == 4 * len(set(TEXTS))


def test_threads_rounds_and_company_change_no_vector(model, corpus, monkeypatch):
    monkeypatch.setenv("DUBIO_CACHE", "off")
    texts = [*corpus(food=100, sport=100)["text"], *TEXTS]
    expected = embed(texts, model.folder).X
    monkeypatch.setattr(_text, "TEXTS_PER_ROUND", 17)
    assert np.array_equal(embed(texts, model.folder, n_jobs=3).X, expected)
    assert np.array_equal(embed(TEXTS, model.folder).X, expected[-len(TEXTS) :])


def test_a_blank_text_is_missing(model):
    found = embed(["soup", None, "goal", " \n", float("nan")], model.folder)
    assert found.missing.all(axis=1).tolist() == [False, True, False, True, True]
    np.testing.assert_allclose(found.X[1], found.X[[0, 2]].mean(axis=0), atol=1e-6)
    assert "3 blank texts counted as missing, the first in row 2" in found.notes[-1]
    with pytest.raises(InputError, match="Every text in 'text' is blank"):
        embed(["", " "], model.folder)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("onnx/model.onnx", None, "has no model.onnx"),
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("onnx/model.onnx", "version https://git-lfs", "is damaged"),
        ("tokenizer.json", "{}", "is damaged"),
        ("1_Pooling/config.json", "[", "is damaged"),
    ],
)
def test_a_faulty_model(model, name, content, message):
    (model.folder / name).unlink()
    if content:
        (model.folder / name).write_text(content)
    with pytest.raises(InputError, match=message):
        embed(TEXTS, model.folder)


def test_a_missing_folder_or_extra(model, monkeypatch):
    with pytest.raises(InputError, match="There is no folder"):
        embed(TEXTS, model.folder / "other")
    monkeypatch.setattr(_text_model, "find_spec", lambda name: name != "onnxruntime")
    with pytest.raises(InputError, match=r"needs 'onnxruntime'.*dubio\[text\]"):
        embed(TEXTS, model.folder)


def test_with_no_network_a_downloaded_model_works_and_another_is_named(make_model, tmp_path, monkeypatch):
    commit = "0" * 40
    make_model(f"hub/models--lab--tiny/snapshots/{commit}")
    (tmp_path / "hub/models--lab--tiny/refs").mkdir()
    (tmp_path / "hub/models--lab--tiny/refs/main").write_text(commit)
    script = (
        "from dubio.features._text_model import Source, find_model\n"
        "print(find_model(Source('lab/tiny'))[1].revision); find_model(Source('lab/other'))"
    )
    with socket.socket() as deaf:  # bound, and never listening
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == commit
    assert "InputError: The text model 'lab/other' is not a folder here, and could not be" in done.stderr


def test_the_default_model_gives_the_published_embeddings(real_text_model, data_dir):
    texts = pl.read_csv(data_dir / "text/stackoverflow.csv.gz")["text"][:40]
    found = embed([*texts, "word " * 254, "word " * 255], None)
    cosines = found.X[:40] @ unit(np.load(data_dir / "text/stackoverflow.npy")[:40].astype(float)).T
    assert np.diag(cosines).mean() > 0.98
    assert cosines.argmax(axis=1).tolist() == list(range(40))
    assert found.notes[-1].startswith("Cut 1 text of 42 in 'text' to the first 256 tokens")
