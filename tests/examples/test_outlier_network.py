import runpy
import sys
from pathlib import Path

import numpy as np
import polars as pl


def run(monkeypatch, name, *arguments):
    script = Path(__file__).parents[2] / "examples" / name
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(script), run_name="__main__")


def test_toy_study_draws_four_figures(monkeypatch, tmp_path, capsys):
    run(monkeypatch, "outlier_network_toy.py", "--repeats", 1, "--out", tmp_path)
    assert sorted(path.stem[-1] for path in tmp_path.glob("*.png")) == list("1234")
    rate, robust, plain, bayes, _ = map(float, capsys.readouterr().out.splitlines()[-2].split())
    assert rate == 0.3
    assert bayes < robust < plain


def test_raman_study_shows_a_planted_error(monkeypatch, tmp_path, capsys):
    shift, truth = np.arange(400, 800, 10), np.arange(60) % 2
    X = np.exp(-(((shift - 500 - 200 * truth[:, None]) / 80) ** 2))
    X += np.random.default_rng(0).normal(size=X.shape) / 100
    labels = np.array(["normal", "lesion"])[truth]
    labels[6] = "lesion"
    pl.DataFrame(X, list(map(str, shift)), orient="row").with_columns(label=labels).write_csv(
        tmp_path / "a.csv"
    )
    run(monkeypatch, "outlier_network_raman.py", tmp_path / "a.csv", "--out", tmp_path)
    assert "row 7, labelled lesion" in capsys.readouterr().out
    assert (tmp_path / "outlier_network_figure_5.png").exists()
