"""The page that sets the reproduced kernel ridge paper beside the published one."""

from heliaster.papers.spectra_krr.protocol import LABELS, PUBLISHED_TEFF_MAE, Reproduction
from heliaster.reports.page import Page
from heliaster.reports.spectra.evaluation import amount, comparison_charts
from heliaster.spectra.display import title

QUICK = "A quick run: 3 splits of at most 400 stars. It only shows that the protocol runs."
_METHODS = {"krr": "Kernel ridge", "svr": "Support vector regression"}
_SUMMARY_TITLES = {
    "method": "Method",
    "label": "Label",
    "mae": "Mean absolute error",
    "mae_sd": "Its standard deviation between splits",
    "mse": "Mean squared error (unit squared)",
    "published_mae": "Published mean absolute error",
}
_REFIT_TITLES = {
    "label": "Label",
    "mae_pca_once": "Mean absolute error, fitted once",
    "mae_pca_per_split": "Mean absolute error, fitted to each training set",
}


def page(result: Reproduction) -> Page:
    """Return the finding, the paper's tables and its plots."""
    splits = result.splits["split"].max()
    report = Page(
        "Stellar parameters by kernel ridge", f"{splits} random 70/30 splits of {result.stars:,} stars."
    )
    if result.quick:
        report.notice(QUICK)
    _add_summary(report, result)
    for method, name in _METHODS.items():
        report.heading(name)
        report.text("The test stars of the first split.")
        for label in LABELS:
            report.chart(*comparison_charts(result.first_split[method], label))
    report.heading("Principal components fitted once")
    report.text(
        "As in the paper, PCA comes before the splits and sees the flux of test stars, though not their labels. "
        "Fixed features also let one matrix inverse serve every split. The table compares that with PCA fitted "
        "to each training set, for kernel ridge on the first splits."
    )
    refit = result.pca_refit.assign(label=result.pca_refit["label"].map(title)).rename(columns=_REFIT_TITLES)
    report.table(refit, dict.fromkeys(refit.columns[1:], ".4g"))
    return report


def _add_summary(report: Page, result: Reproduction) -> None:
    summary = result.summary
    teff = summary[summary["label"] == "teff"].set_index("method")["mae"]
    report.finding(
        f"The mean absolute error in Teff is {amount(teff['krr'], 'teff')} with kernel ridge and "
        f"{amount(teff['svr'], 'teff')} with support vector regression. The paper has "
        f"{amount(PUBLISHED_TEFF_MAE['krr'], 'teff')} and {amount(PUBLISHED_TEFF_MAE['svr'], 'teff')}."
    )
    spelt = summary.assign(method=summary["method"].map(_METHODS), label=summary["label"].map(title))
    report.table(spelt[list(_SUMMARY_TITLES)].rename(columns=_SUMMARY_TITLES))
    report.text(
        "Errors are means over the splits. The published ones come from 20,000 DR5 spectra, 14,000 of them for "
        "training, so they are not of the same stars."
    )
