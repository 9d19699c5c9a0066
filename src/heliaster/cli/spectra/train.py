"""The command `heliaster spectra train`."""

from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.messages import say
from heliaster.cli.output import Report, chosen_columns, save_page
from heliaster.cli.settings import Plugins, Settings, parse_settings
from heliaster.cli.spectra import options
from heliaster.core.plugins import run_plugins


def train(
    sources: options.Spectra,
    labels: options.Labels,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Write the trained model to this file.")],
    target: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="A column of the --labels table for the model to learn. You may repeat this option. By default, the "
            "model learns those of teff, logg, feh and mg_fe that the table has.",
        ),
    ] = None,
    wavelength_range: Annotated[
        str | None,
        typer.Option(
            "--range",
            help="Train on this range of wavelengths only, in angstroms, such as 8400-8800. By default, the model "
            "uses the whole range of the spectra.",
            metavar="FROM-TO",
        ),
    ] = None,
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="The method to train: ensemble (kernel ridge with neural networks), paper (the published kernel ridge "
            "method), svr (support vector regression), or a method of your own.",
        ),
    ] = "ensemble",
    settings: Settings = None,
    report: Report = None,
    medium: options.Medium = None,
    fwhm: options.Fwhm = None,
    resolving_power: options.ResolvingPower = None,
    wavelength_unit: options.WavelengthUnit = None,
    column: options.Column = None,
    plugin: Plugins = None,
) -> None:
    """Train a model on your own spectra and their known stellar parameters.

    The command prints the model's cross-validated errors. To use the model, give its file to `measure` with --model.
    """
    from heliaster import spectra

    run_plugins(plugin)
    options.check_output_paths([out, report], sources, labels)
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
    options.show_evaluation(
        evaluation,
        "Cross-validated errors: each star was left out of the fit that measured it",
        by_group=False,
    )
    say(f"Wrote the model to {out}.")
    if report:
        from heliaster.reports.spectra.evaluation import training_page

        save_page(training_page(evaluation, model), report)
