"""Table 1 and figure 2 of Denti, Cappozzo and Greselin: find a wheat variety that training never showed.

    python examples/brand_wheat.py wheat_seeds.csv

The data is the UCI Seeds table as a CSV: a `label` column of Kama, Rosa and Canadian, and seven
measurements. The paper's random split is not published, so the counts differ a little from its own.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from dubio import BrandClassifier, Discovery

VARIETIES = ["Kama", "Rosa", "Canadian"]  # the last is left out of training
ANSWERS = ["Kama", "Rosa", "New"]
COLOURS = ["#d55e00", "#5d3a9b", "#17becf"]
TRAINING_ROWS = 35  # of each known variety
SCENARIOS = {"H1": (1, 50), "H2": (10, 500), "H3": (250, 1000)}  # λ_tr and ν_tr
PUBLISHED = {  # a row for each answer, a column for each variety
    "H1": [[1, 35, 0], [34, 0, 70], [0, 0, 0]],
    "H2": [[27, 0, 3], [1, 35, 0], [7, 0, 67]],
    "H3": [[26, 0, 3], [0, 35, 0], [9, 0, 67]],
}


def training_mask(labels: np.ndarray, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    mask = np.zeros(len(labels), dtype=bool)
    for variety in VARIETIES[:2]:
        mask[rng.choice(np.flatnonzero(labels == variety), TRAINING_ROWS, replace=False)] = True
    return mask


def answers(found: Discovery) -> np.ndarray:
    return np.where(found.is_novel, "New", found.labels)


def comparison(scenario: str, found: Discovery, truth: np.ndarray) -> str:
    """This run's confusion matrix beside the paper's."""
    ours = [[np.sum((answers(found) == a) & (truth == v)) for v in VARIETIES] for a in ANSWERS]
    theirs = PUBLISHED[scenario]

    def line(title: str, left: list, right: list) -> str:
        return f"{title:12}" + "   |".join("".join(f"{cell:>9}" for cell in side) for side in (left, right))

    return "\n".join(
        [
            "{}: mean_precision={}, degrees_of_freedom={}".format(scenario, *SCENARIOS[scenario]),
            line("", ["", "", "this run"], ["", "", "paper"]),
            line("truth", VARIETIES, VARIETIES),
            *(line(f"called {a}", left, right) for a, left, right in zip(ANSWERS, ours, theirs, strict=True)),
            line("correct", ["", "", np.trace(ours)], ["", "", np.trace(theirs)]),
        ]
    )


def pairs_figure(batch: pl.DataFrame, found: Discovery) -> Figure:
    """Below the diagonal, each row's probability of novelty. Above it, the answer."""
    figure = Figure(figsize=(12, 11), layout="constrained")
    axes = figure.subplots(batch.width, batch.width)
    for (row, column), ax in np.ndenumerate(axes):
        x, y = batch[:, column].to_numpy(), batch[:, row].to_numpy()
        ax.set(xticks=[], yticks=[])
        if row == column:
            ax.text(0.5, 0.5, batch.columns[row].replace("_", "\n"), ha="center", va="center", size=13)
        elif row > column:
            dots = ax.scatter(x, y, c=found.novelty_proba, s=10, vmin=0, vmax=1, cmap="viridis")
        else:
            for answer, colour, marker in zip(ANSWERS, COLOURS, "^+o", strict=True):
                chosen = answers(found) == answer
                ax.scatter(x[chosen], y[chosen], color=colour, marker=marker, s=12, label=answer)
    figure.colorbar(dots, ax=axes, location="bottom", shrink=0.4, pad=0.02, label="Probability of novelty")
    figure.legend(*axes[0, 1].get_legend_handles_labels(), loc="outside upper right", ncols=3, markerscale=2)
    figure.suptitle("The wheat test set under H3", x=0.01, ha="left")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the wheat seeds CSV")
    parser.add_argument("--out", type=Path, default=Path("example-output"), help="folder for the results")
    parser.add_argument("--seed", type=int, default=0, help="of the split and the sampler")
    args = parser.parse_args()

    table = pl.read_csv(args.data)
    features, labels = table.drop("label"), table["label"].to_numpy()
    train = training_mask(labels, args.seed)
    batch, results = features.filter(~train), {}
    for scenario, (mean_precision, dof) in SCENARIOS.items():
        model = BrandClassifier(
            support_fraction=0.95,
            mean_precision=mean_precision,
            degrees_of_freedom=dof,
            n_draws=5000,
            random_state=args.seed,
        )
        results[scenario] = model.fit(features.filter(train), labels[train]).discover(batch)

    text = "\n\n".join(comparison(scenario, found, labels[~train]) for scenario, found in results.items())
    args.out.mkdir(parents=True, exist_ok=True)
    (args.out / "brand-table-1.txt").write_text(text + "\n", encoding="utf-8")
    pairs_figure(batch, results["H3"]).savefig(args.out / "brand-figure-2.png", dpi=110)
    print(f"{text}\n\nWrote brand-table-1.txt and brand-figure-2.png to {args.out}")


if __name__ == "__main__":
    main()
