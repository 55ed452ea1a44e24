"""The audit job."""

from pathlib import Path
from typing import Any

from ..estimators._auditor import LabelAuditor
from ..estimators._network_auditor import NetworkAuditor
from ..io._results import check_destination, staged_results, write_rows, write_summary
from ..report._audit_page import audit_page
from ..report._samples import Samples as Shown
from ._options import Options
from ._outcome import Outcome, provenance, warnings_as_notes
from ._samples import read_labelled


def run_audit(data: Path, options: Options, out: Path) -> Outcome:
    check_destination(out, filter(None, [data, options.labels]))
    samples = read_labelled(data, options)
    training, notes = samples.encode(options), list(samples.table.notes)
    auditor = (NetworkAuditor if options.method == "network" else LabelAuditor)(**options.shared_parameters())
    with warnings_as_notes(notes):
        notes += auditor.fit(training, training.y).notes_
    rows = samples.identify(auditor.to_frame(), training.encoder)
    summary: dict[str, Any] = {
        "verdict": auditor.verdict_,
        "n_rows": len(rows),
        "noise_rate": auditor.noise_rate_,
        "noise_rate_interval": list(auditor.noise_rate_interval_),
        **{
            f"n_{status}": (rows["status"] == status).sum()
            for status in ("flagged", "disputed", "unlabelled")
        },
        **provenance(training.encoder, samples.layout.reasons(), notes, options, samples.table.files),
    }
    shown = Shown(rows, training.X, training.encoder.describe(), training.groups)
    report = audit_page(summary, shown, auditor.classes_, auditor.flip_matrix_)
    with staged_results(out) as draft:
        write_rows(draft, rows)
        write_summary(draft, summary, report)
    return Outcome(summary, rows)
