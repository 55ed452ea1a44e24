"""From a model's files and some texts to vectors."""

import json
import shutil
from fnmatch import fnmatch
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from dubio._errors import InputError
from dubio.features._columns import as_columns
from dubio.features.blocks import _text
from dubio.features.blocks._block import Request
from dubio.features.pretrained import _model
from dubio.features.pretrained._text import MULTILINGUAL_MODEL, TextModel

TEXTS = ["the goal", "Rain and snow was on the bank", "soup", "the goal", "a zebra in the fog", "tax coin"]


def learn(texts, model, n_jobs=1):
    return _text.Texts.learn(as_columns(texts), ("text",), None, Request(text_model=model, n_jobs=n_jobs))


def embed(texts, model, n_jobs=1):
    return learn(texts, model, n_jobs)[1]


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
    with pytest.raises(InputError, match="steps after its pooling: 'Dense'"):
        embed(TEXTS, part.folder)


def test_a_model_that_names_no_pooling_gets_a_note(model):
    assert not any("pooled" in note for note in embed(TEXTS, model.folder).notes)
    shutil.rmtree(model.folder / "1_Pooling")
    assert any("their mean is used" in note for note in embed(TEXTS, model.folder).notes)


@pytest.mark.parametrize(
    ("settings", "card", "prefix"),
    [
        ({"prompts": {"q": "it is "}, "default_prompt_name": "q"}, "", "it is "),
        ({"prompts": {"query": "for ", "Classification": "as a "}}, "", "as a "),
        ({}, 'Start each text with "query: " or "passage: ".', "query: "),
        ({}, "Use `search_query: ` or `classification: `.", "classification: "),
        ({"prompts": {"query": "for "}}, "It suits classification: see below.", ""),
    ],
)
def test_a_models_own_prefix(model, settings, card, prefix):
    model.write("config_sentence_transformers.json", settings)
    (model.folder / "README.md").write_text(card)
    expected = unit([model.states(prefix + text).mean(axis=0) for text in TEXTS])
    np.testing.assert_allclose(embed(TEXTS, model.folder).X, expected, atol=1e-6)


def test_a_card_gives_the_pooling_and_a_fitted_block_keeps_to_what_it_read(model):
    shutil.rmtree(model.folder / "1_Pooling")
    block, by_mean = learn(TEXTS, model.folder)
    (model.folder / "README.md").write_text("await extractor(texts, { pooling: 'cls' })")
    np.testing.assert_allclose(embed(TEXTS, model.folder).X, unit([model.table[1]] * 6), atol=1e-6)
    assert np.array_equal(block.encode(as_columns(TEXTS), Request()).X, by_mean.X)


@pytest.mark.parametrize("foreign", ["ลืมรหัสผ่านอีกแล้ว", "请给我退款 the bank", "Верните деньги", "😀🎉!"])
def test_text_that_the_model_cannot_read_is_refused_or_missing(model, foreign):
    with pytest.raises(InputError, match=f"cannot read 1 of the 7 texts.*{MULTILINGUAL_MODEL}"):
        embed([*TEXTS, foreign], model.folder)
    found = learn(TEXTS, model.folder)[0].encode(as_columns([foreign, "the bank β", "café 😀"]), Request())
    assert found.missing.any(axis=1).tolist() == [True, False, False]
    assert "1 text that the text model cannot read" in found.notes[0]


@pytest.mark.parametrize(
    ("text", "is_foreign"),
    [
        ("Ich habe mein Passwort vergessen", True),
        ("No puedo entrar en mi cuenta", True),
        ("Je veux un remboursement", True),
        ("Tôi quên mật khẩu", True),
        ("Şifremi unuttum", True),
        ("Saya tidak bisa masuk", True),
        ("Is the café in Los Angeles open?", False),
        ("USB cable, 2 m, black", False),
    ],
)
def test_the_default_model_follows_the_language(make_model, monkeypatch, text, is_foreign):
    monkeypatch.setattr(_text, "DEFAULT_MODEL", str(make_model("english").folder))
    monkeypatch.setattr(_text, "MULTILINGUAL_MODEL", str(make_model("multilingual").folder))
    assert learn([text, *TEXTS[:2]], None)[0].source.name.endswith("multilingual") == is_foreign


