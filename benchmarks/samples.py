"""One sample at a time, beside DD-SIMCA: error rates, power, and the model's account of itself."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold

from dubio import OpenSetClassifier

from . import data
from .peers import LEVEL, Simca
from .verdict import Target, against_peers, at_least, at_most

KEEL = ["wine", "vehicle", "segment", "satimage", "optdigits"]
SHARED = ["meat_nir", "raman_stem_cells", "wheat_seeds"]
REPLICATED = ["raman_saliva_covid", "raman_mouse_colon", "raman_skin_sites"]
Row = dict[str, object]


def fitted(X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> OpenSetClassifier:
    return OpenSetClassifier(random_state=0).fit(X, y, groups)


def one_class(whole: data.Dataset, rng: np.random.Generator) -> Iterator[Row]:
    name, X, y = data.sample(whole, 1000, rng)
    for known in np.unique(y)[:4]:
        train = (y == known) & (rng.random(len(y)) < 0.7)
        p, foreign = fitted(X[train], y[train]).p_values(X[~train])[:, 0], y[~train] != known
        results = {"dubio": (-p, p <= LEVEL)}
        for k, scale in ((3, False), (3, True), (5, False), (5, True)):
            results[f"SIMCA {k}{' scaled' * scale}"] = Simca(X[train], k, scale).test(X[~train])
        for method, (score, rejected) in results.items():
            yield {
                "data": name,
                "method": method,
                "one class: AUROC": roc_auc_score(foreign, score),
                "one class: genuine rejected": rejected[~foreign].mean(),
                "one class: foreign rejected": rejected[foreign].mean(),
            }


def claims(whole: data.Dataset, rng: np.random.Generator) -> Iterator[Row]:
    """All classes are known. A blend is three parts of the claimed class to one of another."""
    name, X, y = data.sample(whole, 1000, rng)
    train = rng.random(len(y)) < 0.65
    model, other = fitted(X[train], y[train]), rng.permutation(np.flatnonzero(~train))
    simcas = [Simca(X[train & (y == known)]) for known in model.classes_]
    own, mixed = y[~train, None] == model.classes_, y[~train] != y[other]
    rows = np.vstack([X[~train], (0.75 * X[~train] + 0.25 * X[other])[mixed]])
    claimed, is_blend = np.vstack([own, own[mixed]]), np.arange(len(rows)) >= len(own)
    p, found = model.p_values(rows), [simca.test(rows) for simca in simcas]
    results = {"dubio": (-p, p <= LEVEL), "SIMCA 5 scaled": map(np.column_stack, zip(*found, strict=True))}
    for method, (score, rejected) in results.items():
        areas = [
            roc_auc_score(is_blend[members], score[members, k])
            for k, members in enumerate(claimed.T)
            if is_blend[members].any()
        ]
        yield {
            "data": name,
            "method": method,
            "claims: true rejected": rejected[~is_blend][own].mean(),
            "claims: false rejected": rejected[~is_blend][~own].mean(),
            "claims: blends rejected": rejected[claimed][is_blend].mean(),
            "claims: blends, AUROC": np.mean(areas),
        }


def new_specimens(name: str, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Row:
    proba, p, stated = np.empty((len(y), y.max() + 1)), np.empty(len(y)), []
    for train, test in GroupKFold(4, shuffle=True, random_state=0).split(X, y, groups):
        model = fitted(X[train], y[train], groups[train])
        proba[test], p[test] = (
            model.predict_proba(X[test]),
            model.p_values(X[test])[np.arange(len(test)), y[test]],
        )
        stated.append(model.validation_.accuracy)
    accuracy = np.mean(proba.argmax(axis=1) == y)
    return {
        "data": name,
        "method": "dubio",
        "new specimens: confidence above accuracy": max(proba.max(axis=1).mean() - accuracy, 0),
        "new specimens: error in the stated accuracy": abs(np.mean(stated) - accuracy),
        "new specimens: genuine rejected": np.mean(p <= LEVEL),
    }


def run() -> list[Target]:
    table = data.shared_table("meat_nir")
    sets = [data.dataset("meat, raw", table.drop(columns="label"), table["label"])]
    sets += [*map(data.shared, SHARED), *map(data.keel, KEEL)]
    rows = [
        row
        for index, whole in enumerate(sets)
        for trial in (one_class, claims)
        for row in trial(whole, np.random.default_rng([1, index]))
    ]
    rows += [
        new_specimens(case.name, case.X, case.y, case.groups) for case in map(data.replicated, REPLICATED)
    ]
    rows += [
        new_specimens(*one, np.arange(len(one.y))) for one in map(data.keel, ["pima", "vehicle", "heart"])
    ]
    peer = "SIMCA 5 scaled"
    return [
        against_peers(rows, "one class: AUROC", gap_left=0.75),
        at_most(rows, "one class: genuine rejected", 0.065, peer),
        at_least(rows, "one class: foreign rejected", 0.75, peer),
        at_most(rows, "claims: true rejected", 0.065, peer),
        against_peers(rows, "claims: false rejected"),
        against_peers(rows, "claims: blends rejected"),
        against_peers(rows, "claims: blends, AUROC"),
        at_most(rows, "new specimens: confidence above accuracy", 0.03),
        at_most(rows, "new specimens: error in the stated accuracy", 0.035),
        at_most(rows, "new specimens: genuine rejected", 0.07),
    ]
