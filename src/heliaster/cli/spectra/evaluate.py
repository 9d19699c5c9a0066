"""The command `heliaster spectra evaluate`."""

from functools import partial

from heliaster.cli.output import Out, Report, Scheduler, save, save_page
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
    column: options.Column = None,
    jobs: options.Jobs = None,
    scheduler: Scheduler = None,
    plugin: Plugins = None,
) -> None:
    """Compare a model's measurements with known stellar parameters.

    The errors are given for all spectra, and by signal-to-noise ratio, spectral type and metallicity. If a star was
    observed more than once, the scatter between its visits is given too.
    """
    from heliaster import spectra

    run_plugins(plugin)
    options.check_output_paths([out, report], sources, model, labels)
    options.check_stars_shown(star, report)
    loaded = spectra.StellarModel.load(model)
    reading = options.reading_arguments(medium, fwhm, resolving_power, wavelength_unit, column, mask)
    evaluation = spectra.evaluate(sources, labels, loaded, jobs=jobs, scheduler=scheduler, **reading)
    options.show_evaluation(
        evaluation, "Errors of the measurements against the known values", by_group=out is None
    )
    if out:
        save(evaluation.repeats() if evaluation.overall().empty else evaluation.by_group(), out)
    if report:
        from heliaster.reports.spectra.evaluation import evaluation_page

        read = partial(spectra.read_spectra, sources, **reading)
        save_page(evaluation_page(evaluation, loaded, read, chosen=star or ()), report)
