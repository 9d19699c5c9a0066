"""The report of the multimodal paper's reproduction, which compares the measured gain with the paper's claim."""

import numpy as np
import pandas as pd

from heliaster.flares.comparison.result import Comparison
from heliaster.flares.verification.display import explain_intervals, with_intervals
from heliaster.flares.verification.metrics import score
from heliaster.papers.flare_multimodal.protocol import (
    CAUSAL_FUSION,
    PAPERS_FUSION,
    SEEDS,
    SINGLE_MODELS,
    SIZES,
    Reproduction,
)
from heliaster.reports.flare_comparison import SIMULATED, extent
from heliaster.reports.kit import axes
from heliaster.reports.kit.chart import Chart
from heliaster.reports.magnetograms import add_attention
from heliaster.reports.page import Page
from heliaster.tables import iso

_PAPERS_SCORES = {
    "f1": "F1",
    "recall": "Recall",
    "false_alarm_ratio": "False-alarm ratio",
    "accuracy": "Proportion correct",
}
_FUSIONS = ("either CNN", "fusion, published", PAPERS_FUSION, "fusion, causal", CAUSAL_FUSION)
_CLAIMED_GAIN = 0.078
_ROW_PIXELS = 34


def papers_table(comparison: Comparison) -> pd.DataFrame:
    """Return the paper's four scores of each model with their intervals, as text."""
    return _table(comparison, (*SINGLE_MODELS, *_FUSIONS), _PAPERS_SCORES)


def trainings_table(comparison: Comparison) -> pd.DataFrame:
    """Return the scores of each training of each single model.

    `alerted` is the share of cases with an alert. `f1_matched` is the F1 if the model alerts on its riskiest cases,
    as many as were followed by a flare. That uses the test labels, so it is a diagnostic and not a forecast's score.
    """
    cases = comparison.cases[comparison.cases["method"].isin(SINGLE_MODELS)]
    rows = []
    for (method, fold, seed), run in cases.groupby(["method", "fold", "seed"]):
        happened = run["happened"].to_numpy()
        probability = run["probability"].to_numpy()
        scores = score(happened, probability, run["alert"].to_numpy())
        riskiest = run["probability"].rank(method="first", ascending=False) <= happened.sum()
        matched = score(happened, probability, riskiest.to_numpy())
        rows.append(
            {
                "method": method,
                "fold": fold,
                "seed": seed,
                "alerted": run["alert"].mean(),
                "f1": scores["f1"],
                "f1_matched": matched["f1"],
                "auc": scores["auc"],
            }
        )
    return pd.DataFrame(rows).round(3)


def size_note(size: str) -> str:
    """Return sentences that state the image sizes, epochs and cases of a run, beside the paper's own."""
    networks = SIZES[size].networks
    note = (
        f"ResNet34 ran at {networks.resnet_size} pixels and Inception V4 at {networks.inception_size}, from random "
        f"weights, with {len(SEEDS)} seeds. Epochs: {networks.epochs} for images and {networks.keyword_epochs} for "
        "keywords. "
    )
    if size == "full":
        return note + "Those are the paper's sizes and epochs."
    note += f"Training kept one case of each HARP in {SIZES[size].training_hours} hours. "
    if size == "quick":
        return note + "This run only checks the protocol, and measures nothing."
    return note + "That is a reduced size: the paper has 128 and 512 pixels, 40 epochs, and every case."


def finding(comparison: Comparison, size: str) -> str:
    """Return sentences that say whether fusion raised F1 as the paper claims, judged by the gain's interval."""
    best = _best_single_model(comparison)
    gain, low, high = _gain_of_fusion(best)
    claimed = _CLAIMED_GAIN * best["f1"]
    if size == "quick":
        answer = "A quick run is too short to test the paper's gain of 7.8% in F1."
    elif high < claimed:
        answer = "Fusion did not raise F1 by the paper's 7.8%."
    elif low > claimed:
        answer = "Fusion raised F1 by at least the paper's 7.8%."
    else:
        answer = "This run neither confirms nor rules out the paper's gain of 7.8% in F1."
    return (
        f"{answer} The fusion has an F1 of {best['f1'] + gain:z.2f}, and the best single model ({best.name}) has "
        f"{best['f1']:.2f}."
    )


def gains(comparison: Comparison) -> str:
    """Return sentences that give the fusion's gain in F1, and the part of it that comes from looking ahead."""
    best = _best_single_model(comparison)
    causal = comparison.scores.set_index("method").loc[CAUSAL_FUSION]
    return (
        f"The claim is a gain in F1 of {_CLAIMED_GAIN * best['f1']:+.3f} over the best single model. The measured "
        f"gain is {_gain_in_words(best)}. With rules that read no later frame, the fusion has an F1 of "
        f"{causal['f1']:.3f}, so looking ahead is worth {_gain_in_words(causal)}."
    )


