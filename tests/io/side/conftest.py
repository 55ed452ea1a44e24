from pathlib import Path

import numpy as np
import polars as pl
import pytest

from dubio.io._column_roles import ColumnRoles, training_roles
from dubio.io._dataset import join_inputs
from dubio.io._input import read_in_parts, read_whole
from dubio.io._overrides import Reading


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def table():
    """36 trees, sorted by class, with IDs that a spreadsheet would shorten."""
    sizes = np.random.default_rng(0).normal(10, 2, (36, 2)).round(3)
    return pl.DataFrame(
        {"id": [f"{i:03}" for i in range(1, 37)], "label": np.repeat(["ash", "elm", "oak"], 12)}
    ).with_columns(height=sizes[:, 0], girth=sizes[:, 1])


@pytest.fixture
def dataset():
    """Read a frame or a path as a job would."""

    def read(given, overrides=Reading(), in_parts=False, **roles):  # noqa: B008
        wanted = ColumnRoles(**roles)
        how = overrides._replace(text_columns=wanted.as_text)
        one = read_in_parts(given, "table", how, 0) if in_parts else read_whole(given, "table", how)
        return join_inputs([one], [training_roles(one.table, wanted, (), one.place)[0]], how, map)

    return read


@pytest.fixture
def saved():
    """Write a frame or a text to a file, and give its path."""

    def save(content, name="side.csv", encoding="utf-8", **options):
        path = Path(name)
        if path.suffix == ".xlsx":
            content.write_excel(path)
        else:
            text = content if isinstance(content, str) else content.write_csv(**options)
            path.write_bytes(text.encode(encoding))
        return path

    return save
