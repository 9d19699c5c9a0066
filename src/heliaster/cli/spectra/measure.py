"""The command `heliaster spectra measure`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from heliaster.cli.messages import say
from heliaster.cli.output import (
    Out,
    Report,
    Scheduler,
    explain_flags,
    known_format,
    save,
    save_page,
    show,
)
from heliaster.cli.settings import Plugins
from heliaster.cli.spectra import options
from heliaster.core.plugins import run_plugins
from heliaster.errors import InputError


def measure(
    sources: options.Spectra,
    model: options.Model = None,
    out: Out = None,
    per_star: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write a table with one row for each star to this file. Repeated observations of a star are combined.",
            callback=known_format,
        ),
    ] = None,
    report: Report = None,
    star: options.Stars = None,
    parts: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="For a large survey, write the results to this folder as a set of Parquet files, in place of --out. "
            "If the run is interrupted, repeat the command to resume it.",
        ),
    ] = None,
    catalogue: Annotated[
        Path | None,
        typer.Option(
            "--catalogue",
            "--catalog",
            metavar="FILE",
            help="A table whose columns are added to the results. Its rows are matched to the spectra by a column "
            "filename or obsid.",
        ),
    ] = None,
    medium: options.Medium = None,
    fwhm: options.Fwhm = None,
    resolving_power: options.ResolvingPower = None,
    wavelength_unit: options.WavelengthUnit = None,
    mask: options.Mask = None,
    column: options.Column = None,
    jobs: options.Jobs = None,
    scheduler: Scheduler = None,
    plugin: Plugins = None,
) -> None:
    """Measure the stellar parameters and the radial velocity of each spectrum.

    The shipped model gives effective temperature (teff), surface gravity (logg), [Fe/H] (feh) and [Mg/Fe] (mg_fe),
    each with a one-sigma error. Flags mark the results that should not be trusted.
    """
    import pandas as pd

    from heliaster import spectra
    from heliaster.spectra.diagnostics.flags import MEANINGS
    from heliaster.spectra.display import FORMATS, brief
    from heliaster.spectra.io.catalogue import Catalogue

    run_plugins(plugin)
    options.check_output_paths([out, per_star, report], sources, model, catalogue)
    if parts and (out or report):
        raise InputError(
            "--parts writes the results to a folder, and cannot be combined with --out or --report. Give one or the "
            "other."
        )
    options.check_stars_shown(star, report)
    loaded = spectra.StellarModel.load(model)
    reading = options.reading_arguments(medium, fwhm, resolving_power, wavelength_unit, column, mask)
    as_text = out is not None and out.suffix.lower() == ".csv"
    extra_columns = (
        None if catalogue is None else Catalogue(catalogue, columns=reading["columns"], as_text=as_text)
    )
    settings: dict[str, Any] = reading | {"catalogue": extra_columns, "jobs": jobs, "scheduler": scheduler}
    if parts:
        count = spectra.measure_survey(sources, parts, loaded, **settings)
        say(f"The Parquet files in {parts} hold {count:,} rows, one for each spectrum.")
        if per_star:
            save(spectra.per_star(pd.read_parquet(parts)), per_star)
        return
    rows = spectra.measure(sources, loaded, **settings)
    if out:
        save(rows, out)
    if per_star:
        save(spectra.per_star(rows), per_star)
    if not (out or per_star):
        show(brief(rows, loaded.labels), formats=FORMATS)
        explain_flags(rows, MEANINGS)
    if report:
        from heliaster.reports.spectra.catalogue import catalogue_page

        read = partial(spectra.read_spectra, sources, **reading)
        save_page(catalogue_page(rows, loaded, read, chosen=star or (), catalogue=extra_columns), report)
