"""Figures 1 to 4 of the outlier-network paper: three Gaussian classes with flipped labels.

python examples/outlier_network_toy.py [--repeats 100] [--out example-output]
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.special import softmax
from sklearn.metrics import log_loss

from dubio import OutlierNetClassifier

MEANS = np.array([[0, 2], [-1.5, -1], [1.5, -1]])
N_TRAIN, N_TEST = 300, 3000
FLIP_RATES = np.linspace(0, 0.3, 7)
STYLES = [("#0072b2", "o"), ("#e69f00", "s"), ("#009e73", "^")]


def sample(rng: np.random.Generator, n: int, flip_rate: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows, their recorded labels and their true classes."""
    truth = rng.integers(3, size=n)
    flipped = (truth + rng.integers(1, 3, n) * (rng.permutation(n) < round(flip_rate * n))) % 3
    return MEANS[truth] + rng.normal(size=(n, 2)), flipped, truth


def trial(seed: int, flip_rate: float) -> list[float]:
    """Test cross-entropy of the outlier model, a plain network and Bayes' rule, then the rate found."""
    rng = np.random.default_rng(seed)
    X, y, _ = sample(rng, N_TRAIN, flip_rate)
    test, _, truth = sample(rng, N_TEST, 0)
    robust = OutlierNetClassifier(n_hidden=3, random_state=seed).fit(X, y)
    plain = OutlierNetClassifier(n_hidden=3, noise_rate=0, random_state=seed).fit(X, y)
    bayes = softmax(-((test[:, None] - MEANS) ** 2).sum(axis=2) / 2, axis=1)
    answers = robust.predict_proba(test), plain.predict_proba(test), bayes
    return [*(log_loss(truth, proba) for proba in answers), robust.noise_rate_]


def curves(results: dict[str, np.ndarray], title: str, y_label: str) -> Figure:
    """Means over the repeats against the flip rate, with their standard errors."""
    figure = Figure(layout="constrained")
    axes = figure.add_subplot(title=title, xlabel="Flip rate", ylabel=y_label)
    for (name, values), (colour, marker) in zip(results.items(), STYLES, strict=False):
        error = values.std(axis=0) / np.sqrt(len(values))
        axes.errorbar(FLIP_RATES, values.mean(axis=0), error, color=colour, marker=marker, label=name)
    axes.legend()
    return figure


def scatter(X: np.ndarray, y: np.ndarray, flipped: np.ndarray, title: str) -> Figure:
    figure = Figure(figsize=(6.4, 6.4), layout="constrained")
    axes = figure.add_subplot(title=title, xlabel="$x_1$", ylabel="$x_2$", aspect="equal")
    for k, (colour, marker) in enumerate(STYLES):
        axes.scatter(*X[y == k].T, s=16, color=colour, marker=marker, label=f"Labelled {k + 1}")
    axes.scatter(*X[flipped].T, s=110, facecolors="none", edgecolors="black", label="Flipped")
    return figure


def detection_figures() -> tuple[Figure, Figure]:
    X, y, truth = sample(np.random.default_rng(0), N_TRAIN, 0.1)
    model = OutlierNetClassifier(n_hidden=3, random_state=0).fit(X, y)
    data = scatter(X, y, y != truth, "Figure 2. One data set, at a flip rate of 0.1")
    detected = scatter(X, y, y != truth, "Figure 3. Highest class probability, and the outliers found")
    axes = detected.axes[0]
    grid = np.stack(np.meshgrid(np.linspace(*axes.get_xlim(), 200), np.linspace(*axes.get_ylim(), 200)))
    highest = model.predict_proba(grid.reshape(2, -1).T).max(axis=1).reshape(grid.shape[1:])
    axes.clabel(axes.contour(*grid, highest, levels=[0.6, 0.9, 0.99], colors="grey", linewidths=0.7))
    axes.scatter(*X[model.mislabel_proba_ > 0.5].T, s=60, color="black", marker="x", label="Detected")
    for figure in (data, detected):
        figure.legend(loc="outside lower center", ncols=5, columnspacing=0.8, handletextpad=0.2)
    return data, detected


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=100, help="data sets for each flip rate")
    parser.add_argument("--out", type=Path, default=Path("example-output"), help="folder for the figures")
    args = parser.parse_args()

    results = np.array([[trial(seed, rate) for rate in FLIP_RATES] for seed in range(args.repeats)])
    print("flip rate  outlier model  plain network  Bayes' rule  rate found")
    for rate, row in zip(FLIP_RATES, results.mean(axis=0), strict=True):
        print("{:9.2f}  {:13.3f}  {:13.3f}  {:11.3f}  {:10.3f}".format(rate, *row))

    robust, plain, bayes, found = np.moveaxis(results, 2, 0)
    errors = {"Outlier model": robust, "Plain network": plain, "Bayes' rule": bayes}
    first = curves(errors, "Figure 1. Error on clean test data", "Cross-entropy per row")
    fourth = curves({"Estimate": found}, "Figure 4. The estimated outlier rate", "Outlier rate ε")
    fourth.axes[0].plot(FLIP_RATES, FLIP_RATES, color="grey", linestyle="--", label="Flip rate")
    fourth.axes[0].legend()
    args.out.mkdir(parents=True, exist_ok=True)
    for number, figure in enumerate([first, *detection_figures(), fourth], start=1):
        figure.savefig(args.out / f"outlier_network_figure_{number}.png", dpi=120)
    print(f"Figures are in {args.out}")


if __name__ == "__main__":
    main()
