"""Long Parquet folders, audited by the command line in bounded memory."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import f1_score

from . import data
from .stream import ROWS_PER_FILE, measured
from .verdict import Target

N_CLASSES, IN_MEMORY = 8, 500_000


def write_data(folder: Path, n_rows: int, n_features: int, dtype: type) -> np.ndarray:
    """Classes like those of `data.blobs`, with a tenth of the labels flipped. Returns which."""
    rng, wrong = np.random.default_rng(0), []
    centres = rng.normal(size=(N_CLASSES, n_features)) * 5 / np.sqrt(n_features)
    mixing = np.eye(n_features) + rng.normal(size=(n_features, n_features)) / (2 * np.sqrt(n_features))
    folder.mkdir()
    for number in range(n_rows // ROWS_PER_FILE):
        truth = rng.integers(N_CLASSES, size=ROWS_PER_FILE)
        X = (centres[truth] + rng.normal(size=(len(truth), n_features))) @ mixing
        y = data.flip_uniform(truth, 0.1, rng)
        frame = pl.DataFrame(X.astype(dtype), orient="row").with_columns(label=y)
        frame.write_parquet(folder / f"{number:03}.parquet")
        wrong.append(y != truth)
    return np.concatenate(wrong)


def audit(n_rows: int, n_features: int, dtype: type, most_gb: float) -> list[Target]:
    from dubio import LabelAuditor

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        wrong = write_data(folder / "table", n_rows, n_features, dtype)
        peak = measured(["audit", "table", "--out", "out"], folder)
        flagged = pl.scan_csv(folder / "out" / "rows.csv").select(pl.col("status") == "flagged").collect()
        some = pl.scan_parquet(folder / "table").head(IN_MEMORY).collect()
    whole = LabelAuditor(random_state=0).fit(some.drop("label"), some["label"])
    peer, name = f1_score(wrong[:IN_MEMORY], whole.flagged_), f"streamed audit, {n_rows:,} x {n_features}"
    return [
        Target(f"{name}: peak GB", peak, "<=", most_gb),
        Target(f"{name}: F1", f1_score(wrong, flagged.to_series()), ">=", peer - 0.002, peer),
    ]


def run() -> list[Target]:
    return [*audit(10_000_000, 20, np.float64, 1), *audit(30_000_000, 20, np.float32, 1.5)]
