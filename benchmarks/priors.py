"""Fit the noise model's priors to two thirds of the wide tables, and print them for `_noise.PRIORS`.

`benchmarks.wide` scores them on the other third.
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize

from dubio import LabelAuditor
from dubio.auditing._evidence import evidence_of, link
from dubio.auditing._held_out import hold_out
from dubio.auditing.classes._noise import PRIORS, error_kinds
from dubio.auditing.classes._signs import ErrorOdds, Signs, read_signs
from dubio.auditing.classes._target import ClassTarget, terms_of

from . import data, wide
from .data import Case, Dataset
from .verdict import Target

RIDGE = 2e-6  # keeps a coefficient finite where the tables do not bound it
UNALTERED = 0.3  # the weight of a table with no errors: one in twelve of those audited is taken to be such


def part_of(one: Dataset, rng: np.random.Generator) -> Dataset:
    """Some rows, columns and classes of a table. They make another, whose classes overlap more."""
    name, X, y = data.sample(one, round(80 * 10 ** rng.random()), rng)
    columns = rng.permutation(X.shape[1])[: max(round(X.shape[1] * rng.uniform(0.3, 1)), 3)]
    common = rng.permutation(np.flatnonzero(np.bincount(y) >= 8))
    kept = np.isin(y, common[: rng.integers(2, max(len(common), 2) + 1)])
    if len(common) < 2 or kept.sum() < 50:
        return part_of(one, rng)
    return Dataset(name, X[kept][:, columns], np.unique(y[kept], return_inverse=True)[1])


def variants(one: Dataset, rng: np.random.Generator) -> Iterator[Case]:
    """With all kinds of error at once, and with two classes that are mistaken for each other."""
    name, X, truth = one
    y = data.flip_borderline(X, truth, rng.uniform(0.03, 0.15), rng)
    y = np.where(rng.random(len(y)) < 0.6, wide.one_way(y, rng), y)
    yield Case(name, X, data.flip_uniform(y, rng.uniform(0, 0.08), rng), truth)
    if truth.max() > 1:
        both = rng.choice(truth.max() + 1, 2, replace=False, p=np.bincount(truth) / len(truth))
        swapped = np.isin(truth, both) & (rng.random(len(truth)) < rng.uniform(0.1, 0.3))
        yield Case(name, X, np.where(swapped, both.sum() - truth, truth), truth)


def distinct_classes(rng: np.random.Generator) -> Case:
    """Few public tables are as easy as a lab's can be, or have so few errors."""
    k = rng.choice([2, 3, 5, 10, 20])
    truth = np.repeat(np.arange(k), rng.choice([8, 12, 15, 30, 60] if k < 10 else [15, 30]))
    X = rng.uniform(2, 5) * rng.normal(size=(k, 10))[truth] + rng.normal(size=(len(truth), 10))
    wrong = rng.permutation(len(truth)) < rng.choice([1, 2, max(len(truth) // 15, 1)])
    return Case("simulated", X, (truth + wrong) % k, truth)


def overlapping_classes(rng: np.random.Generator) -> Dataset:
    """Nor do many have a rare class that overlaps a common one."""
    k, n = rng.choice([2, 2, 3, 5]), round(80 * 12 ** rng.random())
    truth = np.append(rng.choice(k, n, p=rng.dirichlet(np.ones(k))), np.repeat(np.arange(k), 10))
    X = rng.uniform(1, 2.5) * np.eye(k, 6)[truth] + rng.normal(size=(len(truth), 6))
    return Dataset("simulated", X, truth)


def training_cases() -> Iterator[Case]:
    sets, rng = wide.fitted_and_unseen()[0], np.random.default_rng(0)
    for seed in range(101, 106):
        some = sets if seed < 103 else [part_of(one, rng) for one in sets]
        yield from (case for _, case in wide.cases(some, seed))
        yield from (Case(name, X, y, y) for name, X, y in some)
    for one in sets:
        yield from variants(one, rng)
        yield distinct_classes(rng)
    simulated = [overlapping_classes(rng) for _ in sets]
    yield from (case for _, case in wide.cases(simulated, 0))
    yield from (Case(name, X, y, y) for name, X, y in simulated)


def held_out(case: Case) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, np.ndarray]:
    """The arguments of `read_signs`, and which labels are wrong."""
    table = LabelAuditor()._training(case.X, case.y, None)  # noqa: SLF001
    target, evidence = ClassTarget(len(table.classes)), link(evidence_of(table.y), None, table.duplicates())
    fitted = hold_out(target, table.rows, evidence, np.random.default_rng(0))[1]
    terms, wrong = terms_of(fitted.held_out, target.k), (case.y != case.truth)[fitted.positions]
    return terms, fitted.rows.y.astype(np.intp), fitted.rows.linked, target.variety, wrong


def fit_priors(tables: list[tuple[Signs, ErrorOdds, np.ndarray]]) -> dict[str, tuple[float, ...]]:
    """By the log loss, in which a table's length does not count."""
    ends = np.cumsum([len(part) for part in PRIORS.values()])
    weights = [1 if wrong.any() else UNALTERED for *_, wrong in tables]

    def named(values: np.ndarray) -> dict[str, tuple[float, ...]]:
        return {
            name: tuple(part.tolist()) for name, part in zip(PRIORS, np.split(values, ends), strict=False)
        }

    def loss(values: np.ndarray) -> float:
        priors, losses = named(values), []
        for signs, odds, wrong in tables:
            proba = np.clip(error_kinds(signs, odds, priors=priors).wrong, 1e-4, 1 - 1e-4)
            losses.append(-np.log(np.where(wrong, proba, 1 - proba)).mean())
        return 100 * (np.average(losses, weights=weights) + RIDGE * values @ values)

    return named(
        minimize(loss, np.hstack([*PRIORS.values()]), method="BFGS", options={"gtol": 5e-3}).x.round(2)
    )


def run() -> list[Target]:
    tables = []
    for case in training_cases():
        terms, y, linked, variety, wrong = held_out(case)
        signs = read_signs(terms, y, linked, variety)
        tables.append((signs, signs.odds(terms, y), wrong))
    print(priors := fit_priors(tables))
    moved = max(np.abs(np.subtract(priors[name], PRIORS[name])).max() for name in PRIORS)
    return [Target("largest change from the priors in use", moved, "<=", 0.2)]
