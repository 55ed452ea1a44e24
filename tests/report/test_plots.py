import numpy as np
import plotly.graph_objects as go
import polars as pl
import pytest
from sklearn.exceptions import NotFittedError

import dubio
from dubio import BrandClassifier, LabelAuditor, OpenSetClassifier, ValueAuditor, plots
from dubio._errors import InputError
from dubio.report._classify import BatchView
from dubio.report._figures import chains_figure, spectrum_figure


def table(n_classes, seed):
    truth = np.arange(50 * n_classes) % n_classes
    X = np.random.default_rng(seed).normal(size=(len(truth), 3)) + 12 * np.eye(3)[truth]
    return pl.DataFrame(X, ["length", "width", "depth"], orient="row"), np.array(["a", "b", "c"])[truth]


def names(figure):
    return [trace.name for trace in figure.data]


@pytest.fixture(scope="module")
def audit():
    X, y = table(3, 0)
    y[0] = "b"
    return LabelAuditor(random_state=0).fit(X, y), X


def test_audit_figures(audit):
    auditor, X = audit
    figure = plots.audit_map(auditor, X, ids=[f"S{k}" for k in range(150)])
    assert names(figure) == ["a", "b", "c", "Flagged"]
    assert figure.data[-1].hovertext[0].startswith("<b>S0</b><br>Label: b<br>Suggested: a")
    assert names(plots.explain_row(auditor, X, 0)) == ["b (label)", "a (suggested)", "This row"]
    assert names(plots.explain_row(auditor, X, 2))[1:] == ["c (label)", "This row"]
    gapped = plots.explain_row(auditor, X.with_columns(X["length"].scatter(0, None)), 0)
    assert gapped.layout.annotations[-1].text == "length: <b>missing</b>"
    assert plots.flip_matrix(auditor).data[0].z[0][1] == auditor.flip_matrix_[0, 1]


def test_mistakes_are_named(audit):
    auditor, X = audit
    with pytest.raises(InputError, match="data has 5 rows, but the result has 150"):
        plots.audit_map(auditor, X[:5])
    with pytest.raises(InputError, match="ids has 1 row"):
        plots.audit_map(auditor, X, ids=["S1"])
    with pytest.raises(InputError, match="Give 0 to 149"):
        plots.explain_row(auditor, X, 150)
    with pytest.raises(InputError, match="Only classes have a flip matrix"):
        plots.flip_matrix(ValueAuditor().fit(X[:40], X["depth"][:40]))
    with pytest.raises(InputError, match="not a Result"):
        plots.audit_map(dubio.audit(X.with_columns(label=auditor.probable_labels_)), X)
    with pytest.raises(NotFittedError):
        plots.audit_map(LabelAuditor(), X)


@pytest.mark.parametrize("make", [OpenSetClassifier, lambda: BrandClassifier(inference="variational")])
def test_discovery_figures(make):
    model, batch = make().set_params(random_state=0).fit(*table(2, 0)), table(3, 1)[0]
    found = model.discover(batch)
    assert names(plots.discovery_map(model, found, batch))[:3] == ["a", "b", "new-1"]
    novel = plots.discovery_map(model, found, batch, by="novelty").data[1]
    np.testing.assert_allclose(novel.marker.color, found.novelty_proba[found.labels == "new-1"], atol=1e-6)
    headings = plots.new_class(model, found, batch, "new-1").layout.annotations
    assert any(heading.text.startswith("depth") for heading in headings[:2])
    with pytest.raises(InputError, match="The batch has 'new-1'"):
        plots.new_class(model, found, batch, "a")
    with pytest.raises(InputError, match="no chains"):
        plots.chains(found)


def test_plotly_accepts_the_figures_of_spectra_and_chains(batch_result):
    samples, summary = batch_result(spectra=True)
    new_classes, draws = summary["new_classes"], samples.draws
    sides, marked = BatchView(samples, new_classes).new_class(new_classes[0])
    card = go.Figure(spectrum_figure(samples.encoder.axis, sides, None, marked))
    assert [line.x0 for line in card.layout.shapes] == [402, 400]
    assert "This row" in names(go.Figure(spectrum_figure(samples.encoder.axis, sides, samples.X[0])))
    np.testing.assert_allclose(
        go.Figure(chains_figure(draws)).data[1].y, draws["novelty_share"][1], atol=1e-6
    )