def page(result: Reproduction) -> Page:
    """Build the report: the finding, the scores, the scores of each training, and where the networks looked."""
    comparison = result.comparison
    report = Page("The multimodal flare forecast, reproduced", f"{result.data.description}.")
    report.finding(finding(comparison, result.size))
    report.text(gains(comparison))
    if comparison.simulated:
        report.notice(SIMULATED)
    report.notice(size_note(result.size))
    report.chart(_f1_chart(comparison))

    report.heading("The paper's scores")
    report.text(
        f"The forecast is of M flares or stronger within 48 hours. {extent(comparison)} Scores are means over the "
        f"seeds. {explain_intervals(comparison.scores)}"
    )
    report.table(papers_table(comparison))
    report.text(
        "The published rules count and fill over a region's whole life, so they read later frames. The causal "
        "rules do not, and only they can be used in a forecast."
    )
    report.heading("The LSTM beside the convolutional networks")
    skill = {"tss": "TSS", "auc": "AUC", "bss": "Brier skill"}
    report.table(_table(comparison, (*SINGLE_MODELS, "lstm"), skill))
    _add_trainings(report, comparison)
    _add_riskiest_images(report, result)
    return report


def _f1_chart(comparison: Comparison) -> Chart:
    """Draw the F1 and its interval for the single models and the two forms of the whole fusion."""
    names = {name: name for name in SINGLE_MODELS}
    names |= {PAPERS_FUSION: "published fusion", CAUSAL_FUSION: "causal fusion"}
    scores = comparison.scores.set_index("method").loc[list(names)]
    claimed = (1 + _CLAIMED_GAIN) * _best_single_model(comparison)["f1"]
    chart = Chart(
        "F1 of each model",
        x=axes.numbers(0, scores["f1"], scores["f1_high"], claimed, title="F1"),
        y=axes.categories(list(names.values()), reverse=True),
        height=_ROW_PIXELS * len(names),
        legend={"ahead": "F1 and its 95% interval", "alarm dashed": "what the paper claims for fusion"},
    )
    places = np.arange(len(names))
    chart.segments(claimed, -0.5, claimed, len(names) - 0.5, "alarm dashed")
    chart.segments(scores["f1_low"], places, scores["f1_high"], places, "ahead")
    chart.dot(scores["f1"], places, "ahead")
    chart.read_out_points(scores["f1"], places, map("{}\n{:.2f}".format, names.values(), scores["f1"]))
    return chart


def _add_trainings(report: Page, comparison: Comparison) -> None:
    report.heading("Each training")
    report.text(
        "A model alerts where its probability exceeds one half. With rare flares few cases reach that, so F1 can "
        "differ widely between trainings that rank the cases equally well. The matched F1 alerts on as many cases "
        "as were followed by a flare, and so leaves that threshold out."
    )
    headings = {"method": "Model", "fold": "Fold", "seed": "Seed", "alerted": "Cases with an alert"}
    headings |= {"f1": "F1", "f1_matched": "Matched F1", "auc": "AUC"}
    formats = {"Cases with an alert": ".1%", "F1": ".2f", "Matched F1": ".2f", "AUC": ".2f"}
    table = trainings_table(comparison).rename(columns=headings)
    with report.folded(f"All {len(table)} trainings"):
        report.table(table, formats)


def _add_riskiest_images(report: Page, result: Reproduction) -> None:
    test = result.their_test_cases
    risk = result.networks.networks_[0].scores(test.samples)
    cases = test.samples.table.assign(risk=risk, image=test.samples.images)
    images = []
    for flared, rows in cases.groupby(test.labels == 1):
        case = rows.loc[rows["risk"].idxmax()]
        outcome = "a flare" if flared else "no flare"
        images.append((f"HARP {case['harpnum']}: {outcome}\n{iso(case['issue_time'])}", case["image"]))
    subject = "the test images that ResNet34 found riskiest, with and without a flare in the next 48 hours"
    add_attention(report, result.networks, images, subject)


def _table(comparison: Comparison, methods: tuple[str, ...], headings: dict[str, str]) -> pd.DataFrame:
    """Return the scores that `headings` names, with their intervals, for these methods."""
    scores = comparison.scores.set_index("method").loc[list(methods)].reset_index()
    table = with_intervals(scores, tuple(headings))[list(headings)].rename(columns=headings)
    return pd.DataFrame({"Model": methods}).join(table)


def _best_single_model(comparison: Comparison) -> pd.Series:
    """Return the row of scores of the single model that has the highest F1."""
    singles = comparison.scores.set_index("method").loc[list(SINGLE_MODELS)]
    return singles.loc[singles["f1"].idxmax()]


def _gain_of_fusion(other: pd.Series) -> tuple[float, float, float]:
    """Return the published fusion's F1 minus the F1 in the row of scores `other`, and the 95% interval's ends."""
    return -other["f1_difference"], -other["f1_difference_high"], -other["f1_difference_low"]


def _gain_in_words(other: pd.Series) -> str:
    gain, low, high = _gain_of_fusion(other)
    return f"{gain:+z.3f}" if np.isnan(low) else f"{gain:+z.3f} (95% interval {low:+z.3f} to {high:+z.3f})"
