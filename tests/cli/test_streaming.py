"""A Parquet folder, streamed and on a cluster of worker processes, against the same rows in memory."""

import json
import socket
from itertools import pairwise
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from dubio import OpenSetClassifier, save
from dubio.io import _cluster, _input

CUTS = [0, 4_000, 4_000, 9_500, 15_000, 20_000]  # uneven, with an empty file


@pytest.fixture(scope="module")
def store(trees, tmp_path_factory):
    """A model, a batch whose rarest class is 0.2% of it and lies in one file, and the result in memory."""
    home = tmp_path_factory.mktemp("store")
    train = trees(1, ash=200, elm=200, oak=200)
    model = OpenSetClassifier(random_state=0).fit(train.drop("label"), train["label"])
    save(model, home / "model.dubio")
    common = trees(3, ash=7_500, elm=5_000, oak=4_960, yew=2_500).sample(fraction=1, shuffle=True, seed=0)
    batch = pl.concat([common[:12_000], trees(2, fig=40), common[12_000:]])
    batch = batch.with_columns(
        batch["leaf"].clone().scatter([5, 17_000], None), tag=pl.format("t{}", pl.int_range(pl.len()))
    )
    (home / "batch").mkdir()
    (home / "batch" / "_SUCCESS").touch()
    for number, (first, last) in enumerate(pairwise(CUTS)):
        batch[first:last].write_parquet(home / "batch" / f"{number}.parquet")
    return home, model.discover(batch, claimed=batch["label"]).to_frame()


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(_input, "PART_CELLS", 15_000)


def classify(dubio, store, *options):
    home, expected = store
    dubio("classify", home / "model.dubio", home / "batch", "--id", "tag", *options)
    assert sorted(path.name for path in Path("dubio-classify").iterdir()) == [
        "report.html",
        "rows",
        "summary.json",
    ]
    rows = pl.concat(map(pl.read_parquet, sorted(Path("dubio-classify/rows").iterdir())))
    assert_frame_equal(rows.drop("source", "id"), expected, abs_tol=1e-6)
    return rows, json.loads(Path("dubio-classify/summary.json").read_text(encoding="utf-8"))


def test_streaming_matches_memory_and_finds_the_rare_class(dubio, store):
    rows, summary = classify(dubio, store, "--jobs", 3)
    assert rows.select("row", "source", "id").row(4_000) == (4_001, "2.parquet", "t4000")
    assert (summary["n_rows"], summary["n_new_classes"]) == (20_000, 2)
    assert summary["comparison"]["table"]["fig"]["new-2"] >= 38
    assert summary["counts"] == dict(rows["label"].value_counts().iter_rows())
    assert any("2 missing cells in 2 rows" in note for note in summary["notes"])


def test_a_cluster_matches_memory(dubio, store, cluster):
    before = cluster.scheduler.n_tasks
    classify(dubio, store, "--scheduler", cluster.scheduler_address)
    assert cluster.scheduler.n_tasks - before > 10


def test_a_bad_file_is_named_from_a_worker(dubio, store, cluster, trees):
    Path("batch").mkdir()
    trees(ash=50).write_parquet("batch/a.parquet")
    sound = Path("batch/a.parquet").read_bytes()
    Path("batch/b.parquet").write_bytes(sound[:4] + bytes(200) + sound[204:])  # its footer is whole
    run = dubio(
        "classify", store[0] / "model.dubio", "batch", "--scheduler", cluster.scheduler_address, status=2
    )
    assert "b.parquet" in run.err
    assert "not readable" in run.err
    assert [path.name for path in Path().iterdir()] == ["batch"]


def test_a_worker_with_another_version_is_a_clear_error(dubio, store, cluster):
    def set_version(version):
        import dubio

        dubio.__version__ = version

    with cluster.get_client() as client:
        client.run(set_version, "0.9")
        try:
            run = dubio(
                "classify",
                store[0] / "model.dubio",
                store[0] / "batch",
                "--scheduler",
                cluster.scheduler_address,
                status=2,
            )
        finally:
            client.run(set_version, _cluster.__version__)
    assert "A Dask worker has dubio '0.9'" in run.err
    assert not list(Path().iterdir())


def test_an_unreachable_scheduler_is_a_clear_error(dubio, store, monkeypatch):
    pytest.importorskip("distributed", reason="the dask extra is not installed")
    monkeypatch.setattr(_cluster, "CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:  # bound, so that nothing else takes the port, but not listening
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        run = dubio(
            "classify", store[0] / "model.dubio", store[0] / "batch", "--scheduler", address, status=2
        )
    assert f"No Dask scheduler answered at '{address}'" in run.err


def test_gibbs_refuses_a_folder(dubio, store):
    run = dubio("classify", store[0] / "model.dubio", store[0] / "batch", "--method", "brand", status=2)
    assert "whole batch in memory" in run.err


def test_a_streamed_batch_keeps_an_id_held_in_the_pandas_index(dubio, trees):
    train, batch = trees(ash=30, elm=30), trees(1, ash=5, elm=5)
    Path("parts").mkdir()
    for table, path in ((train, "train.parquet"), (batch, "parts/a.parquet")):
        table.with_columns(__index_level_0__=pl.format("t{}", pl.int_range(pl.len()))).write_parquet(path)
    dubio("classify", "train.parquet", "parts", "--out", "out")
    assert pl.read_parquet("out/rows")["id"].to_list() == [f"t{row}" for row in range(10)]
