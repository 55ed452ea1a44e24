"""A Parquet folder, here and on a cluster of two worker processes, against the same rows in memory."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import dubio
from dubio.io import _input

N = 600


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(_input, "PART_CELLS", 1500)
    monkeypatch.setattr(_input, "MOST_ROWS_WHOLE", 100)


@pytest.fixture(scope="module")
def table(trees):
    """Sorted by class, with a class of ten, a column of integers, a category, repeated rows and a blank."""
    rng, frame = np.random.default_rng(0), trees(ash=295, elm=295, fig=10)
    frame = frame.with_columns(
        frame["label"].clone().scatter([7, 50, 400], ["elm", None, "ash"]),
        rings=rng.integers(5, size=N),
        soil=pl.Series(rng.choice(["clay", "sand"], N)),
    )
    return pl.concat([frame[:300], frame[:20], frame[300:-30], frame[-10:]])


def in_files(table, folder):
    folder.mkdir()
    for number, part in enumerate(table.iter_slices(250)):
        part.write_parquet(folder / f"{number}.parquet")
    return folder


def assert_same(streamed, whole):
    assert isinstance(streamed.rows, pl.LazyFrame)
    assert_frame_equal(streamed.rows.collect(), whole.rows, abs_tol=1e-5)
    assert_frame_equal(streamed.to_check, whole.to_check, abs_tol=1e-5)
    for key in ("verdict", "n_flagged", "n_duplicates", "features"):
        assert streamed.summary[key] == whole.summary[key]
    assert streamed.summary["noise_rate_interval"] == pytest.approx(
        whole.summary["noise_rate_interval"], abs=1e-4
    )


@pytest.mark.parametrize("evidence", ["checked", "group", "votes", "pred_probs"])
def test_every_kind_of_evidence_works_in_parts(table, tmp_path, evidence):
    votes = table["label"].fill_null("ash")
    options = {
        "checked": pl.DataFrame({"row": [8, 9], "checked_label": ["ash", "ash"]}),
        "group": "plot",
        "votes": ["one", "two"],
        "pred_probs": pl.DataFrame({name: 0.1 + 0.7 * (votes == name) for name in ("ash", "elm", "fig")}),
    }
    added = {"group": {"plot": np.arange(N) // 2}, "votes": {"one": votes, "two": votes.shift(1)}}
    table, options = table.with_columns(**added.get(evidence, {})), {evidence: options[evidence]}
    streamed, whole = dubio.audit(in_files(table, tmp_path / "t"), **options), dubio.audit(table, **options)
    assert_same(streamed, whole)
    assert whole.summary["n_duplicates"] == 20
    if evidence == "group":
        assert_frame_equal(streamed.groups, whole.groups, abs_tol=1e-5)
    if evidence == "checked":
        assert_frame_equal(streamed.corrected().collect(), whole.corrected())


@pytest.mark.parametrize("target", ["label", "value", "tags"])
def test_a_cluster_audits_every_target_as_memory_does(table, tmp_path, cluster, target):
    tall, stout = (pl.when(pl.col(name) > 0.5).then(pl.lit(name)) for name in ("height", "girth"))
    columns = {
        "label": pl.col("label"),
        "value": pl.col("height") + pl.col("girth") + np.where(np.arange(N) == 99, 30, 0),
        "tags": pl.concat_str(tall, stout, separator=";", ignore_nulls=True),
    }
    table, before = table.select(pl.exclude("label"), target=columns[target]), cluster.scheduler.n_tasks
    there = dubio.audit(
        in_files(table, tmp_path / "t"), **{target: "target"}, scheduler=cluster.scheduler_address
    )
    assert cluster.scheduler.n_tasks - before > 10
    assert_same(there, dubio.audit(table, **{target: "target"}))


@pytest.mark.parametrize("layout", ["files", "folders"])
@pytest.mark.parametrize("job", ["audit", "classify"])
def test_parts_may_spell_their_columns_in_another_case(table, tmp_path, layout, job):
    table = table.with_columns(plot=np.arange(N) // 2, id=pl.format("T{}", pl.int_range(N)))
    folders = [in_files(table[:300], tmp_path / "a"), in_files(table[300:].rename(str.upper), tmp_path / "b")]
    if layout == "files":
        folders = [tmp_path]
    roles = {"id": "id", "group": "plot"}
    if job == "audit":
        rows, recorded = dubio.audit(*folders, **roles).rows, "label"
    else:
        rows, recorded = dubio.classify(table[::5], *folders, **roles).rows, "claimed"
    expected = table.select("id", pl.col("plot").cast(pl.String), "label")
    assert rows.collect().select("id", "group", recorded).rows() == expected.rows()
