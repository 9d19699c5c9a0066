"""The options, checks and printed tables that the spectra commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from heliaster.cli.output import check_outputs, chosen_columns, show
from heliaster.errors import InputError, OutputError

if TYPE_CHECKING:
    from heliaster.spectra import Evaluation

Spectra = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE_OR_FOLDER",
        help="The spectra to read: FITS files, tables of wavelength and flux, or folders that hold such files.",
        readable=False,
    ),
]
Labels = Annotated[
    Path,
    typer.Option(
        metavar="FILE",
        help="A table of known stellar parameters (labels), such as teff, logg and feh. Its rows are matched to the "
        "spectra by a column filename or obsid.",
    ),
]
Model = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="A model file from `heliaster spectra train`. By default, the model that comes with Heliaster is used.",
    ),
]
Medium = Annotated[
    Literal["air", "vacuum"] | None,
    typer.Option(
        metavar="air|vacuum",
        help="Whether the wavelengths are in air or in vacuum. By default, this is read from each file.",
        case_sensitive=False,
    ),
]
Fwhm = Annotated[
    float | None,
    typer.Option(
        metavar="ANGSTROMS",
        help="The spectral resolution, as the full width at half maximum of an unresolved line in angstroms. "
        "By default, the resolution is read from each file, or else estimated from the flux.",
    ),
]
ResolvingPower = Annotated[
    float | None,
    typer.Option(
        "--resolving-power",
        "-R",
        metavar="R",
        help="The spectral resolution as R = wavelength / FWHM. Give this option or --fwhm, not both.",
    ),
]
WavelengthUnit = Annotated[
    str | None, typer.Option(metavar="UNIT", help="The unit of the wavelengths, such as angstrom, nm or um.")
]
Column = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ROLE=NAME",
        help="Say which column of a spectrum or catalogue holds a quantity, as in flux=f_corrected or teff=T_lit. "
        "In a table without a header, give the column's number. You may repeat this option.",
    ),
]
Mask = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FROM-TO",
        help="Ignore this range of observed vacuum wavelengths, in angstroms, such as 6550-6580. You may repeat this "
        "option.",
    ),
]
Stars = Annotated[
    list[str] | None,
    typer.Option(
        "--show",
        metavar="NAME",
        help="Show this star's spectrum first in the --report page. Give its file name, its obsid or its name in the "
        "catalogue. You may repeat this option.",
    ),
]
Jobs = Annotated[
    int | None,
    typer.Option(
        min=1,
        metavar="N",
        help="The number of processes to run on this computer. The default is one for each core, up to four.",
    ),
]


_COLUMN_MEANINGS = {
    "bias": "The mean of measured minus known.",
    "std": "The standard deviation of measured minus known.",
    "mae": "The mean absolute error.",
    "median_error": "The median absolute error.",
    "flagged": "The share of spectra with a flag. These spectra are included in the errors.",
    "scatter": "The standard deviation of one visit, from the differences between pairs of visits.",
    "error": "The median of the one-sigma errors that the model states.",
    "within_1sigma": "The share that agree within the stated one-sigma error. Honest errors give about 68%.",
}


def reading_arguments(
    medium: str | None,
    fwhm: float | None,
    resolving_power: float | None,
    wavelength_unit: str | None,
    column: list[str] | None,
    mask: list[str] | None,
) -> dict[str, Any]:
    """Turn the options that say how to read the spectra into the library's keyword arguments."""
    return {
        "medium": medium,
        "fwhm": fwhm,
        "resolving_power": resolving_power,
        "wavelength_unit": wavelength_unit,
        "columns": chosen_columns(column),
        "mask": mask,
    }


def check_output_paths(
    outputs: Sequence[Path | None], spectra: Sequence[Path], *other_inputs: Path | None
) -> None:
    """Refuse an output that would overwrite an input, or that a later run would read as one of the spectra."""
    from heliaster.spectra.io.sources import FITS_SUFFIXES, SUFFIXES, is_catalogue

    check_outputs(outputs, [*spectra, *other_inputs], FITS_SUFFIXES)
    for path in filter(None, outputs):
        name = path.name.lower()
        if not name.endswith(SUFFIXES):
            continue
        if not any(path.resolve().is_relative_to(source.resolve()) for source in spectra):
            continue
        # A table of earlier results among the spectra may be replaced.
        if name.endswith(FITS_SUFFIXES) or (path.exists() and not is_catalogue(str(path))):
            raise OutputError(
                f"{path}: this output lies among the spectra, where it would replace a spectrum or be read as one. "
                "Write the output outside their folder."
            )


def check_stars_shown(stars: list[str] | None, report: Path | None) -> None:
    """Refuse --show where there is no report to show the stars in."""
    if stars and not report:
        raise InputError(
            "--show has no effect without --report. Add --report FILE.html, or leave --show out."
        )


def show_evaluation(evaluation: "Evaluation", title: str, by_group: bool) -> None:
    """Print a model's errors against known values and between repeated visits, and say what the columns mean."""
    from heliaster.spectra.display import FORMATS

    columns_shown: set[str] = set()
    if len(overall := evaluation.overall()):
        show(evaluation.by_group() if by_group else overall, title, FORMATS)
        columns_shown.update(overall.columns)
    if len(repeats := evaluation.repeats()):
        show(repeats, "Between visits of one star", FORMATS)
        columns_shown.update(repeats.columns)
    print("\nWhat the columns mean (teff is in K, rv in km/s, and logg, feh and mg_fe in dex):")
    width = max(map(len, _COLUMN_MEANINGS))
    for column, meaning in _COLUMN_MEANINGS.items():
        if column in columns_shown:
            print(f"  {column:<{width}}  {meaning}")
