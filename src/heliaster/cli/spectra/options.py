"""The options and printing that the spectra commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from heliaster.cli.output import TABLE_AND_IMAGE_SUFFIXES, check_outputs, show
from heliaster.core.files import walk
from heliaster.errors import OutputError

if TYPE_CHECKING:
    from heliaster.spectra import Evaluation, Spectrum

Spectra = Annotated[
    list[Path],
    typer.Argument(
        metavar="FITS_OR_DIR...",
        help="FITS spectra, tables of wavelength and flux, or folders of either.",
        readable=False,
    ),
]
Labels = Annotated[Path, typer.Option(help="A catalogue of known labels, with obsid or filename.")]
Model = Annotated[Path | None, typer.Option(help="A model file. By default, the shipped one.")]
Medium = Annotated[
    Literal["air", "vacuum"] | None,
    typer.Option(help="The wavelengths of spectra that do not say.", case_sensitive=False),
]
Fwhm = Annotated[
    float | None, typer.Option(help="The width of a line in angstroms, for other spectra than LAMOST's.")
]
ResolvingPower = Annotated[
    float | None, typer.Option("--resolving-power", "-R", help="Wavelength over that width, in its place.")
]
Stars = Annotated[
    list[str] | None,
    typer.Option(
        "--show", help="A star for the report to plot: its obsid or part of its name. May be repeated."
    ),
]
Jobs = Annotated[int | None, typer.Option(min=1, help="Local processes. By default one a core, up to four.")]


def protect(outputs: Sequence[Path | None], spectra: Sequence[Path], *others: Path | None) -> None:
    """Refuse outputs that are inputs, or FITS files inside a folder of spectra."""
    from heliaster.spectra.io.sources import FITS_SUFFIXES

    # Tables beside FITS files are not read as spectra, so an earlier result among them may be replaced.
    only_fits = all(any(walk(folder, FITS_SUFFIXES)) for folder in spectra if folder.is_dir())
    check_outputs(outputs, [*spectra, *others], FITS_SUFFIXES if only_fits else TABLE_AND_IMAGE_SUFFIXES)
    for path in filter(None, outputs):
        if path.name.lower().endswith(FITS_SUFFIXES) and any(
            path.resolve().is_relative_to(folder.resolve()) for folder in spectra
        ):
            raise OutputError(
                f"{path}: would be taken for one of the spectra. Write it outside their folder."
            )


def read_again(sources: Sequence[Path], files: list[str], reading: dict[str, Any]) -> list["Spectrum"]:
    """Return the spectra of some measured rows, in the order of their `files`."""
    from heliaster.spectra import read_spectra

    found = {spectrum.file: spectrum for spectrum in read_spectra(sources, files=files, **reading)}
    return [found[file] for file in files if file in found]


def show_evaluation(evaluation: "Evaluation", title: str, by_group: bool) -> None:
    from heliaster.spectra.plots import FORMATS

    if len(overall := evaluation.overall()):
        show(evaluation.by_group() if by_group else overall, title, FORMATS)
    if len(repeats := evaluation.repeats()):
        show(repeats, "Between visits of one star", FORMATS)
