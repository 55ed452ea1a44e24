"""Pictures of stripes, and a stand-in for a vision model that tells their direction."""

import json

import numpy as np
import pytest
from PIL import Image

from dubio.features.pretrained._image import ImageModel

DIRECTIONS = {"across": (1, 0), "down": (0, 1), "slanted": (1, 1), "falling": (1, -1)}
SIDE = 32


@pytest.fixture(scope="session")
def draw():
    def draw(kind, seed):
        """Fine stripes over smooth blotches that are the picture's own."""
        rng = np.random.default_rng(seed)
        blotches = Image.fromarray(rng.integers(60, 190, (5, 5, 3), np.uint8)).resize((64, 64), Image.BICUBIC)
        phase = np.tensordot(DIRECTIONS[kind], np.indices((64, 64)), 1) * np.pi / 4 + rng.uniform(0, 7)
        pixels = np.asarray(blotches) + rng.uniform(30, 40) * np.sin(phase)[..., None]
        return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))

    return draw


@pytest.fixture
def make_folder(tmp_path, draw):
    def make(name, first=0, **sizes):
        for seed, kind in enumerate(np.repeat(list(sizes), list(sizes.values())), first):
            (tmp_path / name / kind).mkdir(parents=True, exist_ok=True)
            draw(kind, seed).save(tmp_path / name / kind / f"{seed}.png", compress_level=0)
        return tmp_path / name

    return make


@pytest.fixture
def embedded():
    """The size of each batch that reaches the stand-in."""
    return []


@pytest.fixture
def model(tmp_path, monkeypatch, embedded):
    """A model's folder, whose network needs no torch."""

    def network(pixels):
        embedded.append(len(pixels))
        shifts = [*DIRECTIONS.values(), (2, 0), (0, 2), (2, 1), (1, 2), (2, -1), (-1, 2)]
        changes = [np.abs(pixels - np.roll(pixels, shift, (2, 3))).mean(axis=(2, 3)) for shift in shifts]
        return np.hstack(changes)

    monkeypatch.setattr(ImageModel, "extra", ("images", "PIL"))
    monkeypatch.setattr(ImageModel, "load", lambda self: network)
    (folder := tmp_path / "model").mkdir()
    (folder / "config.json").write_text(json.dumps({"image_size": SIDE}))
    (folder / "model.safetensors").write_text("weights")
    return folder
