"""The audit: read the table, attach its side files, fit an auditor, and gather the result."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from .._errors import InputError
from ..estimators._auditor import LabelAuditor, NetworkAuditor
from ..estimators._base_auditor import BaseAuditor, specimens_frame
from ..estimators._evidence import opinions
from ..estimators._tag_auditor import TagAuditor
from ..estimators._value_auditor import ValueAuditor
from ..features._training import Training
from ..io._cluster import runner
from ..io._dataset import Dataset
from ..io.side._checks import read_checks, sheet_to_check
from ..io.side._probabilities import read_pred_probs
from ..io.side._votes import read_votes
from ..report._data import ReportData
from ._corrections import Corrections
from ._leakage import find_leakage
from ._options import Options, takes_options
from ._reading import as_tables, check_streamed, read_audited
from ._result import Result
from ._rows import SHOWN_EACH, by_specimen, result_rows, rows_at, shown_positions, shown_rows
from ._summary import audit_findings, complete_summary
from ._training import parameters, training_rows, warnings_as_notes

AUDITORS = {
    ("label", "auto"): LabelAuditor,
    ("label", "network"): NetworkAuditor,
    ("value", "auto"): ValueAuditor,
    ("tags", "auto"): TagAuditor,
}
COLUMNS = (
    "row source id {0} suggested_{0} mislabel_proba status group outlier outlier_cluster text "
    "* split leaked image input line"
)
MAJORITY = "The table has no labels of its own, so those audited are the majority's."


@takes_options
def audit(*data: Any, **keywords: Any) -> Result:
    """Find the wrong labels, values or tags in a table, with its duplicates and any leakage.

    Parameters
    ----------
    *data : paths, or pandas or polars frames
        A table, or a folder of spectra, pictures or Parquet files. Several are the splits of one table.
    **keywords
        The options of ``dubio audit``, such as ``label="diagnosis"`` for ``--label diagnosis``. One that may
        be repeated takes a list, and one that names a file takes a frame too.
    """
    options, tables = Options.parse(keywords), as_tables(data, "table")
    with runner(options.scheduler, options.jobs) as run:
        dataset = read_audited(tables, options, run)
        check_streamed(dataset, options)
        kind, auditor = dataset.roles.kind, _auditor(dataset, options)
        training, dataset, evidence, notes = _read_evidence(auditor, dataset, options)
        with warnings_as_notes(notes):
            auditor.fit(training, training.y, **evidence)
        leakage = find_leakage(dataset, training, auditor._result.duplicates, options.seed)

        def findings_of(span: slice) -> pl.DataFrame:
            return auditor._frame(span).with_columns(leakage.columns(span))

        rows = result_rows(dataset, training.encoder, findings_of, COLUMNS.format(kind).split())
        groups = None if dataset.roles.group is None else specimens_of(rows.lazy(), len(dataset), kind)
        to_check = auditor.check_next()
        sheet = sheet_to_check(dataset, rows_at(rows, to_check))
        shown = replace(_shown(auditor, dataset, training, evidence, rows, to_check), specimens=groups)

    findings = audit_findings(auditor, rows.lazy(), groups, kind, bool(options.checked)) | leakage.summary
    notes += auditor.notes_
    summary = complete_summary(findings, dataset, training.encoder, notes, options, training=dataset)
    corrections = Corrections(dataset, rows.lazy(), summary["inputs"])
    annotators = getattr(auditor, "annotators_", None)
    return Result(
        summary, rows, groups, sheet, dataset, shown, options.paths(tables), corrections, annotators
    )


def _auditor(dataset: Dataset, options: Options) -> BaseAuditor:
    roles = dataset.roles
    if roles.kind != "label" and (options.has_opinions or options.method != "auto"):
        raise InputError(
            f"--votes, --pred-probs and --method are for classes. Leave them out with --{roles.kind}."
        )
    if (roles.kind, options.method) not in AUDITORS:
        raise InputError(f"method cannot be {options.method!r}. Give 'auto' or 'network'.")
    return AUDITORS[roles.kind, options.method](**parameters(options, roles))


def _read_evidence(
    auditor: BaseAuditor, dataset: Dataset, options: Options
) -> tuple[Training, Dataset, dict[str, Any], list[str]]:
    """The encoded rows, the dataset with its IDs, the further arguments of ``fit``, and notes."""
    labels = dataset.to_learn()
    votes, notes = read_votes(dataset, options.votes_file, options.label)
    notes += [MAJORITY] if labels is None else []
    training, dataset = training_rows(auditor, dataset, labels, options, votes)
    checked, more = read_checks(dataset, options.checked)
    pred_probs = None if options.pred_probs is None else read_pred_probs(dataset, options.pred_probs)
    given = {"checked": checked, "votes": votes, "pred_probs": pred_probs}
    evidence = {name: value for name, value in given.items() if value is not None}
    return training, dataset, evidence, [*dataset.notes, *notes, *more]


def specimens_of(rows: pl.LazyFrame, n_rows: int, kind: str) -> pl.DataFrame:
    lines = (specimens_frame(share.collect(engine="streaming"), kind) for share in by_specimen(rows, n_rows))
    return pl.concat(lines).sort("row").drop("row")


def _shown(
    auditor: BaseAuditor,
    dataset: Dataset,
    training: Training,
    evidence: dict[str, Any],
    rows: pl.DataFrame | pl.LazyFrame,
    to_check: np.ndarray,
) -> ReportData:
    """What the page is drawn from. That of a long table has each kind of row that calls for a look."""
    lazy, status, kind = rows.lazy(), pl.col("status"), dataset.roles.kind
    is_settled = status.is_in(["confirmed", "corrected"])
    notable = [
        lazy.filter(status.is_in(["flagged", "disputed"])).top_k(SHOWN_EACH, by="mislabel_proba"),
        lazy.filter(is_settled),
        lazy.filter("outlier"),
        lazy.drop_nulls("duplicate_set").bottom_k(SHOWN_EACH, by="duplicate_set"),
    ]
    positions = shown_positions(len(dataset), training.encoder, [to_check, *notable])
    shown = shown_rows(dataset, training.encoder, training.rows, rows, positions)

    checked: pl.Expr = pl.when(is_settled).then(f"suggested_{kind}")
    if kind == "value" and "checked" in evidence:  # one that confirms is still a measurement of its own
        checked = pl.lit(evidence["checked"].gather(positions))
    places = {int(position) + 1: place for place, position in enumerate(to_check)}
    place = pl.col("row").replace_strict(places, default=None, return_dtype=pl.Int64)
    votes, pred_probs = opinions(training, **evidence) if evidence.keys() - {"checked"} else (None, None)
    return replace(
        shown,
        rows=shown.rows.with_columns(checked=checked.cast(pl.String), to_check=place),
        classes=[*map(str, auditor._facts.classes)],
        flip_matrix=getattr(auditor, "flip_matrix_", None),
        votes=votes,
        pred_probs=None if pred_probs is None else pred_probs[positions],
    )
