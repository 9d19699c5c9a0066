"""The page that sets the reproduced kernel ridge paper beside the published one."""

from heliaster.papers.spectra_krr.protocol import LABELS, Reproduction
from heliaster.reports.page import Page
from heliaster.spectra.plots import plot_comparison

QUICK = "A quick run: 3 splits of at most 400 stars. It only shows that the protocol runs."


def page(result: Reproduction) -> Page:
    """Show the paper's tables and plots."""
    splits = result.splits["split"].max()
    report = Page(
        "Stellar parameters by kernel ridge", f"{splits} random 70/30 splits of {result.stars:,} stars."
    )
    if result.quick:
        report.notice(QUICK)
    report.text("The published errors come from 20,000 DR5 spectra, 14,000 of them for training.")
    report.table(result.summary)
    for method, title in (("krr", "Kernel ridge"), ("svr", "Support vector regression")):
        report.heading(title)
        report.figure(
            plot_comparison(result.first_split[method], LABELS), "The test stars of the first split."
        )
    report.heading("Principal components fitted once")
    report.text(
        "As in the paper, PCA comes before the splits and sees the flux of test stars, though not their labels. "
        "Fixed features also let one matrix inverse serve every split. Fitting PCA to each training set gives:"
    )
    report.table(result.pca_refit, dict.fromkeys(result.pca_refit.columns[1:], ".4g"))
    return report
