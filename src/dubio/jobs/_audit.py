"""The audit job."""

from pathlib import Path
from typing import Any

from ..estimators._auditor import LabelAuditor
from ..estimators._evidence import gather_evidence, majority_labels
from ..estimators._internal import fitted
from ..estimators._network_auditor import NetworkAuditor
from ..estimators._texts import with_texts
from ..features._inputs import Training
from ..features._opinions import read_votes as cast_votes
from ..io._results import GROUPS, check_destination, staged_results, write_rows, write_summary
from ..io._review_files import (
    CHANGES,
    CORRECTED,
    TO_CHECK,
    outputs,
    places_in,
    write_for_excel,
    write_workbook,
)
from ..report._audit_page import audit_page
from ..report._opinions import Opinions
from ..report._samples import Samples as Shown
from ._audit_summary import count_statuses, summarise_checks, summarise_clusters, summarise_groups
from ._corrections import changes_of, write_corrected
from ._opinions import items_of, read_pred_probs, read_votes
from ._options import Options
from ._outcome import Outcome, provenance, warnings_as_notes
from ._rechecks import SHEET, read_checks, sheet_to_check, unused_sheets
from ._samples import Samples, read_labelled
from ._validation import summarise_validation


def run_audit(data: Path, options: Options, out: Path) -> Outcome:
    inputs = [data, *options.other_inputs]
    check_destination(out, inputs)
    only_votes = options.votes_file and data.exists() and options.votes_file.samefile(data)
    samples = items_of(data) if only_votes else read_labelled(data, options)
    auditor, training, opinions, notes = _audit(samples, data, options)
    rows, groups, annotators = (
        with_texts(
            samples.identify(auditor.to_frame(), training.encoder), training.encoder, samples.features
        ),
        auditor.groups_,
        auditor.annotators_,
    )
    positions, places, result = auditor.check_next(), places_in(out, inputs), fitted(auditor).audit
    sheet, changes = sheet_to_check(rows, positions, samples), changes_of(rows) if options.checked else None
    notes += unused_sheets(places.kept_sheets(), options)
    with staged_results(out, places.replaced) as draft:
        write_rows(draft, rows)
        write_for_excel(draft, sheet, places.free(TO_CHECK))
        if groups is not None:
            write_rows(draft, groups, GROUPS)
        if changes is not None:
            write_for_excel(draft, changes, places.free(CHANGES))
            write_corrected(draft / places.free(CORRECTED), data, samples, rows, options)
        tables = {"rows": rows, "groups": groups, SHEET: sheet, "changes": changes, "annotators": annotators}
        notes += write_workbook(draft, places, tables)
        files = [*samples.table.files, *options.other_inputs]
        summary: dict[str, Any] = {
            "verdict": auditor.verdict_,
            "n_rows": len(rows),
            "noise_rate": auditor.noise_rate_,
            "noise_rate_interval": list(auditor.noise_rate_interval_),
            **count_statuses(rows, options),
            "n_classes": len(auditor.classes_),
            "outlier_clusters": summarise_clusters(rows),
            **summarise_groups(groups, options),
            **summarise_checks(result and result.outlook, places.free(TO_CHECK)),
            **({} if annotators is None else {"annotators": annotators.to_dicts()}),
            **summarise_validation(auditor.validation_),
            **provenance(training.encoder, samples.layout.reasons(), notes, options, files),
            "outputs": outputs(draft),
        }
        features = training.encoder.describe()
        shown = Shown(rows, training.X, features, training.groups, training.missing, specimens=groups)
        report = audit_page(summary, shown, auditor.classes_, auditor.flip_matrix_, positions, opinions)
        write_summary(draft, summary, report)
    return Outcome(summary, rows, groups)


def _audit(
    samples: Samples, data: Path, options: Options
) -> tuple[LabelAuditor, Training, Opinions, list[str]]:
    votes, notes, majority, pred_probs = (
        read_votes(samples, data, options),
        list(samples.table.notes),
        None,
        None,
    )
    if samples.layout.label is None:
        majority = majority_labels(*cast_votes(votes, len(samples.table.frame))).alias("")
        notes.append("The table has no labels of its own, so those audited are the majority's.")
    training = samples.encode(options, majority)
    if options.pred_probs:
        pred_probs = read_pred_probs(
            options.pred_probs, samples, samples.ids(training.encoder), training.classes
        )
    checks = read_checks(samples, training, options)
    auditor = (NetworkAuditor if options.method == "network" else LabelAuditor)(**options.shared_parameters())
    with warnings_as_notes(notes):
        auditor.fit(training, training.y, checked=checks.labels, votes=votes, pred_probs=pred_probs)
        notes += [*checks.notes, *auditor.notes_]
    opinions = Opinions()
    if votes is not None or pred_probs is not None:
        given = gather_evidence(
            lambda _: training, training.y, len(training.y), checks.labels, votes, pred_probs
        )
        opinions = Opinions(given.outside.votes, given.annotators, given.outside.pred_probs)
    return auditor, training, opinions, notes
