"""Folders of pictures: embedding against a plain loop over the same model, and what both jobs find."""

import io
import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import polars as pl
from cleanlab.rank import get_label_quality_scores
from PIL import Image, ImageEnhance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score, pair_confusion_matrix
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale

import dubio
from dubio.features._columns import as_columns
from dubio.features._pixels import SIGNATURE_WIDTH
from dubio.features.blocks._block import NO_REQUEST
from dubio.features.blocks._image import Images

from . import data
from .speed import ratio
from .verdict import Target

N_TIMED, BATCH = 64, 32
HIDDEN = ("frog", "ship")


def save(root: Path, pictures: Sequence[Image.Image], labels: Sequence[str], suffix: str = "png") -> Path:
    for position, (picture, label) in enumerate(zip(pictures, labels, strict=True)):
        (root / label).mkdir(parents=True, exist_ok=True)
        picture.save(root / label / f"{position:05}.{suffix}")
    return root


def as_saved(result: dubio.Result) -> pl.DataFrame:
    return result.rows.sort(pl.col("source").str.extract(r"(\d{5})\.png"))


def embed(folder: Path) -> tuple[Images, list[str], np.ndarray]:
    """The block, the paths in the order saved, and their embeddings without the signatures."""
    paths = [str(path) for path in sorted(folder.rglob("*.*"), key=lambda path: path.name)]
    block, encoded = Images.learn(as_columns(paths), ("image",), None, NO_REQUEST)
    return block, paths, encoded.X[:, :-SIGNATURE_WIDTH]


def throughput(name: str, folder: Path) -> Target:
    """Both start with the model loaded and may use every core. The cache starts empty, and is written."""
    import torch
    from transformers import AutoImageProcessor, AutoModel

    with patch.dict(os.environ, DUBIO_CACHE="off"):
        block, paths, _ = embed(folder)
    processor = AutoImageProcessor.from_pretrained(block.source.name)
    network = AutoModel.from_pretrained(block.source.name).eval()

    def ours() -> None:
        with TemporaryDirectory() as cache, patch.dict(os.environ, DUBIO_CACHE=cache):
            block.encode(as_columns(paths), NO_REQUEST)

    @torch.inference_mode()
    def plain_loop() -> None:
        for first in range(0, len(paths), BATCH):
            pictures = [Image.open(path).convert("RGB") for path in paths[first : first + BATCH]]
            network(**processor(pictures, return_tensors="pt"))

    return Target(f"embedding time / plain loop, {name}", ratio(ours, plain_loop), "<=", 1)


def errors(root: Path, pictures: list[Image.Image], labels: np.ndarray, truth: np.ndarray) -> Target:
    """cleanlab gets the same embeddings, through a logistic regression with a penalty that suits them."""
    ours = as_saved(dubio.audit(save(root, pictures, labels)))["mislabel_proba"]
    codes, model = np.unique(labels, return_inverse=True)[1], LogisticRegression(C=0.01, max_iter=500)
    proba = cross_val_predict(model, scale(embed(root)[2]), codes, method="predict_proba")
    theirs = 1 - get_label_quality_scores(codes, proba)
    score, peer = (average_precision_score(labels != truth, one) for one in (ours, theirs))
    return Target("people's errors: average precision", score, ">=", peer, peer)


def unseen(root: Path, pictures: list[Image.Image], truth: np.ndarray) -> Target:
    """Training has every second picture, but for the hidden classes. The batch has all the others."""
    hidden, rows = np.isin(truth, HIDDEN), np.arange(len(truth))
    known = rows[(rows % 2 == 1) & ~hidden]
    train = save(root / "train", [pictures[row] for row in known], truth[known])
    found = as_saved(dubio.classify(train, save(root / "batch", pictures[::2], ["."] * len(rows[::2]))))
    return Target("unseen classes: F1", f1_score(hidden[::2], found["status"] != "known"), ">=", 0.75)


def copies(root: Path, pictures: list[Image.Image], truth: np.ndarray) -> Target:
    """Sixty of 540 pictures come again: enlarged, lighter or darker, and as a JPEG."""
    rng, original, pictures = np.random.default_rng(0), np.r_[:540, :60], pictures[:540]
    for picture in pictures[:60]:
        changed = ImageEnhance.Brightness(picture.resize((48, 48))).enhance(rng.uniform(0.9, 1.1))
        changed.save(saved := io.BytesIO(), "JPEG", quality=85)
        pictures.append(Image.open(saved))
    sets = as_saved(dubio.audit(save(root, pictures, truth[original])))["duplicate_set"]
    (_, false), (missed, found) = pair_confusion_matrix(original, sets.fill_null(-1 - pl.int_range(600)))
    return Target("retouched copies: F1 of the pairs", 2 * found / (2 * found + false + missed), ">=", 0.9)


def run() -> list[Target]:
    table = pl.read_parquet(data.SHARED / "images" / "cifar10n.parquet")
    pictures = [Image.open(io.BytesIO(one)) for one in table["jpeg"]]
    labels, truth = table["single_label"].to_numpy(), table["true_label"].to_numpy()
    small, large = pictures[:N_TIMED], [one.resize((2000, 1500)) for one in pictures[:N_TIMED]]
    with TemporaryDirectory() as name:
        root = Path(name)
        return [
            throughput("32 × 32 pixels", save(root / "small", small, truth[:N_TIMED])),
            throughput("3 megapixels", save(root / "large", large, truth[:N_TIMED], "jpg")),
            errors(root / "errors", pictures, labels, truth),
            unseen(root / "unseen", pictures, truth),
            copies(root / "copies", pictures, truth),
        ]
