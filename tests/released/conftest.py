"""What users can rely on, gathered from the running code in the form in which each release's is kept."""

import contextlib
import dataclasses
import inspect
import json
import warnings

import numpy as np
import polars as pl
import pytest
from typer.main import get_command

import dubio
from dubio.cli._app import app, main

QUICK = {"BrandClassifier": {"inference": "variational"}}


def arguments(function):
    return [[p.name, p.kind.name, repr(p.default)] for p in inspect.signature(function).parameters.values()]


def specimens():
    rng, y = np.random.default_rng(0), np.arange(120) % 3
    X = 9 * np.eye(3, 12)[y] + rng.normal(size=(120, 12))
    table = pl.DataFrame(X, schema=[str(400 + 2 * j) for j in range(12)], orient="row")
    return table, y


def public(value):
    return sorted(name for name in dir(value) if not name.startswith("_"))


def python_interface(folder):
    X, y = specimens()
    calls, attributes = {}, {"dubio": dubio.__all__, "plots": dubio.plots.__all__}
    for name in dubio.plots.__all__:
        calls[f"plots.{name}"] = arguments(getattr(dubio.plots, name))
    for name in set(dubio.__all__) - {"plots", "Result"}:  # a job makes its Result, and no user does
        value = getattr(dubio, name)
        calls[name] = arguments(value)
        if hasattr(value, "fit"):
            attributes[name] = public(value(**QUICK.get(name, {})).fit(X, y))
            own = (method for method in attributes[name] if inspect.isfunction(getattr(value, method, None)))
            calls |= {f"{name}.{method}": arguments(getattr(value, method)) for method in own}
    found = dubio.OpenSetClassifier(random_state=0).fit(X.filter(y < 2), y[y < 2]).discover(X)
    np.savetxt(folder / "spectrum.txt", np.c_[400 + np.arange(40.0), np.sin(np.arange(40))])
    attributes["Discovery"] = public(found)
    attributes["Result"] = public(dubio.audit(X.with_columns(label=y)))
    attributes["NewClass"] = [field.name for field in dataclasses.fields(found.new_classes[0])]
    attributes["Spectra"] = public(dubio.read_spectra(folder / "spectrum.txt"))
    columns = {
        "LabelAuditor.to_frame": dubio.LabelAuditor().fit(X, y).to_frame().columns,
        "Discovery.to_frame": found.to_frame().columns,
    }
    return calls, attributes, columns


def result_files(folder):
    X, y = specimens()
    table = X.with_columns(label=y, tube=np.arange(120), donor=np.arange(120) % 60)
    table.write_csv(folder / "all.csv")
    table.filter(y < 2).write_csv(folder / "known.csv")
    (folder / "parts").mkdir()
    table.write_parquet(folder / "parts" / "a.parquet")
    commands = {
        "audit": "audit all.csv",
        "classify": "classify known.csv all.csv",
        "streamed": "classify known.csv parts",
    }
    columns, keys = {}, {}
    for name, command in commands.items():
        with contextlib.chdir(folder), contextlib.suppress(SystemExit):
            main([*command.split(), "--id", "tube", "--group", "donor", "--out", name])
        out = folder / name
        rows = pl.read_parquet(out / "rows") if name == "streamed" else pl.read_csv(out / "rows.csv")
        summary = json.loads((out / "summary.json").read_text(encoding="utf-8"))
        nested = {key: summary.get(key, {}) for key in ("settings", "comparison")}
        nested |= {key: summary.get(key, [{}])[0] for key in ("inputs", "new_classes")}
        columns[name] = rows.columns
        keys[f"{name} files"] = sorted(path.name for path in out.iterdir())
        keys[f"{name} summary"] = [*summary, *(f"{key}.{one}" for key in nested for one in nested[key])]
    return columns, keys


def describe(folder):
    """``ordered`` lists may grow at their end alone, and ``unordered`` ones anywhere."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        calls, attributes, frames = python_interface(folder)
    columns, keys = result_files(folder)
    options = {
        f"dubio {name}": [flag for one in command.params for flag in one.opts if flag.startswith("--")]
        for name, command in get_command(app).commands.items()
    }
    return {"calls": calls, "ordered": frames | columns, "unordered": attributes | keys | options}


@pytest.fixture(scope="session")
def interface(tmp_path_factory):
    return describe(tmp_path_factory.mktemp("interface"))
