"""`heliaster spectra evaluate`."""

from heliaster.cli.output import Out, Report, Scheduler, save, save_page
from heliaster.cli.spectra import options


def evaluate(
    sources: options.Spectra,
    labels: options.Labels,
    model: options.Model = None,
    out: Out = None,
    report: Report = None,
    medium: options.Medium = None,
    fwhm: options.Fwhm = None,
    jobs: options.Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Score a model against known labels by S/N, type and metallicity, and between repeated visits."""
    from heliaster import spectra

    options.protect([out, report], sources, model, labels)
    loaded = spectra.StellarModel.load(model)
    evaluation = spectra.evaluate(
        sources, labels, loaded, medium=medium, fwhm=fwhm, jobs=jobs, scheduler=scheduler
    )
    options.show_evaluation(evaluation, "Measured against known", by_group=out is None)
    if out:
        save(evaluation.repeats() if evaluation.overall().empty else evaluation.by_group(), out)
    if report:
        from heliaster.reports.spectra import SPECTRA_SHOWN, evaluation_page

        first = spectra.read_spectra(sources, medium=medium, fwhm=fwhm, limit=SPECTRA_SHOWN)
        save_page(evaluation_page(evaluation, loaded, first), report)
