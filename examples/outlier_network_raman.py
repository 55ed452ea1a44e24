"""The outlier-network paper's skin-lesion study and its figure 5, on other Raman spectra.

python examples/outlier_network_raman.py DATA/raman_mouse_colon.csv.gz [--out example-output]

The paper's spectra are not public. Its recipe is 25 principal components and 20 hidden units.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from dubio import OutlierNetClassifier


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="CSV with a label column, and one column per Raman shift")
    parser.add_argument("--out", type=Path, default=Path("example-output"), help="folder for the figure")
    args = parser.parse_args()

    table = pl.read_csv(args.data, infer_schema_length=None)
    spectra = table.drop("label", "group", strict=False)
    shift, X, y = np.array(spectra.columns, dtype=float), spectra.to_numpy(), table["label"].to_numpy()
    model = OutlierNetClassifier(n_hidden=20, n_components=25, random_state=0).fit(X, y)
    n_outliers = np.sum(model.mislabel_proba_ > 0.5)
    print(f"{len(X)} spectra: outlier rate {model.noise_rate_:.3f}, {n_outliers} detected as outliers")

    row = model.mislabel_proba_.argmax()
    proba = dict(zip(model.classes_, model.predict_proba(X[[row]])[0], strict=True))
    given = y[row]
    rival = max(proba.keys() - {given}, key=proba.get)
    print(
        f"Most suspect: row {row + 1}, labelled {given} ({proba[given]:.2f}); {rival} has {proba[rival]:.2f}"
    )

    figure = Figure(figsize=(9, 4.5), layout="constrained")
    axes = figure.add_subplot(xlabel="Raman shift (1/cm)", ylabel="Intensity")
    axes.set_title(
        f"Figure 5. The most suspect spectrum, with outlier probability {model.mislabel_proba_[row]:.2f}"
    )
    for name, colour, style in [(given, "#d55e00", "--"), (rival, "#0072b2", "-")]:
        axes.plot(shift, X[y == name].mean(axis=0), style, color=colour, label=f"Mean of {name}")
    axes.plot(shift, X[row], color="black", linewidth=0.8, label=f"Row {row + 1}, labelled {given}")
    axes.legend()
    args.out.mkdir(parents=True, exist_ok=True)
    figure.savefig(args.out / "outlier_network_figure_5.png", dpi=120)
    print(f"The figure is in {args.out}")


if __name__ == "__main__":
    main()
