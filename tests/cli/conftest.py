import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from dubio.cli._app import main


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def dubio(tmp_path, monkeypatch, capsys):
    """Run the command in an empty folder. Anything but ``status`` fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        result = Run(stop.value.code, *capsys.readouterr())
        assert result.status == status, result.err
        return result

    return run


@pytest.fixture
def results():
    """Read a folder of results: its rows, as text, and its summary."""

    def read(folder):
        rows = pl.read_csv(Path(folder, "rows.csv"), infer_schema=False)
        return rows, json.loads(Path(folder, "summary.json").read_text(encoding="utf-8"))

    return read


@pytest.fixture(scope="session")
def trees():
    """Make a table of well separated species, sorted by species as users' files often are."""
    centres = {
        "ash": [0, 0, 0],
        "elm": [8, 0, 0],
        "oak": [0, 8, 0],
        "yew": [0, -4, 12],
        "fig": [-14, -14, -9],
    }

    def make(seed=0, **sizes):
        names = np.repeat(list(sizes), list(sizes.values()))
        X = np.array([centres[name] for name in names]) + np.random.default_rng(seed).normal(
            size=(len(names), 3)
        )
        return pl.DataFrame(X.round(4), schema=["height", "girth", "leaf"], orient="row").with_columns(
            label=names
        )

    return make


@pytest.fixture(scope="session")
def cluster():
    distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as local:
        yield local
