"""The audit job."""

from pathlib import Path

from ..estimators._auditor import LabelAuditor
from ..estimators._evidence import gather_evidence, majority_labels
from ..estimators._internal import fitted
from ..estimators._network_auditor import NetworkAuditor
from ..estimators._texts import with_texts
from ..features._opinions import read_votes as cast_votes
from ..features._training import Training
from ..io._cluster import runner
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
from ._audit_summary import AuditOutput, count_statuses, summarise, summarise_clusters
from ._corrections import changes_of, write_corrected
from ._long_audit import audit_long
from ._long_table import long_table
from ._opinions import items_of, read_pred_probs, read_votes
from ._options import Options
from ._outcome import Outcome, warnings_as_notes
from ._rechecks import SHEET, Audited, read_checks, sheet_to_check, unused_sheets
from ._samples import Samples, read_labelled


def run_audit(data: Path, options: Options, out: Path) -> Outcome:
    inputs = [data, *options.other_inputs]
    check_destination(out, inputs)
    places = places_in(out, inputs)
    with runner(options.scheduler, options.jobs) as run, staged_results(out, places.replaced) as draft:
        long = long_table(data, options, run)
        found = audit_long(long, options, draft) if long else _audit_whole(data, options, draft)
        rows, groups, changes = found.shown.rows, found.shown.specimens, found.changes
        write_for_excel(draft, found.sheet, places.free(TO_CHECK))
        if groups is not None:
            write_rows(draft, groups, GROUPS)
        if changes is not None:
            write_for_excel(draft, changes, places.free(CHANGES))
            if not long:
                write_corrected(draft / places.free(CORRECTED), data, found.samples, rows, options)
        tables = {
            "rows": rows,
            "groups": groups,
            SHEET: found.sheet,
            "changes": changes,
            "annotators": found.annotators,
        }
        found.notes.extend(write_workbook(draft, places, found.n_rows, tables))
        found.notes.extend(unused_sheets(places.kept_sheets(), options))
        summary = summarise(found, places.free(TO_CHECK), options) | {"outputs": outputs(draft)}
        to_check, flips = found.sheet["row"].to_numpy() - 1, found.findings.flip_matrix
        write_summary(
            draft, summary, audit_page(summary, found.shown, found.classes, flips, to_check, found.opinions)
        )
    return Outcome(summary, rows, groups)


def _audit_whole(data: Path, options: Options, draft: Path) -> AuditOutput:
    """Write rows.csv into the draft results, and return the rest."""
    only_votes = options.votes_file and data.exists() and options.votes_file.samefile(data)
    samples = items_of(data) if only_votes else read_labelled(data, options)
    auditor, training, opinions, notes = _audit(samples, data, options)
    rows, result = samples.identify(auditor.to_frame(), training.encoder), fitted(auditor).audit
    assert result is not None
    rows = with_texts(rows, training.encoder, samples.features)
    write_rows(draft, rows)
    if options.scheduler:
        notes.append("So short a table was audited on this machine, and not on the cluster.")
    features = training.encoder.describe()
    return AuditOutput(
        findings=result,
        classes=auditor.classes_,
        n_rows=len(rows),
        counts=count_statuses(rows, options),
        clusters=summarise_clusters(rows),
        outlook=result.outlook,
        validation=auditor.validation_,
        changes=changes_of(rows) if options.checked else None,
        sheet=sheet_to_check(rows, auditor.check_next(), samples),
        shown=Shown(rows, training.X, features, training.groups, training.missing, specimens=auditor.groups_),
        samples=samples,
        encoder=training.encoder,
        notes=notes,
        annotators=auditor.annotators_,
        opinions=opinions,
    )


def _audit(
    samples: Samples, data: Path, options: Options
) -> tuple[LabelAuditor, Training, Opinions, list[str]]:
    votes, notes = read_votes(samples, data, options), list(samples.table.notes)
    majority, pred_probs = None, None
    if samples.layout.label is None:
        majority = majority_labels(*cast_votes(votes, len(samples.table.frame))).alias("")
        notes.append("The table has no labels of its own, so those audited are the majority's.")
    training = samples.encode(options, majority)
    if options.pred_probs:
        pred_probs = read_pred_probs(
            options.pred_probs, samples, samples.ids(training.encoder), training.classes
        )
    checks = read_checks(Audited(samples, training), options)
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
