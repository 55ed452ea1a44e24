"""What the user asked for. This module imports nothing heavy, so that the command line can start at once."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..io._overrides import Overrides, Reading


@dataclass(frozen=True)
class Options:
    label: str | None = None
    id: str | None = None
    group: str | None = None
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    text_model: str | None = None
    sheet: str | None = None
    batch_sheet: str | None = None
    labels: Path | None = None
    checked: tuple[Path, ...] = ()
    votes: tuple[str, ...] = ()  # columns, or one file
    pred_probs: Path | None = None
    separator: str | None = None
    decimal: str | None = None
    header: int | None = None
    missing: tuple[str, ...] = ()
    samples_in_columns: bool | None = None
    exact_labels: bool | None = None
    preprocess: str | None = None
    crop: tuple[float, float] | None = None
    despike: bool | None = None
    baseline: float | None = None
    smooth: int | None = None
    derivative: int | None = None
    normalize: str | None = None
    alpha: float | None = None
    trust_labels: bool | None = None
    method: str = "auto"
    seed: int = 0
    jobs: int | None = None
    scheduler: str | None = None
    progress: bool = False

    def settings(self) -> dict[str, Any]:
        """The options that were set and that bear on the result, as JSON can hold them."""
        chosen = asdict(self) | {
            "labels": self.labels and self.labels.name,
            "checked": tuple(path.name for path in self.checked),
            "votes": (self.votes_file.name,) if self.votes_file else self.votes,
            "pred_probs": self.pred_probs and self.pred_probs.name,
        }
        how_it_runs = ("jobs", "scheduler", "progress")
        return {
            name: value
            for name, value in chosen.items()
            if name not in how_it_runs and value not in (None, ())
        }

    @property
    def votes_file(self) -> Path | None:
        return Path(self.votes[0]) if len(self.votes) == 1 and Path(self.votes[0]).is_file() else None

    @property
    def vote_columns(self) -> tuple[str, ...]:
        return () if self.votes_file else self.votes

    @property
    def other_inputs(self) -> list[Path]:
        """The files that the options name."""
        return [path for path in (self.labels, *self.checked, self.votes_file, self.pred_probs) if path]

    def reading(self) -> Reading:
        named = tuple(
            filter(None, (self.label, self.id, self.group, *self.text, *self.ignore, *self.vote_columns))
        )
        overrides = Overrides.parse(
            self.separator, self.decimal, self.header, self.missing, self.samples_in_columns
        )
        return Reading(self.sheet, named, overrides)

    def shared_parameters(self) -> dict[str, Any]:
        """What every estimator takes."""
        return {"random_state": self.seed, "n_jobs": self.jobs, "verbose": self.progress}
