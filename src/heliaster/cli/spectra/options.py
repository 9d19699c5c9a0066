"""The options and printing that the spectra commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from heliaster.cli.output import check_outputs, show
from heliaster.errors import InputError, OutputError

if TYPE_CHECKING:
    from heliaster.spectra import Evaluation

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
    typer.Option(help="Whether the wavelengths are in air or in vacuum.", case_sensitive=False),
]
Fwhm = Annotated[float | None, typer.Option(help="The width of an unresolved line, in angstroms.")]
ResolvingPower = Annotated[
    float | None,
    typer.Option("--resolving-power", "-R", help="Wavelength over line width, in place of --fwhm."),
]
WavelengthUnit = Annotated[
    str | None, typer.Option(help="The unit of the wavelengths, such as angstrom, nm or um.")
]
Mask = Annotated[
    list[str] | None,
    typer.Option(metavar="FROM-TO", help="Leave out these angstroms, such as 6550-6580. May be repeated."),
]
Stars = Annotated[
    list[str] | None,
    typer.Option(
        "--show",
        help="A star for the report to open with: its file name, its obsid or a name in the catalogue. "
        "May be repeated.",
    ),
]
Jobs = Annotated[int | None, typer.Option(min=1, help="Local processes. By default one a core, up to four.")]


def protect(outputs: Sequence[Path | None], spectra: Sequence[Path], *others: Path | None) -> None:
    """Refuse outputs that are inputs, or that would replace or pass for a spectrum in one of the folders."""
    from heliaster.spectra.io.sources import FITS_SUFFIXES, SUFFIXES, is_catalogue

    check_outputs(outputs, [*spectra, *others], FITS_SUFFIXES)
    for path in filter(None, outputs):
        name = path.name.lower()
        if not name.endswith(SUFFIXES) or not any(
            path.resolve().is_relative_to(at.resolve()) for at in spectra
        ):
            continue
        # An earlier result among the spectra may be replaced.
        if name.endswith(FITS_SUFFIXES) or (path.exists() and not is_catalogue(str(path))):
            raise OutputError(
                f"{path}: would be taken for one of the spectra. Write it outside their folder."
            )


def check_stars_shown(stars: list[str] | None, report: Path | None) -> None:
    """Refuse --show where there is no report to show the stars in."""
    if stars and not report:
        raise InputError(
            "--show has no effect without --report. Add --report FILE.html, or leave --show out."
        )


def show_evaluation(evaluation: "Evaluation", title: str, by_group: bool) -> None:
    from heliaster.spectra.display import FORMATS

    if len(overall := evaluation.overall()):
        show(evaluation.by_group() if by_group else overall, title, FORMATS)
    if len(repeats := evaluation.repeats()):
        show(repeats, "Between visits of one star", FORMATS)