def test_a_script_is_read_if_the_vocabulary_has_it_and_the_card_allows(model, monkeypatch):
    described = json.loads((model.folder / "tokenizer.json").read_text())
    described["model"]["vocab"]["суп"] = described["model"]["vocab"].pop("soup")
    model.write("tokenizer.json", described)
    monkeypatch.setattr(_text, "MULTILINGUAL_MODEL", str(model.folder))
    for languages in ("language:\n- en\n- ru\n", "language: multilingual\n"):
        (model.folder / "README.md").write_text(f"---\n{languages}---\n")
        np.testing.assert_allclose(
            embed(["суп"], None).X, unit([model.states("soup").mean(axis=0)]), atol=1e-6
        )
    (model.folder / "README.md").write_text("---\nlanguage:\n- en\nlicense: mit\n---\n")
    with pytest.raises(InputError, match="cannot read"):
        embed(["суп"], None)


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
        assert found.notes[-1].startswith("Cut 2 texts in 'text' to the first 7 tokens")


@pytest.fixture
def embedded(monkeypatch):
    """The texts that reach the model."""
    seen, original = [], TextModel.embed
    monkeypatch.setattr(
        TextModel, "embed", lambda self, texts, **how: seen.extend(texts) or original(self, texts, **how)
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
    assert "3 blank cells counted as missing" in found.notes[-1]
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
    monkeypatch.setattr(_model, "find_spec", lambda name: name != "onnxruntime")
    with pytest.raises(InputError, match=r"needs 'onnxruntime'.*dubio\[text\]"):
        embed(TEXTS, model.folder)


@pytest.fixture
def hub(model, tmp_path, monkeypatch):
    """The hub's client over an empty cache, with a stand-in for its calls to the network."""
    import huggingface_hub
    from huggingface_hub import constants

    model.write("sentence_bert_config.json", {"max_seq_length": 7})
    (model.folder / "model.safetensors").touch()
    files = [path.relative_to(model.folder).as_posix() for path in model.folder.rglob("*.*")]
    repository, real = tmp_path / "hub/models--lab--tiny", huggingface_hub.snapshot_download
    state = SimpleNamespace(online=True, folder=repository / "snapshots" / ("0" * 40))

    def list_files(name, revision):
        if not state.online:
            raise ConnectionError
        return files

    def download(name, **options):
        if not options["local_files_only"]:
            state.fetch(*options["allow_patterns"])
        return real(name, **options | {"local_files_only": True})

    def fetch(*patterns):
        for name in (name for name in files if any(fnmatch(name, pattern) for pattern in patterns)):
            (state.folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(model.folder / name, state.folder / name)
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs/main").write_text(state.folder.name)

    state.fetch = fetch
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub, "list_repo_files", list_files)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    monkeypatch.setattr(_model, "_from_hub", _model._from_hub.__wrapped__)
    return state


def test_a_partly_cached_model_is_completed_and_then_needs_no_network(hub, model):
    hub.fetch("onnx/*", "tokenizer.json", "config.json")
    block, _ = learn(TEXTS, "lab/tiny")
    assert (block.fingerprint, block.source.revision) == (learn(TEXTS, model.folder)[0].fingerprint, "0" * 40)
    assert not (hub.folder / "model.safetensors").exists()
    hub.online = False
    assert learn(TEXTS, "lab/tiny")[0].fingerprint == block.fingerprint
    with pytest.raises(InputError, match="'lab/other' is not a folder here, and could not be downloaded"):
        learn(TEXTS, "lab/other")


def test_a_model_without_an_onnx_graph(model):
    import torch
    from transformers import BertConfig, BertModel

    shutil.rmtree(model.folder / "onnx")
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    network = BertModel(BertConfig(vocab_size=len(model.table), **sizes), add_pooling_layer=False).eval()
    network.save_pretrained(model.folder)
    states = [network(torch.tensor([model.ids(text)])).last_hidden_state[0].detach() for text in TEXTS]
    expected = unit([state.numpy().mean(axis=0) for state in states])
    np.testing.assert_allclose(embed(TEXTS, model.folder, n_jobs=2).X, expected, atol=1e-5)


def test_the_default_model_gives_the_published_embeddings(real_text_model, data_dir):
    texts = pl.read_csv(data_dir / "text/stackoverflow.csv.gz")["text"][:40]
    found = embed([*texts, "word " * 254, "word " * 255], None)
    cosines = found.X[:40] @ unit(np.load(data_dir / "text/stackoverflow.npy")[:40].astype(float)).T
    assert np.diag(cosines).mean() > 0.98
    assert cosines.argmax(axis=1).tolist() == list(range(40))
    assert found.notes[-1].startswith("Cut 1 text in 'text' to the first 256 tokens")
