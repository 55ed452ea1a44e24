"""A batch as a whole, in the user's terms, from which any of its chunks can then be labelled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from .._runtime import Advance, no_progress
from .._wording import listing
from ..discovery._assignment import KNOWN, Findings, assign, corrected
from ..discovery._counts import Tally, count_classes
from ..discovery._explore import explore
from ..discovery._known import Known
from ..stats._batch import Batch, Chunk, FirstColumns
from ._base import Predictor
from ._discovery import Discovery, NewClass, Verdict, telling_features, unused_name

NARROWEST = 0.01  # of the spread over all classes, for a feature that is constant within one


class Labelled(NamedTuple):
    """Rows as plain numbers, which are cheap to join."""

    kind: np.ndarray
    novelty_proba: np.ndarray
    nearest_known: np.ndarray
    known_proba: np.ndarray


@dataclass(frozen=True, eq=False)
class BatchResult:
    """Of bounded size however many rows the batch has, and picklable."""

    verdict: Verdict
    new_classes: tuple[NewClass, ...]  # largest first
    n_strays: int
    notes: tuple[str, ...]
    findings: Findings
    names: tuple[str, ...]  # of the findings' classes, in their order
    classifier: Predictor
    classes: np.ndarray

    def label(self, chunk: Chunk) -> Labelled:
        numeric = corrected(self.findings, chunk.X)
        assigned = assign(self.findings, numeric)
        X = chunk.X if self.findings.drift is None else np.hstack([numeric, chunk.X[:, numeric.shape[1] :]])
        proba = self.classifier.proba(X)
        return Labelled(assigned.kind, assigned.novelty_proba, proba.argmax(axis=1), proba.max(axis=1))

    def discovery(self, rows: Labelled) -> Discovery:
        names = np.array([*map(str, self.classes), unused_name("stray", self.classes), "", *self.names])
        is_novel = rows.kind != KNOWN
        return Discovery(
            labels=names[np.where(is_novel, len(self.classes) + 2 + rows.kind, rows.nearest_known)],
            is_novel=is_novel,
            novelty_proba=rows.novelty_proba,
            nearest_known=self.classes[rows.nearest_known],
            known_proba=rows.known_proba,
            verdict=self.verdict,
            new_classes=self.new_classes,
            notes=self.notes,
        )

    def frame(self, chunk: Chunk) -> pl.DataFrame:
        """The chunk's part of `Discovery.to_frame`."""
        return self.discovery(self.label(chunk)).to_frame().with_columns(pl.col("row") + chunk.start)


def examine_batch(
    classifier: Predictor,
    known: Known,
    classes: np.ndarray,
    features: Sequence[str],
    n_spectral: int,
    batch: Batch,
    rng: np.random.Generator,
    advance: Advance = no_progress,
) -> BatchResult:
    findings = explore(known, FirstColumns(batch, known.X.shape[1]), rng, advance)
    counts = count_classes(findings, batch)
    advance(1)

    def describe(name: str, number: int, tally: Tally) -> NewClass:
        evidence = findings.evidence[number]
        nearest = known.X[known.label == evidence.nearest]
        scale = known.stray_model.space.scale
        spread = np.maximum((nearest / scale).std(axis=0), NARROWEST) * scale
        gaps = (tally.total / tally.size - nearest.mean(axis=0)) / spread
        return NewClass(
            name=name,
            size=tally.size,
            evidence=evidence.nats,
            nearest_known=classes.tolist()[evidence.nearest],
            features=telling_features(features, gaps, n_spectral),
            typical_rows=tuple(position for _, position in tally.typical),
        )

    order = sorted(range(len(counts.classes)), key=lambda number: -counts.classes[number].size)
    names = tuple(unused_name(f"new-{order.index(number) + 1}", classes) for number in range(len(order)))
    new_classes = tuple(describe(names[n], n, counts.classes[n]) for n in order if counts.classes[n].size)
    verdict: Verdict = "new_classes" if new_classes else "strays_only" if counts.n_strays else "nothing_new"
    notes: tuple[str, ...] = ()
    if findings.drift is not None:
        verdict = "shifted"
        moved = telling_features(
            features, findings.drift.offset / known.stray_model.space.scale, n_spectral, 3
        )
        notes = (
            f"The known classes have all moved the same way, by {findings.drift.distance:.1f} of their "
            f"standard deviations and most in {listing(moved)}, as after a change of instrument. The rows "
            "were moved back before they were classified, and only a class far from every known one would "
            "be reported as new. Check the calibration, or train on rows measured in the same way.",
        )
    return BatchResult(verdict, new_classes, counts.n_strays, notes, findings, names, classifier, classes)
