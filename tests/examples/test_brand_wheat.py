import runpy
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "brand_wheat.py"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_wheat_example_finds_the_third_variety(data_dir, tmp_path, monkeypatch):
    pytest.importorskip("matplotlib")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE), str(data_dir / "wheat_seeds.csv")])
    runpy.run_path(str(EXAMPLE), run_name="__main__")

    lines = (tmp_path / "example-output" / "brand-table-1.txt").read_text().splitlines()
    _, ours, _, published = zip(*(line.split() for line in lines if line.startswith("correct")), strict=True)
    assert published == ("1", "129", "128")
    assert min(map(int, ours[1:])) >= 120
    assert (tmp_path / "example-output" / "brand-figure-2.png").read_bytes().startswith(b"\x89PNG")
