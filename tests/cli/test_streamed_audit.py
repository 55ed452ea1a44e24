"""An audit of a Parquet folder, streamed and on a cluster, against the same rows in memory."""

import os
import signal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import f1_score

from dubio.io import _cluster, _input

NAMES = np.array(["ash", "elm", "oak"])
WRONG = np.arange(1200) % 11 == 0


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(_input, "PART_CELLS", 6000)
    monkeypatch.setattr(_input, "MOST_ROWS_WHOLE", 100)


@pytest.fixture
def table(trees):
    frame = trees(ash=400, elm=400, oak=400)
    labels = NAMES[(np.searchsorted(NAMES, frame["label"]) + WRONG) % 3]
    return frame.with_columns(id=pl.format("t{}", pl.int_range(1200)), truth="label", label=labels)


def write(table, *keys):
    Path("t").mkdir()
    for number, part in enumerate(table.partition_by(keys)):
        part.drop("truth").write_parquet(f"t/{number}.parquet")
    return pl.concat(table.partition_by(keys))


def test_replicates_in_different_files_share_a_verdict_and_a_recheck(dubio, results, table):
    noise = np.random.default_rng(0).normal(0, 0.05, 3600)
    table = pl.concat([table.with_columns(day=day) for day in range(3)]).with_columns(pl.col("leaf") + noise)
    write(table.rename({"id": "tree"}), "day")
    dubio("audit", "t", "--group", "tree", "--ignore", "day", "--out", "one")
    groups = pl.read_csv("one/groups.csv")
    assert groups.select("group", "n_rows").rows() == [(f"t{i}", 3) for i in range(1200)]
    assert f1_score(WRONG, groups["status"] == "flagged") > 0.98
    sheet = pl.read_csv("one/to-check.csv")
    sheet.with_columns(checked_label=table["truth"].gather(sheet["row"] - 1)).write_csv("s.csv")
    other = next(name for name in groups["group"] if name not in sheet["group"])
    Path("more.csv").write_text(f"tree,label\n{other.upper()},fig\n")
    checks = ["--checked", "s.csv", "--checked", "more.csv"]
    dubio("audit", "t", "--group", "tree", "--ignore", "day", *checks, "--out", "two")
    rows, summary = results("two")
    assert summary["n_confirmed"] + summary["n_corrected"] == 3 * summary["checks"]["n_checked"] == 93
    assert rows.filter(group=other)["suggested_label"].to_list() == ["fig"] * 3
    assert len(pl.read_csv("two/changes.csv")) == summary["n_corrected"]


def test_a_cluster_gives_the_same_though_a_worker_is_killed(dubio, table, cluster, monkeypatch):
    write(table, "label")
    dubio("audit", "t", "--out", "here")
    wait, calls = _cluster._result, []

    def kill_one(client, future):
        calls.append(future)
        if len(calls) == 8:
            os.kill(next(iter(cluster.workers.values())).pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        return wait(client, future)

    monkeypatch.setattr(_cluster, "_result", kill_one)
    dubio("audit", "t", "--scheduler", cluster.scheduler_address, "--out", "there")
    assert len(calls) > 8
    assert_frame_equal(pl.read_csv("here/rows.csv"), pl.read_csv("there/rows.csv"), abs_tol=1e-5)
