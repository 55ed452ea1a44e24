import os
import re
import shlex
import zlib
from pathlib import Path
from string import Template

import numpy as np
import polars as pl
import pytest
from hypothesis import settings

from dubio.cli._app import main

settings.register_profile("dubio", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("dubio")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data, which is not part of the repository."""
    folder = Path(os.environ.get("DUBIO_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not (folder / "wheat_seeds.csv").exists():
        pytest.skip("the real data sets are absent: set DUBIO_DATA to their folder")
    return folder


@pytest.fixture(autouse=True)
def embedding_cache(tmp_path_factory, monkeypatch, request):
    """No test reads or fills the user's own cache. The folder is made when it is first used."""
    folder = tmp_path_factory.getbasetemp() / f"cache-{zlib.crc32(request.node.nodeid.encode())}"
    monkeypatch.setenv("DUBIO_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session")
def real_text_model():
    """Only CI downloads the default model. Elsewhere it must be here already."""
    from huggingface_hub import try_to_load_from_cache

    from dubio.features.pretrained._text import DEFAULT_MODEL

    if not (
        os.environ.get("CI") or isinstance(try_to_load_from_cache(DEFAULT_MODEL, "onnx/model.onnx"), str)
    ):
        pytest.skip(f"{DEFAULT_MODEL} is absent: any run with --text downloads it")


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
    import dask

    with (
        dask.config.set({"distributed.comm.timeouts.connect": "3s"}),  # the wait for a worker that was killed
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as local,
    ):
        yield local


@pytest.fixture
def run_commands(capsys):
    """Run the dubio commands of a page of the manual in the current folder, with ``more`` options on each."""

    def run(page, *more, **variables):
        text = (Path(__file__).parents[1] / page).read_text(encoding="utf-8")
        lines = re.findall(r"^dubio (.*)", "".join(re.findall(r"^```sh\n(.*?)^```", text, re.S | re.M)), re.M)
        for line in lines:
            with pytest.raises(SystemExit) as stop:
                main(
                    [*shlex.split(Template(line).safe_substitute(variables), comments=True), *map(str, more)]
                )
            assert stop.value.code in ((0, 1) if "--strict" in line else (0,)), (
                line,
                capsys.readouterr().err,
            )
        return lines

    return run


@pytest.fixture
def run_python():
    """Run the Python of a page of the manual, and give the names that it leaves."""

    def run(page):
        text, names = (Path(__file__).parents[1] / page).read_text(encoding="utf-8"), {}
        for block in re.findall(r"^```python\n(.*?)^```", text, re.S | re.M):
            exec(compile(block, page, "exec"), names)
        return names

    return run
