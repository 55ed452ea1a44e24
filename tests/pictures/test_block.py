"""From paths to columns of the matrix."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

from dubio._errors import InputError
from dubio.features._columns import as_columns
from dubio.features._labels import encode_labels
from dubio.features._pixels import SIGNATURE_WIDTH
from dubio.features._roles import learn_encoder
from dubio.features.blocks._block import Request
from dubio.features.pretrained import _model
from dubio.features.pretrained._image import ImageModel


@pytest.fixture
def paths(make_folder):
    return sorted(map(str, make_folder("a", across=3, down=3).rglob("*.png")))


def learn(X, **options):
    columns = as_columns(X)
    labels = encode_labels(np.arange(len(columns.data)) % 2, len(columns.data))
    return learn_encoder(columns, labels, None, Request(**options), None)


def test_a_picture_is_embedded_once_wherever_it_is_and_again_when_it_changes(model, paths, embedded, draw):
    encoder, first = learn(paths, image_model=model)
    Path(paths[0]).rename(moved := paths[0].replace("0.png", "moved.png"))
    draw("down", 9).save(paths[1])
    second = encoder.transform([moved, *paths[1:]])
    assert sum(embedded) == 6 + 1
    assert np.all(second.X == first.X, axis=1).tolist() == [True, False, True, True, True, True]


def test_a_file_that_cannot_be_read_is_named_and_missing(model, paths):
    Path(paths[1]).write_text("no picture")
    X, missing, notes = learn([*paths, "gone.png", None], image_model=model)[1][:3]
    assert np.flatnonzero(missing.any(axis=1)).tolist() == [1, 6, 7]
    np.testing.assert_allclose(X[1], X[[0, 2, 3, 4, 5]].mean(axis=0), atol=1e-6)
    assert any("damaged" in note and "1.png" in note for note in notes)
    assert any("no such file: 'gone.png'" in note for note in notes)
    with pytest.raises(InputError, match=r"No cell of 'image' can be read.*no such file"):
        learn(["gone.png", "lost.png"], image_model=model)


def test_a_second_run_loads_no_network_for_a_damaged_file(model, paths, monkeypatch):
    Path(paths[1]).write_text("no picture")
    encoder, first = learn(paths, image_model=model)
    monkeypatch.setattr(ImageModel, "running", lambda self: pytest.fail("the network was loaded"))
    assert np.array_equal(encoder.transform(paths).X, first.X)


def test_pictures_beside_other_columns(model, paths):
    table = pl.DataFrame({"photo": paths, "mass": np.arange(6) / 7})
    encoder, (X, *_) = learn(table, image="photo", image_model=model)
    assert encoder.features == ("mass", "photo")
    assert np.array_equal(encoder.signature(X), np.c_[X[:, 0], X[:, -SIGNATURE_WIDTH:]])
    assert any("--image" in note for note in learn(table)[1].notes)
    with pytest.raises(InputError, match="add --image"):
        learn(table.drop("mass"))


def test_the_model_must_be_the_one_that_was_fitted(model, paths):
    encoder, expected = learn(paths, image_model=model)
    moved = encoder.moved_to(Request(image_model=(folder := model.rename(model.with_name("moved")))))
    assert np.array_equal(moved.transform(paths).X, expected.X)
    with pytest.raises(InputError, match=r"There is no folder.*--image-model"):
        encoder.transform(paths)
    (folder / "model.safetensors").write_text("other weights")
    with pytest.raises(InputError, match="differs from the one that training used"):
        moved.transform(paths)


def test_without_the_extra_the_message_gives_the_command(paths, monkeypatch):
    monkeypatch.setattr(_model, "find_spec", lambda name: name != "torch")
    with pytest.raises(InputError, match=r"needs 'torch'.*pip install .*\[images\].*CPU build"):
        learn(paths)


@pytest.mark.parametrize("architecture", ["Dinov2Model", "ViTForImageClassification", "ResNetModel"])
def test_a_real_network_gives_what_transformers_does(tmp_path, paths, architecture):
    import torch
    import transformers

    torch.manual_seed(0)
    sizes = {"image_size": 32, "patch_size": 8, "hidden_size": 8, "num_hidden_layers": 1}
    sizes |= {"num_attention_heads": 2, "intermediate_size": 8, "hidden_sizes": [8], "depths": [1]}
    kind = getattr(transformers, architecture)
    network = kind(kind.config_class(**sizes)).eval()
    network.save_pretrained(tmp_path / "tiny")
    processor = transformers.ViTImageProcessorPil(size={"height": 32, "width": 32}, resample=Image.BICUBIC)
    processor.save_pretrained(tmp_path / "tiny")
    output = network.base_model(**processor([*map(Image.open, paths)], return_tensors="pt"))
    expected = output.last_hidden_state[:, 0] if output.pooler_output is None else output.pooler_output
    expected = torch.nn.functional.normalize(expected.flatten(1)).detach()
    X = learn(paths, image_model=tmp_path / "tiny", n_jobs=2)[1].X
    np.testing.assert_allclose(X[:, :-SIGNATURE_WIDTH], expected, atol=1e-4)
