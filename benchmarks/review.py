"""What sixty re-checks, chosen by the audit in two rounds, settle about the other rows."""

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from . import data, honesty
from .data import Case
from .verdict import Target, against_peers, at_least, at_most, table

MANY_CLASSES = ["segment", "optdigits", "penbased", "satimage", "vowel"]


def rechecked(case: Case):
    """The last audit, and a mask of the rows that were checked."""
    from dubio import LabelAuditor

    fit, done = honesty.audit(case), np.zeros(len(case.y), bool)
    for _ in range(2):
        rows = fit.check_next(30)
        assert len(rows) == 30 and not done[rows].any(), "check_next must name 30 rows that are unchecked"
        done[rows] = True
        checked = np.where(done, case.truth, None)
        fit = LabelAuditor(random_state=0).fit(case.X, case.y, checked=checked)
    assert np.array_equal(fit.mislabel_proba_[done], (case.y != case.truth)[done]), "a re-check is certain"
    return fit, done


def with_errors(cases: list[Case], kind: str, margin: float) -> list[Target]:
    rows: honesty.Rows = []
    proba, outcome = [], []
    for case in cases:
        (fit, done), wrong = rechecked(case), case.y != case.truth
        low, high = fit.noise_rate_interval_
        proba.extend(fit.mislabel_proba_[~done])
        outcome.extend(wrong[~done])
        rows.append(
            {
                "data": case.name,
                "method": "dubio",
                f"{kind}: interval covers the rate": float(low <= wrong.mean() <= high),
                f"{kind}: width of the interval": high - low,
                f"{kind}: error in the rate": abs(fit.noise_rate_ - wrong.mean()),
            }
        )
        for method, flagged in [
            ("dubio", fit.flagged_),
            *((m, found.flagged) for m, found in honesty.cleanlab(case)),
        ]:
            rows.append(
                {
                    "data": case.name,
                    "method": method,
                    f"{kind}: F1, unchecked rows": f1_score(wrong[~done], flagged[~done]),
                }
            )
    bins = np.digitize(proba, [0.1, 0.3, 0.5, 0.7, 0.9])
    miscount = np.bincount(bins, np.subtract(proba, outcome, dtype=float))[1:]
    return [
        at_least(rows, f"{kind}: interval covers the rate", 0.8),
        at_most(rows, f"{kind}: width of the interval", 0.15),
        at_most(rows, f"{kind}: error in the rate", 0.035),
        against_peers(rows, f"{kind}: F1, unchecked rows", margin=margin),
        Target(f"{kind}: calibration error above 0.1", np.abs(miscount).sum() / np.sum(bins > 0), "<=", 0.06),
    ]


def without_errors(cases: list[Case]) -> list[Target]:
    rows: honesty.Rows = []
    for case in cases:
        fit, _ = rechecked(case)
        figures = {
            "overlap: called clean": float(fit.verdict_ == "clean"),
            "overlap: share flagged": fit.flagged_.mean(),
        }
        rows.append({"data": case.name, "method": "dubio"} | figures)
    return [at_least(rows, "overlap: called clean", 0.85), at_most(rows, "overlap: share flagged", 0.001)]


def narrowing(cases: list[Case], n_rounds: int = 4) -> list[Target]:
    """The interval's width and the errors found, round by round, beside checks chosen at random."""
    from dubio import LabelAuditor

    rows, rng = [], np.random.default_rng(0)
    for case in cases:
        first, wrong = honesty.audit(case), case.y != case.truth
        for method in ("dubio", "at random"):
            fit, done = first, np.zeros(len(case.y), bool)
            for n_checks in range(0, 30 * n_rounds + 1, 30):
                low, high = fit.noise_rate_interval_
                figures = {
                    "width": high - low,
                    "found": np.sum(wrong & done),
                    "covered": low <= wrong.mean() <= high,
                }
                rows.append({"method": method, "checks": n_checks} | figures)
                if n_checks < 30 * n_rounds:
                    done[
                        fit.check_next(30)
                        if method == "dubio"
                        else rng.choice(np.flatnonzero(~done), 30, False)
                    ] = True
                    fit = LabelAuditor(random_state=0).fit(
                        case.X, case.y, checked=np.where(done, case.truth, None)
                    )
    means = pd.DataFrame(rows).groupby(["checks", "method"]).mean().unstack()
    print(f"\nround by round\n{means.round(3).to_string()}")
    width, found = means["width"].loc[60], means["found"].loc[60]
    return [
        Target("after 60 checks: width", width["dubio"], "<=", width["at random"], width["at random"]),
        Target("after 60 checks: errors found", found["dubio"], ">=", found["at random"], found["at random"]),
    ]


def misnamed(sets: list[data.Dataset]) -> list[Target]:
    """A whole class carries its neighbour's name. Nothing but the thirty re-checks can show that."""
    from dubio import LabelAuditor

    rows: honesty.Rows = []
    for (name, X, truth), rng in honesty.samples(sets, 0, 600):
        k = truth.max() + 1
        for lost in rng.permutation(k)[:3]:
            wrong, checked = truth == lost, np.full(len(truth), None)
            y = (truth + wrong) % k
            asked = honesty.audit(Case(name, X, y, truth)).check_next(30)
            checked[asked] = truth[asked]
            fit = LabelAuditor(random_state=0).fit(X, y, checked=checked)
            low, high = fit.noise_rate_interval_
            rows.append(
                {
                    "data": name,
                    "method": "dubio",
                    "misnamed: interval covers the rate": float(low <= wrong.mean() <= high),
                    "misnamed: called clean": float(fit.verdict_ == "clean"),
                    "misnamed: F1": f1_score(wrong, fit.flagged_),
                }
            )
    table(rows, "misnamed: F1")
    return [
        at_least(rows, "misnamed: interval covers the rate", 0.85),
        at_most(rows, "misnamed: called clean", 0.1),
    ]


def run() -> list[Target]:
    overlapping = [*map(data.keel, honesty.OVERLAPPING)]
    hard = honesty.by_people() + honesty.borderline([*map(data.keel, honesty.BORDERLINE)], 0)
    return [
        *with_errors(hard, "hard errors", margin=0.06),
        *with_errors(honesty.one_way(overlapping, 0), "one-way, overlap", margin=0.15),
        *without_errors(honesty.unaltered(overlapping, 0)),
        *narrowing(hard),
        *misnamed([*map(data.keel, MANY_CLASSES), data.shared("meat_nir")]),
    ]
