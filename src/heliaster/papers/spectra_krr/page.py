"""The HTML report that compares the reproduced results of the kernel ridge paper with the published results."""

from heliaster.papers.spectra_krr.protocol import LABELS, PUBLISHED_TEFF_MAE, Reproduction
from heliaster.reports.page import Page
from heliaster.reports.spectra.evaluation import amount, comparison_charts
from heliaster.spectra.display import title

QUICK = (
    "This was a quick run, with 3 splits of at most 400 stars. It shows that the protocol runs, but its errors should "
    "not be compared with the paper's."
)
_METHODS = {"krr": "Kernel ridge", "svr": "Support vector regression"}
_SUMMARY_TITLES = {
    "method": "Method",
    "label": "Label",
    "mae": "Mean absolute error",
    "mae_sd": "Standard deviation of that error between splits",
    "mse": "Mean squared error (unit squared)",
    "published_mae": "Published mean absolute error",
}
_REFIT_TITLES = {
    "label": "Label",
    "mae_pca_once": "Mean absolute error, PCA fitted once",
    "mae_pca_per_split": "Mean absolute error, PCA fitted to each training set",
}


def page(result: Reproduction) -> Page:
    """Return the report of a reproduction: its main finding, the paper's tables of errors, and the paper's plots."""
    splits = result.splits["split"].max()
    report = Page(
        "Stellar parameters by kernel ridge",
        f"{result.stars:,} stars were split at random {splits} times, into 70% for training and 30% for testing.",
    )
    if result.quick:
        report.notice(QUICK)
    _add_summary(report, result)
    for method, name in _METHODS.items():
        report.heading(name)
        report.text(
            "These charts compare the measured and the known parameters of the first split's test stars."
        )
        for label in LABELS:
            report.chart(*comparison_charts(result.first_split[method], label))
    report.heading("Principal components fitted once")
    report.text(
        "As in the paper, the principal component analysis (PCA) is fitted once, before the stars are split. It "
        "therefore uses the spectra of the test stars, though not their parameters. This also lets one matrix inverse "
        "serve every split. The table shows how kernel ridge's errors change, over the first few splits, if the PCA "
        "is fitted to the training stars alone."
    )
    refit = result.pca_refit.assign(label=result.pca_refit["label"].map(title)).rename(columns=_REFIT_TITLES)
    report.table(refit, dict.fromkeys(refit.columns[1:], ".4g"))
    return report


def _add_summary(report: Page, result: Reproduction) -> None:
    """Add the main finding and the table of errors to the report."""
    summary = result.summary
    teff = summary[summary["label"] == "teff"].set_index("method")["mae"]
    report.finding(
        f"The mean absolute error in Teff is {amount(teff['krr'], 'teff')} with kernel ridge and "
        f"{amount(teff['svr'], 'teff')} with support vector regression. The paper has "
        f"{amount(PUBLISHED_TEFF_MAE['krr'], 'teff')} and {amount(PUBLISHED_TEFF_MAE['svr'], 'teff')}."
    )
    readable = summary.assign(method=summary["method"].map(_METHODS), label=summary["label"].map(title))
    report.table(readable[list(_SUMMARY_TITLES)].rename(columns=_SUMMARY_TITLES))
    report.text(
        "Each error is averaged over the splits. The published errors are for other stars: the paper used 20,000 "
        "LAMOST DR5 spectra, and trained on 14,000 of them."
    )
