"""`heliaster spectra evaluate`."""

from functools import partial
from typing import Any

from heliaster.cli.output import Column, Out, Report, Scheduler, chosen_columns, save, save_page
from heliaster.cli.settings import Plugins
from heliaster.cli.spectra import options
from heliaster.core.plugins import run_plugins


def evaluate(
    sources: options.Spectra,
    labels: options.Labels,
    model: options.Model = None,
    out: Out = None,
    report: Report = None,
    star: options.Stars = None,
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
    """Score a model against known labels by S/N, type and metallicity, and between repeated visits."""
    from heliaster import spectra

    run_plugins(plugin)
    options.protect([out, report], sources, model, labels)
    options.check_stars_shown(star, report)
    loaded = spectra.StellarModel.load(model)
    reading: dict[str, Any] = {"medium": medium, "fwhm": fwhm, "resolving_power": resolving_power}
    reading |= {"wavelength_unit": wavelength_unit, "columns": chosen_columns(column), "mask": mask}
    evaluation = spectra.evaluate(sources, labels, loaded, jobs=jobs, scheduler=scheduler, **reading)
    options.show_evaluation(evaluation, "Measured against known", by_group=out is None)
    if out:
        save(evaluation.repeats() if evaluation.overall().empty else evaluation.by_group(), out)
    if report:
        from heliaster.reports.spectra.evaluation import evaluation_page

        read = partial(spectra.read_spectra, sources, **reading)
        save_page(evaluation_page(evaluation, loaded, read, chosen=star or ()), report)
