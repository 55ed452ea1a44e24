"""Results with known answers, built without an estimator, and a browser to open their pages in."""

import csv
import shutil
from collections import Counter

import numpy as np
import polars as pl
import pytest

from dubio.features._encoder import Encoder
from dubio.features._training import Training
from dubio.features.blocks._number import Numbers
from dubio.features.blocks._spectrum import Spectrum
from dubio.report._data import ReportData
from dubio.report._html import render_report
from dubio.stats._batch import Encoded

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def measurements(n, p, n_classes, text, spectra):
    """Classes in turn, where class k is high in column k alone."""
    rng, truth = np.random.default_rng(0), np.arange(n) % n_classes
    X = rng.standard_normal((n, p), dtype=np.float32)
    X[np.arange(n), truth % p] += 12
    names, row = tuple(f"{text}column {j}" for j in range(p)), pl.col("row").cast(pl.String)
    rows = pl.DataFrame({"row": np.arange(1, n + 1)}).with_columns(
        source=text + pl.col("row").add(1).cast(pl.String), id=text + "S" + row, fingerprint="k" + row
    )
    block = Spectrum(names, 400.0 + np.arange(p), None, None) if spectra else Numbers(names, None)
    return X, truth, rows, Encoder(names, True, None, (block,), {})


def provenance(n, features, text):
    return {
        "n_rows": n,
        "notes": [f"{text}A note."],
        "table": {"name": f"{text}data.csv", "sheet": None},
        "features": list(features.names),
        "ignored_columns": {f"{text}operator": "it is free text"},
        "settings": {"method": "auto", "seed": 7, "ignore": [f"{text}operator"]},
        "inputs": [{"name": f"{text}data.csv", "sha256": "ab" * 32}],
        "version": "9.8.7",
    }


@pytest.fixture(scope="session")
def audit_result():
    def build(n=120, p=5, n_classes=3, text="", spectra=False, name="class {}"):
        """Every tenth row carries the next class's label, later ones more surely. Row 2 has none."""
        X, truth, rows, features = measurements(n, p, n_classes, text, spectra)
        classes, wrong = pl.Series([text + name.format(k) for k in range(n_classes)]), np.arange(n) % 10 == 0
        proba = np.where(wrong, np.linspace(0.35, 1, n), 0.001)
        status = pl.Series(["ok", "disputed", "flagged"]).gather(wrong.astype(int) + (proba > 0.5))
        rows = rows.with_columns(
            label=classes.gather((truth + wrong) % n_classes).scatter(1, None),
            suggested_label=classes.gather(truth),
            mislabel_proba=pl.Series(proba).scatter(1, None),
            status=status.scatter(1, "unlabelled"),
            outlier=False,
            outlier_cluster=pl.lit(None, pl.Int64),
        )
        summary = provenance(n, features, text) | {
            "verdict": "errors_found",
            "noise_rate": 0.1,
            "noise_rate_interval": [0.06, 0.16],
            "n_flagged": (rows["status"] == "flagged").sum(),
            "n_disputed": (rows["status"] == "disputed").sum(),
        }
        flips = 0.9 * np.eye(n_classes) + 0.1 * np.roll(np.eye(n_classes), 1, axis=1)
        return ReportData(rows, X, features, classes=classes.to_list(), flip_matrix=flips), summary

    return build


@pytest.fixture(scope="session")
def batch_result():
    def build(n=120, p=5, text="", spectra=False):
        """Two known classes and a new one, in turn. Rows 1 and 2 are strays, and rows 6 and 12 doubtful."""
        X, truth, rows, features = measurements(n, p, 3, text, spectra)
        names, codes = pl.Series([f"{text}class 0", f"{text}class 1", "new-1", "stray"]), truth.copy()
        training = Training(Encoded(X[truth < 2]), truth[truth < 2], names[:2].to_numpy(), None, features)
        X[:2, -1], codes[:2] = 1e6, 3
        rows = rows.with_columns(
            label=names.gather(codes),
            nearest_known=names.gather(truth % 2),
            known_proba=0.9,
            novelty_proba=pl.Series(np.where(codes < 2, 0.01, 0.98)).scatter([5, 11], 0.6),
            status=pl.Series(["known", "known", "new", "stray"]).gather(codes),
        )
        counts, telling = dict(Counter(rows["label"])), {features.names[2]: 12.0, features.names[0]: -11.5}
        new = {"name": "new-1", "size": counts["new-1"], "evidence": 41.0, "nearest_known": names[0]}
        table = {f"{text}theirs": {names[0]: 3, "new-1": 40}}
        summary = provenance(n, features, text) | {
            "verdict": "new_classes",
            "n_new_classes": 1,
            "n_new": new["size"],
            "n_stray": 2,
            "counts": counts,
            "new_classes": [new | {"features": telling, "typical_rows": [9, 3]}],
            "comparison": {"n_compared": 43, "agreement": 0.93, "adjusted_rand_index": 0.8, "table": table},
            "converged": True,
        }
        draws = {"novelty_share": np.random.default_rng(0).random((2, 300)), "n_clusters": np.ones((2, 300))}
        cells = pl.DataFrame(X, features.names, orient="row").with_columns(rows["id"])
        known = names[:2].to_list()
        return ReportData(
            rows, X, features, classes=known, training=training, originals=[cells], draws=draws
        ), summary

    return build


@pytest.fixture(scope="session")
def pages(audit_result, batch_result):
    return {
        "audit": lambda **settings: render_report(*audit_result(**settings)),
        "classify": lambda **settings: render_report(*batch_result(**settings)),
    }


@pytest.fixture
def no_figures(monkeypatch):
    """Most of the time that a page takes to open is Plotly's."""
    plotly = "Plotly = { react: (plot, data) => Object.assign(plot, { data, on() {} }) };"
    monkeypatch.setattr("dubio.report._html.get_plotlyjs", lambda: plotly)


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("there is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver, driver.chromium.launch(executable_path=chromium, args=QUIET) as one:
        yield one


@pytest.fixture(scope="package")
def shared_tab(browser):
    """A tab, and its errors and requests. Once it has compiled Plotly, it opens a report much sooner."""
    context, complaints = browser.new_context(offline=True), []
    context.set_default_timeout(20_000)
    context.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    context.on("weberror", lambda error: complaints.append(str(error.error)))
    context.on("dialog", lambda dialog: dialog.accept())
    context.on("request", lambda request: complaints.append(request.url))
    return context.new_page(), complaints


@pytest.fixture
def visit(shared_tab, tmp_path):
    """Open a page from a file. The test fails if the page logs an error or asks for anything else."""
    first, complaints = shared_tab
    complaints.clear()

    def open_page(html, width=1280, new_tab=False):
        path, page = tmp_path / "report.html", first.context.new_page() if new_tab else first
        path.write_text(html if isinstance(html, str) else html.read_text("utf-8"), encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_page
    for page in first.context.pages[1:]:
        page.close()
    first.evaluate("location.protocol === 'file:' && localStorage.clear()")
    assert [one for one in complaints if not one.startswith((tmp_path.as_uri(), "data:", "blob:"))] == []


@pytest.fixture
def download(tmp_path):
    """Press a button, and return the path of the file that it saves, and the file's records."""

    def press(page, name):
        with page.expect_download() as started:
            page.get_by_role("button", name=name).first.click()
        path = tmp_path / started.value.suggested_filename
        started.value.save_as(path)
        with path.open(encoding="utf-8-sig", newline="") as file:
            return path, list(csv.DictReader(file))

    return press
