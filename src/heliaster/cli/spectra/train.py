"""`heliaster spectra train`."""

from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.messages import say
from heliaster.cli.output import Column, Report, chosen_columns, save_page
from heliaster.cli.settings import Plugins, Settings, parse_settings
from heliaster.cli.spectra import options
from heliaster.core.plugins import run_plugins


def train(
    sources: options.Spectra,
    labels: options.Labels,
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    target: Annotated[
        list[str] | None,
        typer.Option(help="A column to learn. May be repeated. By default teff, logg, feh and mg_fe."),
    ] = None,
    wavelength_range: Annotated[
        str | None,
        typer.Option(
            "--range", help="The wavelengths to learn from, in angstroms, such as 8400-8800. By default, all."
        ),
    ] = None,
    method: Annotated[str, typer.Option(help="ensemble, paper, svr or one that you installed.")] = "ensemble",
    settings: Settings = None,
    report: Report = None,
    medium: options.Medium = None,
    fwhm: options.Fwhm = None,
    resolving_power: options.ResolvingPower = None,
    wavelength_unit: options.WavelengthUnit = None,
    column: Column = None,
    plugin: Plugins = None,
) -> None:
    """Train a model on your own labels."""
    from heliaster import spectra

    run_plugins(plugin)
    options.protect([out, report], sources, labels)
    model = spectra.train(
        sources,
        labels,
        targets=target,
        method=method,
        wavelength_range=wavelength_range,
        medium=medium,
        fwhm=fwhm,
        resolving_power=resolving_power,
        wavelength_unit=wavelength_unit,
        columns=chosen_columns(column),
        **parse_settings(settings),
    )
    model.save(out)
    evaluation = spectra.Evaluation(model.held_out, model.labels)
    options.show_evaluation(evaluation, "Each star, as measured without it", by_group=False)
    say(f"Wrote the model to {out}.")
    if report:
        from heliaster.reports.spectra.evaluation import training_page

        save_page(training_page(evaluation, model), report)
