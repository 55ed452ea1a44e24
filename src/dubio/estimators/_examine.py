"""From a batch of encoded rows to its result, in the user's terms."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from .._errors import InputError
from .._wording import count, listing
from ..auditing.classes._target import Classifier
from ..discovery._conformity import FEWEST_SPECIMENS
from ..discovery._explore import Explored, Explorer
from ..discovery._known import Known
from ..discovery._rows import KNOWN, STRAY, Sample, at_most, sample_of
from ..discovery._search import log_bayes_factor
from ..discovery._shift import SHIFT_ROWS, Shift, find_shift
from ..features._labels import factorise, match_labels
from ..features._training import Training
from ..stats._batch import Batch, Encoded
from ..stats._duplicates import find_duplicates, join_sets, seen_before
from ..stats._groups import class_means, count_codes, spans
from ._brand import BrandClassifier
from ._claims import Claims, reasons, too_many_fail
from ._classify_notes import NOT_CONVERGED, few_control_notes, shift_note, stray_notes
from ._discovery import BatchResult
from ._new_classes import N_TYPICAL, NewClass, telling_features, unused_name

MOST_EXPLAINED = 4000  # rows whose reasons are worked out at once


@dataclass
class Examination:
    """One batch, whose rows are sorted `by_search` or `by_brand`. The conformal test judges their claims."""

    facts: Training
    known: Known
    batch: Batch
    claims: Claims | None
    alpha: float

    def __post_init__(self) -> None:
        n_trained = len(self.facts.y)
        sets = find_duplicates(self.facts.rows, self.batch, signature=self.facts.encoder.signature)
        linked = join_sets(self.batch.groups, sets[n_trained:])
        self.specimens = np.arange(self.batch.n_rows, dtype=np.int32) if linked is None else linked
        self.repeats = seen_before(sets, n_trained)

    @property
    def claimed(self) -> np.ndarray:
        """(n,) the class against which each row's claim is tested, or -1."""
        return np.full(self.batch.n_rows, -1, np.int8) if self.claims is None else self.claims.tested

    def by_search(self, classifier: Classifier | None, rng: np.random.Generator) -> BatchResult:
        if self.known.controls is None:
            notes = self._seek_shift(rng)
        else:
            notes = few_control_notes(len(self.known.controls.X), self.alpha)
        known = self.known
        found = Explorer(
            known, classifier, self.batch, self.specimens, self.repeats, self.claimed, self.alpha, rng
        ).explore()

        sizes = count_codes(np.maximum(found.rows.kind, KNOWN), found.searched.kind.max(initial=KNOWN) + 1)
        order = np.argsort(-sizes, kind="stable")
        new_classes = tuple(
            self._describe(found, number, f"new-{rank}", int(sizes[number]))
            for rank, number in enumerate(order[: np.count_nonzero(sizes)], 1)
        )
        by_size = np.append(np.argsort(order), [STRAY, KNOWN])  # those two are negative, so index themselves
        kind = by_size.astype(np.int16)[found.rows.kind]
        result = BatchResult(
            self.facts.classes,
            found.rows._replace(kind=kind),
            new_classes,
            (*notes, *stray_notes(known.conformity, found)),
            adjust=None if known.shift is None else known.shift.undo,
            controls=self._summarise_controls(),
            needs_controls=known.controls is None and bool(np.mean(kind != KNOWN) > 0.5),
        )
        return self._explained(result)

    def by_brand(self, brand: BrandClassifier) -> BatchResult:
        facts = self.facts
        if not (n := facts.encoder.n_numeric):
            raise InputError(
                "--method brand needs numeric columns, and the training table has none. Add some."
            )
        whole = self.batch.take(np.arange(self.batch.n_rows))
        brand.fit(facts.X[:, :n], facts.classes[facts.y])
        result, doubts = brand._examine(whole.X[:, :n].astype(float), whole.groups, facts.encoder.names[:n])
        tested = np.where(self.claimed >= 0, self.claimed, result.rows.nearest_known)
        p_value = self.known.conformity.whiten(whole.X, whole.missing).p_values_for(tested)
        notes = [NOT_CONVERGED] if doubts else []
        if facts.encoder.categories:
            notes.append("BRAND models numbers only, so the categories played no part in sorting the rows.")
        rows = result.rows._replace(p_value=p_value)
        return self._explained(replace(result, rows=rows, notes=(*notes, *result.notes)))

    def _seek_shift(self, rng: np.random.Generator) -> list[str]:
        """Adopt any that the batch shows, and return a note on it."""
        known, encoder = self.known, self.facts.encoder
        sample = sample_of(self.batch, at_most(SHIFT_ROWS, self.batch.n_rows, rng), self.specimens)
        sample = sample.take(sample.one_per_specimen(rng))
        shift = find_shift(known.rows, known.conformity, encoder.axis, sample, self.alpha)
        self.known = known._replace(shift=shift)
        return [] if shift is None else [shift_note(shift, self._moved(shift), encoder.steps is not None)]

    def _explained(self, result: BatchResult) -> BatchResult:
        """With the claims judged, and a reason for each stray and each claim that fails."""
        rows, conformity, alpha = result.rows, self.known.conformity, self.alpha
        if self.claims is not None:
            self.claims = self.claims.within_support(rows, conformity.n_specimens, alpha)
            false = too_many_fail(rows, self.claimed, self.specimens, conformity.n_specimens, alpha)
            result = replace(result, notes=(*result.notes, *self.claims.notes()), false_claims=false)
        claimed = self.claimed
        names = [new.name for new in result.new_classes]
        wanted = np.flatnonzero((rows.kind == STRAY) | ((claimed >= 0) & ~rows.conforming(alpha)))
        texts = pl.Series(dtype=pl.String)
        for span in spans(len(wanted), MOST_EXPLAINED):
            some = wanted[span]
            chunk = self.batch.take(some)
            whitened = conformity.whiten(self.known.adjust(chunk.X), chunk.missing)
            texts.append(
                pl.Series(reasons(self.facts, whitened, rows.take(some), claimed[some], names, alpha))
            )
        said = pl.DataFrame({"row": wanted + 1, "reason": texts})
        return replace(result, alpha=alpha, claims=self.claims, reasons=said, repeats=self.repeats)

    def _describe(self, found: Explored, number: int, name: str, size: int) -> NewClass:
        """From those of its rows that were searched."""
        assert found.new is not None
        training, searched, encoder = self.known.rows, found.searched, self.facts.encoder
        decided = found.rows.take(searched.position)
        is_member = decided.kind == number if np.any(decided.kind == number) else searched.kind == number
        members = searched.take(is_member)
        host = int(np.bincount(decided.nearest_known[is_member]).argmax())

        best, novelty, _ = found.new.judge(training.X)
        inside = np.array([np.sum((best == number) & (novelty > 0.5)), is_member.sum()])
        n_trained = np.sum((training.label == host) & (novelty <= 0.5))
        n_hosted = np.sum((decided.kind == KNOWN) & (decided.nearest_known == host))
        # With no known rows to give a ratio, the batch is held to be as large as training.
        evidence = log_bayes_factor(inside, np.array([n_trained, n_hosted or n_trained]))

        gaps = encoder.without_embeddings(self._gaps(members.rows, training.take(training.label == host)))
        typical = np.argsort(found.new.judge(members.rows.X)[2], kind="stable")[:N_TYPICAL]
        return NewClass(
            unused_name(name, self.facts.classes),
            size,
            evidence,
            self.facts.classes.tolist()[host],
            telling_features(encoder.names, gaps, encoder.axis),
            tuple(members.position[typical].tolist()),
        )

    def _gaps(self, members: Sample, host: Sample) -> np.ndarray:
        """(p,) between their means, in the host's standard deviations; 0 where few members were measured."""
        own, usual = np.ma.masked_array(members.X, members.missing), np.ma.masked_array(host.X, host.missing)
        gaps = (own.mean(axis=0) - usual.mean(axis=0)) / self._spreads
        gaps = (gaps / np.maximum((usual / self._spreads).std(axis=0), 0.1)).filled(0)
        return np.where(own.count(axis=0) < len(own) / 4, 0, gaps)

    def _summarise_controls(self) -> dict[str, Any] | None:
        """The key ``controls`` of summary.json."""
        controls, shift = self.known.controls, self.known.shift
        if controls is None or shift is None:
            return None
        sizes = np.bincount(controls.label).tolist()
        classes = {str(self.facts.classes[k]): {"n": n} for k, n in enumerate(sizes) if n}
        return {"n_rows": sum(sizes), "classes": classes, "features": self._moved(shift)}

    def _moved(self, shift: Shift) -> dict[str, float]:
        """The largest parts of its offset, in standard deviations within the classes."""
        parts, names = self.facts.encoder.in_own_columns((shift.offset / self._spreads)[None])
        return telling_features(names, parts[0], self.facts.encoder.axis)

    @cached_property
    def _spreads(self) -> np.ndarray:
        """(p,) standard deviations within the classes, with the p-values' own scale where there is none."""
        X, label = self.facts.X, self.facts.y
        scale = self.known.conformity.scale[: X.shape[1]]
        spread = ((X - class_means(X, label)[label]) / scale).std(axis=0)
        return np.where(spread > 1e-9, spread, 1) * scale


def read_controls(facts: Training, known: Known, rows: Encoded, labels: Any) -> Sample:
    """Those that have a label, and enough measurements."""
    given = factorise(labels, rows.n_rows, "labels of the controls")
    code = match_labels(given.classes, facts.classes)
    if np.any(code < 0):
        raise InputError(
            f"The controls must be of known classes, but training has no {listing(given.classes[code < 0])}. "
            f"Its classes are {listing(facts.classes)}."
        )
    label = np.append(code, -1)[given.codes]
    usable = np.flatnonzero((label >= 0) & ~known.conformity.whiten(rows.X, rows.missing).sparse)
    duplicates = find_duplicates(rows, signature=facts.encoder.signature, classes=label)
    linked = join_sets(rows.groups, duplicates)
    specimens = np.arange(rows.n_rows) if linked is None else linked
    if (n := len(np.unique(specimens[usable]))) < FEWEST_SPECIMENS:
        raise InputError(
            f"It takes at least {FEWEST_SPECIMENS} controls to tell drift from the spread between "
            f"specimens, and {count(n, 'distinct one')} had a class and measurements. Add some."
        )
    return sample_of(rows, usable, specimens, label)
