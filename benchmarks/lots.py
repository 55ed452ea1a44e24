"""A lab's daily work: small lots of one product, classes of any shape, other instruments, ageing sensors."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from sklearn.metrics import f1_score

from . import data, honesty
from .batches import fitted
from .verdict import Target, at_least, at_most

LOT = 20  # rows, and as many controls


def one_product(sets: list[data.Dataset], seed: int) -> list[Target]:
    """A lot holds untouched rows of one known class: twenty of them, and then all."""
    rows: honesty.Rows = []
    for (name, X, y), rng in honesty.samples(sets, seed, 4000):
        train = rng.random(len(y)) < 0.7
        model = fitted(X[train], y[train])
        for known, size in product(rng.permutation(y.max() + 1)[:6], (LOT, None)):
            lot = X[~train & (y == known)][:size]
            found = model.discover(lot)
            lost = np.mean(model.predict(lot) == known) - np.mean(found.labels == str(known))
            alarm = float(found.verdict in ("new_classes", "shifted"))
            rows.append(
                {"data": name, "method": "dubio", "lots: false alarms": alarm, "lots: accuracy lost": lost}
            )
    return [at_most(rows, "lots: false alarms", 0.03), at_most(rows, "lots: accuracy lost", 0.01)]


def draw(shape: str, n: int, rng: np.random.Generator) -> np.ndarray:
    """Rows that are log-normal, Student t with 3 degrees of freedom, or now and then twelve times as far."""
    X = rng.normal(size=(n, 5))
    if shape == "skewed":
        return np.exp(1.5 * X)
    if shape == "heavy":
        return X * np.sqrt(3 / rng.chisquare(3, (n, 1)))
    return X * np.where(rng.random((n, 1)) < 0.06, 12, 1)


def any_shape(seed: int, repeats: int = 12) -> list[Target]:
    """A class that is far from Gaussian, beside one that is Gaussian."""
    cases = list(product(("heavy", "skewed", "wild"), (30, 300)))
    rejected, alarms = np.zeros((2, len(cases), repeats))
    for at in np.ndindex(rejected.shape):
        (shape, n), rng = cases[at[0]], np.random.default_rng([seed, *at])
        X = np.vstack([draw(shape, n, rng), rng.normal(size=(300, 5)) - 60])
        model = fitted(X, np.repeat([0, 1], [n, 300]))
        rejected[at] = np.mean(model.p_values(draw(shape, 2000, rng))[:, 0] <= 0.05)
        alarms[at] = model.discover(draw(shape, 100, rng)).verdict != "nothing_new"
    return [
        Target("any shape: genuine rejected at 5%, worst case", rejected.mean(axis=1).max(), "<=", 0.07),
        Target("any shape: ordinary batches with an alarm", alarms.mean(), "<=", 0.10),
    ]


def paired() -> Iterator[tuple[str, np.ndarray, np.ndarray, np.ndarray]]:
    """The same samples on two instruments, and their reference values."""
    corn, wheat = (np.load(data.SHARED / "drift" / f"{name}.npz") for name in ("corn", "wheat"))
    yield "corn", corn["X_m5"][:, ::4], corn["X_mp6"][:, ::4], corn["Y"][:, 2]
    yield "wheat, one maker", wheat["X_A1"], wheat["X_A3"], wheat["y"]
    yield "wheat, two makers", wheat["X_A1"], wheat["X_B_test"], wheat["y"]


def second_instrument(seed: int) -> list[Target]:
    """The classes are low and high values. Then eight rows of the lot are given a foreign band."""
    rows: honesty.Rows = []
    for (index, (name, first, second, value)), repeat in product(enumerate(paired()), range(3)):
        rng, (low, high) = np.random.default_rng([seed, index, repeat]), np.quantile(value, [0.4, 0.6])
        y = np.where(value >= high, "high", "low")
        lot, train = np.split(rng.permutation(np.flatnonzero((value <= low) | (value >= high))), [LOT])
        model, controls = fitted(first[train], y[train]), (second[train[:LOT]], y[train[:LOT]])
        at_home, away = model.discover(first[lot]), model.discover(second[lot], controls=controls)
        axis, foreign = np.arange(first.shape[1]) / first.shape[1], np.arange(LOT) < 8
        band = first.std(axis=0).mean() * np.exp(-0.5 * ((axis - rng.uniform(0.2, 0.8)) / 0.02) ** 2)
        spiked = model.discover(second[lot] + np.outer(foreign, band), controls=controls)
        rows.append(
            {
                "data": name,
                "method": "dubio",
                "controls: accuracy lost": np.mean(at_home.labels == y[lot]) - np.mean(away.labels == y[lot]),
                "controls: F1 of foreign rows": f1_score(foreign, spiked.is_novel),
            }
        )
    return [
        at_most(rows, "controls: accuracy lost", 0.06),
        at_least(rows, "controls: F1 of foreign rows", 0.85),
    ]


def ageing_sensors(seed: int) -> Target:
    """Gas sensors over thirty months. A batch brings twenty controls, and no new gas."""
    stored = np.load(data.SHARED / "drift" / "gas.npz")
    X, y, batch = stored["X"].astype(float), stored["label"], stored["batch"]
    rows: honesty.Rows = []
    for now in (2, 3, 4, 5, 8, 9):
        order = np.random.default_rng([seed, now]).permutation(np.flatnonzero(batch == now))
        (controls, lot), earlier = np.split(order[:120], [LOT]), np.flatnonzero(batch < now)[::2]
        found = fitted(X[earlier], y[earlier]).discover(X[lot], controls=(X[controls], y[controls]))
        right = np.mean(found.labels == y[lot])
        rows.append({"data": f"batch {now}", "method": "dubio", "ageing sensors: rows right": right})
    return at_least(rows, "ageing sensors: rows right", 0.7)


def run() -> list[Target]:
    sets = [*map(data.shared, ["landsat_train", "meat_nir", "collagen_ftir"])]
    sets += map(data.keel, ["segment", "vehicle", "penbased"])
    return [*one_product(sets, 0), *any_shape(0), *second_instrument(0), ageing_sensors(0)]
