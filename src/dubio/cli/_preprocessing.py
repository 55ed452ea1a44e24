"""The options that prepare spectra."""

from typing import Annotated, Literal

import typer


def _step(text: str, metavar: str | None = None, *names: str) -> typer.models.OptionInfo:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="Spectra, in this order")


def preprocessing_options(
    preprocess: Annotated[
        Literal["raman", "nir"] | None, _step("A preset, which the options below can change.")
    ] = None,
    crop: Annotated[tuple[float, float] | None, _step("Keep this part of the axis.", "LOW HIGH")] = None,
    despike: Annotated[bool | None, _step("Remove cosmic spikes.", None, "--despike/--no-despike")] = None,
    baseline: Annotated[
        float | None, _step("Subtract humps broader than this, in the axis's units. 0 for none.", "WIDTH")
    ] = None,
    smooth: Annotated[int | None, _step("An odd Savitzky-Golay window. 0 for none.", "POINTS")] = None,
    derivative: Annotated[int | None, _step("The derivative of that fit: 0, 1 or 2.", "ORDER")] = None,
    normalize: Annotated[
        Literal["vector", "snv", "none"] | None, _step("Unit length, or the standard normal variate.")
    ] = None,
) -> None:
    """Only the signature is used."""
