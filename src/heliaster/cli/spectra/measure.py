"""`heliaster spectra measure`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from heliaster.cli.messages import say
from heliaster.cli.output import (
    Column,
    Out,
    Report,
    Scheduler,
    chosen_columns,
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
        typer.Option(help="Also write a table with each star's visits combined.", callback=known_format),
    ] = None,
    report: Report = None,
    star: options.Stars = None,
    parts: Annotated[
        Path | None, typer.Option(help="Stream Parquet parts into this folder. A killed run resumes.")
    ] = None,
    catalogue: Annotated[
        Path | None,
        typer.Option("--catalogue", "--catalog", help="A table whose columns are passed through."),
    ] = None,
    medium: options.Medium = None,
    fwhm: options.Fwhm = None,
    resolving_power: options.ResolvingPower = None,
    wavelength_unit: options.WavelengthUnit = None,
    mask: options.Mask = None,
    column: Column = None,
    jobs: options.Jobs = None,
    scheduler: Scheduler = None,
    plugin: Plugins = None,
) -> None:
    """Measure each spectrum's stellar parameters and velocity, with errors and flags."""
    import pandas as pd

    from heliaster import spectra
    from heliaster.spectra.diagnostics.flags import MEANINGS
    from heliaster.spectra.display import FORMATS, brief
    from heliaster.spectra.io.catalogue import Catalogue

    run_plugins(plugin)
    options.protect([out, per_star, report], sources, model, catalogue)
    if parts and (out or report):
        raise InputError("--parts takes the place of --out and --report. Give one or the other.")
    options.check_stars_shown(star, report)
    loaded = spectra.StellarModel.load(model)
    reading: dict[str, Any] = {"medium": medium, "fwhm": fwhm, "resolving_power": resolving_power}
    reading |= {"wavelength_unit": wavelength_unit, "columns": chosen_columns(column), "mask": mask}
    as_text = out is not None and out.suffix.lower() == ".csv"
    added = None if catalogue is None else Catalogue(catalogue, columns=reading["columns"], as_text=as_text)
    settings: dict[str, Any] = reading | {"catalogue": added, "jobs": jobs, "scheduler": scheduler}
    if parts:
        say(f"{parts} holds {spectra.measure_survey(sources, parts, loaded, **settings):,} rows.")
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
        save_page(catalogue_page(rows, loaded, read, chosen=star or (), catalogue=added), report)
