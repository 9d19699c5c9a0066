"""The page that sets the reproduced multimodal paper beside its claim."""

import numpy as np
import pandas as pd

from heliaster.flares.verification.display import explain_intervals
from heliaster.papers.flare_multimodal.protocol import PAPERS_FUSION, SINGLE_MODELS, Reproduction
from heliaster.reports.flare_comparison import extent, score_table
from heliaster.reports.magnetograms import add_attention
from heliaster.reports.page import Page
from heliaster.tables import iso

_PAPERS_SCORES = {
    "f1": "F1",
    "recall": "recall",
    "false_alarm_ratio": "false-alarm ratio",
    "accuracy": "proportion correct",
}
_FUSIONS = ("fusion, published", PAPERS_FUSION, "fusion, causal", "fusion, causal, post-processed")
_ROWS = (*SINGLE_MODELS, "lstm", "either CNN", *_FUSIONS, "ensemble", "calibrated fusion")
_WITH_PROBABILITY = (*SINGLE_MODELS, "lstm", "ensemble", "calibrated fusion")
_ENOUGH_FLARING_REGIONS = 20


def papers_table(result: Reproduction) -> pd.DataFrame:
    """Return the paper's four scores of each model with their intervals, as text."""
    return _table(result, _ROWS, _PAPERS_SCORES)


def size_note(result: Reproduction) -> str:
    """Say at what size the networks ran."""
    networks = result.networks
    note = (
        f"ResNet34 ran at {networks.resnet_size} pixels and Inception V4 at {networks.inception_size}, from "
        f"random weights, and the keyword network on {len(networks.keywords)} keywords. Epochs: "
        f"{networks.epochs} for images and {networks.keyword_epochs} for keywords. "
    )
    return (
        note
        + {
            "full": "Those are the paper's sizes and epochs.",
            "reduced": "That is a reduced size: the paper has 128 and 512 pixels, and 40 and 100 epochs.",
            "quick": "This run kept one case in six hours. It checks the protocol, and measures nothing.",
        }[result.size]
    )


def verdict(result: Reproduction) -> str:
    """Set the fusion's gain in F1 beside the paper's claim."""
    scores = result.comparison.scores.set_index("method")
    name = scores.loc[list(SINGLE_MODELS), "f1"].idxmax()
    best, fused = scores.loc[name], scores.at[PAPERS_FUSION, "f1"]
    low, high = -best["f1_difference_high"], -best["f1_difference_low"]
    interval = "" if np.isnan(low) else f", with a 95% interval from {low:+z.2f} to {high:+z.2f}"
    return (
        f"The paper claims at least 7.8% more F1 from fusion than from any single model. Here its fusion has F1 "
        f"{fused:.2f}, and the best single model ({name}) {best['f1']:.2f}: a change of {fused - best['f1']:+.2f}"
        f"{interval}."
    )


def page(result: Reproduction) -> Page:
    """Return the scores, and two test magnetograms with where the networks looked."""
    training, test = result.data.training, result.data.test
    report = Page("The multimodal flare forecast, reproduced", f"{result.data.description}.")
    report.notice(size_note(result))
    if len(np.unique(test.groups[test.labels == 1])) < _ENOUGH_FLARING_REGIONS:
        report.notice("Too few test regions flared to show or to rule out any model's skill.")
    report.heading("M flares or stronger within 48 hours")
    report.text(
        f"{extent(result.comparison)} Training had {len(training):,} cases of {training.groups.max() + 1:,} other "
        f"regions. {explain_intervals(result.comparison.scores)} The luck of the seed is not counted."
    )
    report.table(papers_table(result))
    report.text(verdict(result))
    report.text(
        "The published rules count and fill over a region's whole life, so they read later frames. The causal "
        "rules do not, and only they can be forecast with. The calibrated fusion corrects Heliaster's "
        "ensemble, trained on these cases without flare history, by a ResNet34 and a keyword network of its own."
    )
    report.heading("The LSTM beside the convolutional networks")
    report.table(_table(result, _WITH_PROBABILITY, {"tss": "TSS", "auc": "AUC", "bss": "Brier skill"}))
    report.heading("Where the networks looked")
    cases = test.samples.table.assign(risk=result.networks.networks_[0].scores(test.samples))
    for flared, rows in cases.join(test.samples.latest(["image"])).groupby(test.labels == 1):
        case = rows.loc[rows["risk"].idxmax()]
        title = (
            f"HARP {case['harpnum']} at {iso(case['issue_time'])}, ResNet34's riskiest test case "
            f"that {'a' if flared else 'no'} flare followed"
        )
        add_attention(report, result.networks, case["image"], title)
    return report


def _table(result: Reproduction, methods: tuple[str, ...], scores: dict[str, str]) -> pd.DataFrame:
    table = score_table(result.comparison, tuple(scores)).set_axis(["method", *scores.values()], axis=1)
    return table.set_index("method").loc[list(methods)].reset_index()
