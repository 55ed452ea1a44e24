"""The classify job."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._errors import InputError
from .._wording import quote_path
from ..estimators._internal import shift_undoer
from ..estimators._open_set import OpenSetClassifier
from ..estimators._p_value_notes import TOO_FEW
from ..estimators._texts import in_words
from ..features._labels import group_codes
from ..io._cluster import runner
from ..io._parquet_folder import parquet_files
from ..io._results import GROUPS, check_destination, staged_results, write_rows, write_summary
from ..io._review_files import outputs, places_in, write_workbook
from ..report._classify_page import classify_page
from ..report._originals import Originals
from ..report._samples import Samples as Shown
from ._claims import count_claims, summarise_claims, summarise_specimens
from ._comparison import compare, tally
from ._found import Found, count_rows
from ._options import Options
from ._originals import original_cells
from ._outcome import Outcome, provenance, warnings_as_notes
from ._pool import read_pool, source_names
from ._stream import classify_folders
from ._trained import Trained, train_or_load
from ._validation import summarise_validation


def run_classify(train: Path, batch: Sequence[Path], options: Options, out: Path) -> Outcome:
    inputs = [train, *batch, *options.other_inputs]
    check_destination(out, inputs)
    in_memory = [path for path in batch if not parquet_files(path)]
    if not in_memory and options.method == "brand":
        raise InputError(
            "The Gibbs sampler needs the whole batch in memory, and a folder of Parquet files is streamed. "
            "Give one file, or leave out --method brand."
        )
    if options.scheduler and in_memory:
        raise InputError(
            f"--scheduler needs a folder of Parquet files as the batch, and {quote_path(in_memory[0])} is "
            "not one. Leave out --scheduler, or write the batch as such a folder."
        )
    with runner(
        options.scheduler, options.jobs
    ) as run:  # first, so that a wrong address is known before a long fit
        trained = train_or_load(train, options)
        places = places_in(out, inputs)
        with staged_results(out, places.replaced) as draft:
            if in_memory:
                found = _classify_tables(trained, batch, options)
                write_rows(draft, found.shown.rows)
            else:
                found = classify_folders(trained, source_names(batch), options, run, draft)
            if found.groups is not None:
                write_rows(draft, found.groups, GROUPS)
            summary: dict[str, Any] = _summarise(trained, found, options)
            if in_memory:
                summary["notes"] += write_workbook(
                    draft, places, summary["n_rows"], {"rows": found.shown.rows, "groups": found.groups}
                )
            summary["outputs"] = outputs(draft)
            shown = replace(found.shown, specimens=found.groups)
            originals = Originals(found.originals, trained.encoder.label_name or "label")
            report = classify_page(summary, shown, found.new_classes, found.draws, trained.rows, originals)
            write_summary(draft, summary, report)
    return Outcome(summary, found.shown.rows)


def _classify_tables(trained: Trained, batch: Sequence[Path], options: Options) -> Found:
    labels = options.labels if trained.is_saved else None  # it goes with TRAIN, unless that is a model
    pool = read_pool(batch, options, trained.encoder, labels)
    for path, part in zip(batch, pool.parts.values(), strict=True):
        trained.check_id(part.table.frame.columns, options, path)
    X, notes = pool.encoded.X, list(pool.encoded.notes)
    with warnings_as_notes(notes):
        discovery = trained.discover(pool.encoded, pool.groups, pool.labels)
    rows = pool.with_texts(pool.identify(discovery.to_frame(), trained.encoder), trained.encoder)
    shown = Shown(rows, X, trained.encoder.describe(), group_codes(pool.groups, len(X)), pool.encoded.missing)
    return Found(
        verdict=discovery.verdict,
        new_classes=in_words(discovery.new_classes, rows, trained.encoder),
        counts=count_rows(rows),
        pairs=tally(pool.labels, rows),
        claims=count_claims(rows),
        groups=discovery.groups,
        notes=(*notes, *discovery.notes),
        files=pool.files,
        shown=shown.corrected(shift_undoer(discovery)),
        originals=[
            original_cells(one.table.frame, one.layout, trained.encoder) for one in pool.parts.values()
        ],
        draws=discovery.draws,
    )


def _summarise(trained: Trained, found: Found, options: Options) -> dict[str, object]:
    counts = dict.fromkeys([*map(str, trained.classes), *(new.name for new in found.new_classes)], 0)
    counts |= {label: n for (label, _), n in found.counts.items()}
    comparison = {"comparison": compare(found.pairs, trained.classes)} if found.pairs else {}
    notes = [f"Training: {note}" for note in trained.notes]
    notes += [
        f"Batch: {note}" for note in found.notes if not (note.startswith(TOO_FEW) and note in trained.notes)
    ]
    tests: dict[str, object] = {}
    if isinstance(model := trained.model, OpenSetClassifier):
        tests = {
            "alpha": model.alpha,
            **summarise_claims(found.claims),
            **summarise_validation(model.validation_),
        }
    return {
        "verdict": found.verdict,
        "n_rows": found.counts.total(),
        "n_new_classes": len(found.new_classes),
        "n_new": sum(n for (_, status), n in found.counts.items() if status == "new"),
        "n_stray": sum(n for (_, status), n in found.counts.items() if status == "stray"),
        "counts": counts,
        "new_classes": [
            vars(new)
            | {"nearest_known": str(new.nearest_known), "typical_rows": [row + 1 for row in new.typical_rows]}
            for new in found.new_classes
        ],
        **comparison,
        **tests,
        **summarise_specimens(found.groups),
        **provenance(trained.encoder, trained.ignored, notes, options, trained.files + found.files),
    }
