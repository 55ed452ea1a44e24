import json
from pathlib import Path
from typing import NamedTuple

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
