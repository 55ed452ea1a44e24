"""Ten million rows in a folder of Parquet files, classified by the command line in bounded memory."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from .verdict import Target

N_FILES, ROWS_PER_FILE, N_FEATURES = 100, 100_000, 20
N_KNOWN, COMMON, RARE = 6, 6, 7  # the known classes, then two unseen ones
RARE_FILE, RARE_ROWS = 61, 10_000  # 0.1% of the batch, all in one file


def write_data(folder: Path) -> None:
    """Classes like those of `data.blobs`, written a file at a time."""
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(RARE + 1, N_FEATURES)) * 5 / np.sqrt(N_FEATURES)
    mixing = np.eye(N_FEATURES) + rng.normal(size=(N_FEATURES, N_FEATURES)) / (2 * np.sqrt(N_FEATURES))

    def write(y: np.ndarray, path: Path) -> None:
        X = (centres[y] + rng.normal(size=(len(y), N_FEATURES))) @ mixing
        pl.DataFrame(X, orient="row").with_columns(label=y).write_parquet(path)

    write(rng.integers(N_KNOWN, size=7500), folder / "train.parquet")
    (folder / "batch").mkdir()
    for number in range(N_FILES):
        y = rng.integers(COMMON + 1, size=ROWS_PER_FILE)
        y[: RARE_ROWS * (number == RARE_FILE)] = RARE
        write(y, folder / "batch" / f"{number:03}.parquet")


def measured(arguments: list[str], folder: Path) -> float:
    """Run a command, print its time, and return its peak memory in GB."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "dubio", *arguments], cwd=folder)
    _, status, usage = os.wait4(process.pid, 0)
    print(f"{time.perf_counter() - start:.0f} s")
    if status:
        raise SystemExit(f"dubio {arguments[0]} failed")
    return usage.ru_maxrss / 2**20


def run() -> list[Target]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_data(folder)
        peak = measured(["classify", "train.parquet", "batch", "--out", "out"], folder)
        truth = pl.read_parquet(folder / "batch", columns="label")["label"].to_numpy()
        rows = pl.read_parquet(folder / "out" / "rows", columns=["label", "status"])
        page = (folder / "out" / "report.html").stat().st_size
    novel, called = truth >= N_KNOWN, (rows["status"] != "known").to_numpy()
    return [
        Target("streamed: peak GB at ten million rows", peak, "<=", 1),
        Target("streamed: F1", 2 * np.sum(novel & called) / (novel.sum() + called.sum()), ">=", 0.97),
        Target(
            "streamed: share of the rare class in new-2",
            (rows["label"] == "new-2").to_numpy()[truth == RARE].mean(),
            ">=",
            0.5,
        ),
        Target("streamed: MB of the report", page / 1e6, "<=", 15),
    ]
