"""Auditing a long Parquet table a part at a time, on threads or on a cluster."""

from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from .._runtime import generator, progress
from .._wording import count
from ..auditing._in_parts import PartsAudit, audit_in_parts, plan_teaching
from ..auditing._outliers import ALONE, NONE
from ..auditing._outlook import ROUND, choose, outlook
from ..estimators._audit_notes import check_notes, replicate_notes
from ..estimators._audit_result import ByRow, rows_frame, specimens_frame
from ..estimators._evidence import with_checks
from ..estimators._validation import score_predictions, tally_predictions, validation_of
from ..features._labels import match_labels
from ..features._training import Training
from ..io._parquet_batch import Loader
from ..io._results import write_rows
from ..report._samples import Samples as Shown
from ..stats._groups import first_rows
from ._audit_summary import AuditOutput, count_statuses, summarise_clusters
from ._corrections import changes_of
from ._long_table import EncodedParts, LongTable
from ._lookup import loosely
from ._options import Options
from ._rechecks import Audited, read_checks, read_sheet, sheet_to_check
from ._samples import Samples, with_origin

SHOWN_ROWS, SHOWN_CELLS, SHOWN_EACH = 20_000, 2**22, 1000  # at random, and of each notable kind
GROUPS_AT_ONCE = 2**18


