"""The audit: read the table, attach its side files, fit an auditor, and gather the result."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from .._errors import InputError
from ..auditing._rechecks import outlook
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
from ..report._audit_page import disagree
from ._corrections import Corrections
from ._leakage import find_leakage
from ._options import Options, takes_options
from ._reading import as_tables, check_streamed, read_audited
from ._result import Result, complete_summary, summarise_validation
from ._rows import SHOWN_EACH, by_specimen, result_rows, rows_at, shown_positions, shown_rows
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
SETTLED = ["confirmed", "corrected"]
MAJORITY = "The table has no labels of its own, so those audited are the majority's."
MOST_CLUSTERS, MOST_MEMBERS = 20, 10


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
    options = Options.parse(keywords)
    with runner(options.scheduler, options.jobs) as run:
        dataset = read_audited(as_tables(data, "table"), options, run)
        check_streamed(dataset, options)
        kind, auditor = dataset.roles.kind, _auditor(dataset, options)
        training, dataset, evidence, notes = _read_evidence(auditor, dataset, options)
        with warnings_as_notes(notes):
            auditor.fit(training, training.y, **evidence)
        notes += auditor.notes_

        leakage = find_leakage(dataset, training, auditor._result.duplicates, options.seed)
        rows = result_rows(
            dataset,
            training.encoder,
            lambda span: auditor._frame(span).with_columns(leakage.columns(span)),
            COLUMNS.format(kind).split(),
        )
        groups = None if dataset.roles.group is None else specimens_of(rows.lazy(), len(dataset), kind)
        to_check = auditor.check_next()
        positions = shown_positions(len(dataset), training.encoder, [to_check, *_notable(rows.lazy())])
        shown = shown_rows(dataset, training.encoder, training.rows, rows, positions)
        in_order = np.sort(to_check)
        sheet = sheet_to_check(dataset, rows_at(rows, in_order)[np.searchsorted(in_order, to_check)])

    findings = audit_summary(auditor, rows.lazy(), groups, kind, bool(options.checked)) | leakage.summary
    files = [*dataset.files, *options.side_files]
    summary = complete_summary(
        findings, dataset, training.encoder, dataset.roles.reasons(), notes, options, files
    )
    votes, pred_probs = opinions(training, **evidence) if options.has_opinions else (None, None)
    shown = replace(
        shown,
        rows=_with_review(shown.rows, kind, evidence.get("checked"), to_check),
        specimens=groups,
        classes=[*map(str, auditor._facts.classes)],
        flip_matrix=getattr(auditor, "flip_matrix_", None),
        votes=votes,
        pred_probs=None if pred_probs is None else pred_probs[positions],
    )
    corrections = Corrections(dataset, rows.lazy(), summary["inputs"])
    inputs, annotators = [*dataset.paths, *options.side_files], getattr(auditor, "annotators_", None)
    return Result(summary, rows, groups, sheet, dataset, shown, inputs, corrections, annotators)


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


def _notable(rows: pl.LazyFrame) -> list[pl.LazyFrame]:
    """Each kind of row that the page of a long table must show, the most pressing first."""
    status = pl.col("status")
    return [
        rows.filter(status.is_in(["flagged", "disputed"])).top_k(SHOWN_EACH, by="mislabel_proba"),
        rows.filter(status.is_in(SETTLED)),
        rows.filter("outlier"),
        rows.drop_nulls("duplicate_set").bottom_k(SHOWN_EACH, by="duplicate_set"),
    ]


def _with_review(
    rows: pl.DataFrame, kind: str, given: pl.Series | None, to_check: np.ndarray
) -> pl.DataFrame:
    """With the re-check that was applied to each row, and its place in the sheet to check."""
    settled = pl.col("status").is_in(SETTLED)
    checked: pl.Expr = pl.when(settled).then(pl.col(f"suggested_{kind}").cast(pl.String))
    if kind == "value" and given is not None:  # one that confirms is still a measurement of its own
        checked = pl.lit(given.gather(rows["row"] - 1).cast(pl.String))
    places = dict(zip((to_check + 1).tolist(), range(len(to_check)), strict=True))
    return rows.with_columns(
        checked=checked, to_check=pl.col("row").replace_strict(places, default=None, return_dtype=pl.Int64)
    )


def audit_summary(
    auditor: BaseAuditor, rows: pl.LazyFrame, groups: pl.DataFrame | None, kind: str, rechecked: bool
) -> dict[str, Any]:
    """A key that does not apply is None."""
    facts, found = auditor._facts, auditor._result
    statuses = ("flagged", "disputed", "unlabelled", *("confirmed", "corrected") * rechecked)
    annotators = getattr(auditor, "annotators_", None)
    return {
        "verdict": auditor.verdict_,
        "target": kind,
        "n_rows": len(found.y),
        "noise_rate": auditor.noise_rate_,
        "noise_rate_interval": auditor.noise_rate_interval_,
        **_counts(rows, statuses),
        "n_classes": None if kind == "value" else len(facts.classes),
        "outlier_clusters": _clusters(rows),
        "groups": None if groups is None else _group_counts(groups, statuses),
        "checks": outlook(found.specimens(), found.noise_rate_interval, found.seed),
        "annotators": None if annotators is None else annotators.to_dicts(),
        "validation": summarise_validation(auditor.validation_),
        **_duplicates(rows, kind),
    }


def specimens_of(rows: pl.LazyFrame, n_rows: int, kind: str) -> pl.DataFrame:
    lines = (specimens_frame(share.collect(engine="streaming"), kind) for share in by_specimen(rows, n_rows))
    return pl.concat(lines).sort("row").drop("row")


def _counts(lines: pl.LazyFrame, statuses: tuple[str, ...]) -> dict[str, int]:
    counts = {f"n_{status}": (pl.col("status") == status).sum() for status in statuses}
    return (
        lines.select(**counts, n_outliers=pl.col("outlier").sum())
        .collect(engine="streaming")
        .row(0, named=True)
    )


def _group_counts(groups: pl.DataFrame, statuses: tuple[str, ...]) -> dict[str, int]:
    """A group whose labels differ is a specimen for each, and so is each row without a group."""
    n_groups = groups["group"].drop_nulls().n_unique() + groups["group"].null_count()
    return {"n_specimens": len(groups), "n_groups": n_groups, **_counts(groups.lazy(), statuses)}


def _clusters(rows: pl.LazyFrame) -> list[dict[str, Any]]:
    clusters = rows.drop_nulls("outlier_cluster").group_by(cluster="outlier_cluster")
    described = clusters.agg(n_rows=pl.len(), rows=pl.col("row").sort().head(MOST_MEMBERS))
    return described.sort("cluster").head(MOST_CLUSTERS).collect(engine="streaming").to_dicts()


def _duplicates(rows: pl.LazyFrame, kind: str) -> dict[str, Any]:
    sets = rows.drop_nulls("duplicate_set").group_by("duplicate_set").agg(n=pl.len(), conflict=disagree(kind))
    totals = sets.select(pl.len(), pl.col("n", "conflict").sum()).collect(engine="streaming")
    n_sets, n_rows, n_conflicting = totals.row(0)
    return {"n_duplicates": n_rows - n_sets, "duplicates": {"n_sets": n_sets, "n_conflicting": n_conflicting}}
