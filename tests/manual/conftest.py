"""The files that the manual's examples name, invented."""

import shutil

import numpy as np
import polars as pl
import pytest

import dubio

CLASSES = np.array(["quartz", "calcite", "gypsum", "talc"])
AXIS = np.arange(400, 1600, 25)
TRAINING = ("samples", "train", "reference", "items")
BATCHES = ("batch", "today", "mon", "tue", "wed", "test")


def spectra(seed, y):
    rng = np.random.default_rng(seed)
    bands = np.exp(-(((AXIS - np.array([550, 850, 1150, 1450])[:, None]) / 60) ** 2))
    heights = np.eye(4)[y] + 0.3 + 0.05 * rng.normal(size=(len(y), 4))
    return heights @ bands + 0.01 * rng.normal(size=(len(y), len(AXIS))), heights[:, 0]


def table(seed, n_rows, n_classes=3):
    """Spectra in pairs, beside each column that the manual names. The first label is wrong."""
    y = np.arange(n_rows) // 2 % n_classes
    X, fat = spectra(seed, y)
    labels = CLASSES[np.where((np.arange(n_rows) == 0) & (seed == 0), 1, y)]
    ids = pl.format(f"S{seed}-{{}}", pl.int_range(n_rows))
    specimens = pl.format(f"P{seed}-{{}}", pl.int_range(n_rows) // 2)
    return pl.DataFrame(X.round(4), schema=[*map(str, AXIS)], orient="row").with_columns(
        **dict.fromkeys(("id", "sample"), ids),
        **dict.fromkeys(("patient", "specimen"), specimens),
        **dict.fromkeys(("label", "diagnosis", "ann"), labels),
        **dict.fromkeys(("bo", "cy"), CLASSES[y]),
        fat=(20 * fat).round(2),
        topics=np.array(["a;b", "b", "a;c", "c"])[y],
        split=np.where(np.arange(n_rows) < 0.7 * n_rows, "train", "test"),
    )


@pytest.fixture(scope="session")
def invented(tmp_path_factory):
    folder, samples = tmp_path_factory.mktemp("manual"), table(0, 60)
    tables = dict.fromkeys(TRAINING, samples) | {name: table(n, 12) for n, name in enumerate(BATCHES, 1)}
    tables |= {"controls": table(10, 12), "named": table(11, 32, 4)}
    tables["checked"] = samples[:6].select("id", "sample", checked_label="bo")
    tables["votes"] = samples.unpivot(["ann", "bo", "cy"], index="id").rename(
        {"variable": "annotator", "value": "label"}
    )
    tables["probs"] = samples.select(
        "id", **{name: 0.1 + 0.7 * (pl.col("bo") == name) for name in CLASSES[:3]}
    )
    for name, frame in tables.items():
        frame.write_csv(folder / f"{name}.csv")
    samples.write_excel(folder / "samples.xlsx")
    for name, frame in (("table", samples), ("batch", tables["batch"])):
        (folder / name).mkdir()
        for number, part in enumerate(frame.iter_slices(len(frame) // 2)):
            part.write_parquet(folder / name / f"{number}.parquet")
    y = np.arange(30) % 3
    for number, (name, values) in enumerate(zip(CLASSES[y], spectra(12, y)[0], strict=True)):
        (folder / "minerals" / name).mkdir(parents=True, exist_ok=True)
        np.savetxt(folder / "minerals" / name / f"{number // 3}.txt", np.column_stack([AXIS, values]))
    dubio.save(dubio.fit(samples), folder / "lab.dubio")
    return folder


@pytest.fixture
def users_files(invented, tmp_path, monkeypatch):
    shutil.copytree(invented, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