def audit_long(table: LongTable, options: Options, draft: Path) -> AuditOutput:
    """Write rows.csv into the draft results, and return the rest."""
    rng = generator(options.seed)
    with progress("Auditing the labels", None, options.progress) as advance:
        names, y, groups = table.keys()
        teaching = plan_teaching(y, groups, rng)
        positions = np.unique(
            np.concatenate([*teaching.samples, first_rows(y), _named_in_checks(table, options)])
        )
        samples = table.rows(positions)
        data, notes = samples.encode(options), [*samples.table.notes]
        checks = read_checks(Audited(samples, data, positions, table.n_rows), options)
        checked = np.zeros(0, int), np.zeros(0, int)
        if checks.labels is not None:
            data, codes, _ = with_checks(data, checks.labels)
            checked = positions[given := checks.labels.is_not_null().to_numpy()], codes[given]
        y = np.append(match_labels(names, data.classes), -1).astype(np.int32)[y]
        layout, id_name = samples.layout, samples.layout.with_id(data.encoder, samples.table.frame.columns).id
        parts = EncodedParts(table, Loader(data.encoder, layout.not_features, None, options.missing))

        def rows_at(rows: np.ndarray) -> np.ndarray:
            return data.X[np.searchsorted(positions, rows)]

        found = audit_in_parts(
            parts, rows_at, teaching, y, groups, checked, len(data.classes), rng, options.jobs, advance
        )
        findings, cases, seed = found.findings, found.cases, int(rng.integers(2**31))
        unsettled = np.flatnonzero((found.truth < 0) & (cases.weight > 0))
        some = unsettled[:: 1 + len(unsettled) // 2**20]
        chosen = some[
            choose(findings.rows.mislabel_proba[some], cases.weight[some], cases.group[some], ROUND, seed)
        ]
        del unsettled
        ahead = outlook(findings, cases, found.rechecked, chosen, rng)
        counts, group_names, changes = _write_rows(table, found, y, groups, data, id_name, options, draft)
        shown = _notable(found, y, found.first[chosen], min(SHOWN_ROWS, SHOWN_CELLS // data.X.shape[1]), rng)
        seen = table.rows(shown)
        rows, to_check = (
            _identified(seen, found, y, shown, data, id_name),
            np.searchsorted(shown, found.first[chosen]),
        )
        X, _, missing = data.encoder.transform(seen.features)
        specimens = None if group_names is None else _specimens(found, y, groups, group_names, data.classes)

    predicted, labelled = findings.rows.predicted[found.specimen], y >= 0
    scored = score_predictions(data, predicted[positions][data.y >= 0])
    scored = tally_predictions(
        y[labelled], predicted[labelled], groups[labelled], len(data.classes), scored.features
    )
    notes += [
        *data.notes,
        *checks.notes,
        *check_notes(ahead),
        *([] if layout.group else replicate_notes(found.neighbours)),
        f"The table was read a part at a time. The columns' roles, and any counts in these notes, are from a "
        f"sample of {count(len(positions), 'row')}."
        + " There is no corrected copy of so long a table: apply changes.csv to it."
        * bool(options.checked),
    ]
    clustered = np.flatnonzero(found.cluster > ALONE)
    return AuditOutput(
        findings=findings,
        classes=data.classes,
        n_rows=table.n_rows,
        counts=counts,
        clusters=summarise_clusters(
            pl.DataFrame({"row": clustered + 1, "outlier_cluster": found.cluster[clustered]})
        ),
        outlook=ahead,
        validation=validation_of(scored, data.classes),
        changes=changes if options.checked else None,
        sheet=sheet_to_check(rows, to_check, seen),
        shown=Shown(
            rows,
            X,
            data.encoder.describe(),
            groups[shown] if layout.group else None,
            missing,
            specimens=specimens,
        ),
        samples=seen,
        encoder=data.encoder,
        notes=notes,
    )


def _named_in_checks(table: LongTable, options: Options) -> np.ndarray:
    """The rows whose number, or whose text in any column, stands somewhere in a file of re-checks."""
    if not options.checked:
        return np.zeros(0, int)
    frames = [read_sheet(path).frame for path in options.checked]
    cells = pl.concat(
        [pl.Series(frame.columns) for frame in frames] + [one.alias("") for frame in frames for one in frame]
    )
    cells, head = loosely(cells.drop_nulls()).unique(), table.head
    numbers = cells.cast(pl.Int64, strict=False).drop_nulls()
    found = [numbers.filter(numbers.is_between(1, table.n_rows)).to_numpy() - 1]
    names = [
        one.name
        for one in head.table.frame
        if one.name != head.layout.label
        and (
            one.name in head.layout.not_features
            or (not one.dtype.is_float() and 2 * one.n_unique() > len(one))
        )
    ]
    names = [name for name in names if name not in head.layout.ignore]
    for rows, text in table.columns(names):
        found += [rows.start + loosely(one).is_in(cells.implode()).arg_true().to_numpy() for one in text]
    return np.concatenate(found, dtype=int)


def _results(found: PartsAudit, y: np.ndarray, rows: np.ndarray, classes: np.ndarray) -> pl.DataFrame:
    """Those rows of `LabelAuditor.to_frame`."""
    specimen, labels = found.specimen[rows], y[rows]
    judged, truth, known = found.findings.rows.take(specimen), found.truth[specimen], labels >= 0
    suggested = np.where(known, judged.suggested(labels), np.where(truth >= 0, truth, judged.predicted))
    by_row = (values * known for values in (judged.mislabel_proba, judged.flagged, judged.disputed))
    frame = rows_frame(ByRow._make([labels, suggested, *by_row, truth, found.cluster[rows]]), classes)
    return frame.with_columns(row=pl.Series(rows + 1))


def _with_names(rows: pl.DataFrame, ids: pl.Series | None, groups: pl.Series | None) -> pl.DataFrame:
    if groups is not None:
        rows = rows.insert_column(rows.get_column_index("outlier"), groups.alias("group"))
    return with_origin(rows, rows["row"], ids)


def _identified(
    seen: Samples, found: PartsAudit, y: np.ndarray, rows: np.ndarray, data: Training, id_name: str | None
) -> pl.DataFrame:
    return _with_names(
        _results(found, y, rows, data.classes), seen.ids(data.encoder) if id_name else None, seen.groups
    )


def _write_rows(
    table: LongTable,
    found: PartsAudit,
    y: np.ndarray,
    groups: np.ndarray,
    data: Training,
    id_name: str | None,
    options: Options,
    draft: Path,
) -> tuple[dict[str, int], pl.Series | None, pl.DataFrame]:
    """Also the counts of statuses, each group's name, and the changes."""
    group, counts, names, changes, n_seen = table.head.layout.group, Counter[str](), [], [], 0
    for span, text in table.columns([*dict.fromkeys(filter(None, [id_name, group]))]):
        rows = _results(found, y, np.r_[span], data.classes)
        rows = _with_names(rows, text[id_name] if id_name else None, text[group] if group else None)
        write_rows(draft, rows, append=span.start > 0)
        counts.update(count_statuses(rows, options))
        changes.append(changes_of(rows))
        if group:
            first = first_rows(groups[span])
            names.append(text[group].gather(first[groups[span][first] >= n_seen]))
            n_seen += len(names[-1])
    return dict(counts), pl.concat(names) if group else None, pl.concat(changes)


def _specimens(
    found: PartsAudit, y: np.ndarray, groups: np.ndarray, names: pl.Series, classes: np.ndarray
) -> pl.DataFrame:
    lines = []
    for first in range(0, len(names), GROUPS_AT_ONCE):
        rows = np.flatnonzero((groups >= first) & (groups < first + GROUPS_AT_ONCE))
        lines.append(
            specimens_frame(_results(found, y, rows, classes).with_columns(group=names.gather(groups[rows])))
        )
    return pl.concat(lines)


def _notable(
    found: PartsAudit, y: np.ndarray, to_check: np.ndarray, n: int, rng: np.random.Generator
) -> np.ndarray:
    """The rows for the report: a random ``n``, and some of each kind that calls for a look."""
    proba = found.findings.rows.mislabel_proba * (found.cases.weight > 0)
    worst = found.first[np.argpartition(-proba, min(SHOWN_EACH, len(proba) - 1))[:SHOWN_EACH]]
    kinds = (np.flatnonzero(mask)[:SHOWN_EACH] for mask in (found.cluster != NONE, y < 0))
    checked = found.first[found.truth >= 0][:SHOWN_EACH]
    return np.unique(
        np.concatenate([rng.choice(len(y), min(n, len(y)), replace=False), to_check, worst, checked, *kinds])
    )
