"""The HTML report on the reproduction of He et al.'s LSTM paper."""

import numpy as np
import pandas as pd

from heliaster.flares.data.events.classes import CLASS_FLUX
from heliaster.flares.verification.curves import skill_curves
from heliaster.flares.verification.display import explain_intervals
from heliaster.papers.flare_lstm import plots
from heliaster.papers.flare_lstm.protocol import (
    BEST_PUBLISHED_F1,
    DISJOINT,
    OURS,
    OURS_FOR_F1,
    PUBLISHED,
    SIX_KEYWORDS,
    STORM,
    WITHIN,
    Reproduction,
)
from heliaster.reports.flare_comparison import SIMULATED, extent, named_scores
from heliaster.reports.flare_ranking import add_keyword_ranking
from heliaster.reports.flare_scores import charts, tables
from heliaster.reports.flare_scores.words import SCORES
from heliaster.reports.kit import axes
from heliaster.reports.kit.chart import Chart
from heliaster.reports.page import Page

QUICK = (
    "This is a quick run, in which the methods trained briefly on one sample a day for each region. It shows that the "
    "command works, and its scores are no test of the paper."
)
SHOWN = ("recall", "false_alarm_rate", "accuracy", "tss", "f1", "bss")

_AS_PUBLISHED = "lstm, as published"


def summary(result: Reproduction) -> str:
    """Return a few sentences for the terminal that compare the main results with the published ones."""
    seeds, scores = result.seeds, result.splits[STORM].scores.set_index("method")
    return (
        f"On SOLAR-STORM2, the LSTM was trained with {len(seeds)} random seeds. Its mean true skill statistic (TSS) is "
        f"{seeds['tss'].mean():.3f} (standard deviation {seeds['tss'].std():.3f}, from {seeds['tss'].min():.3f} to "
        f"{seeds['tss'].max():.3f}), and its mean recall is {seeds['recall'].mean():.3f}. The paper reports a TSS of "
        f"{PUBLISHED['tss']} and a recall of {PUBLISHED['recall']}.\n"
        f"Heliaster's method ensemble has a TSS of {scores.at[OURS, 'tss']:.3f} and an F1 score of "
        f"{scores.at[OURS, 'f1']:.2f}. With an alert threshold chosen for F1, its F1 score is "
        f"{scores.at[OURS_FOR_F1, 'f1']:.2f}. The best published F1 score on these years is {BEST_PUBLISHED_F1:.2f}."
    )


def page(result: Reproduction) -> Page:
    """Return the report, with the main finding, the scores under each split, the keyword ranking and two examples."""
    report = Page(
        "Flare forecasts by an LSTM: He et al., reproduced",
        "Each forecast is for a flare of class M1.0 or stronger within 48 hours.",
    )
    if result.quick:
        report.warn([QUICK])
    if result.splits[WITHIN].simulated:
        report.warn([SIMULATED])
    _add_finding(report, result)
    _add_storm(report, result)
    _add_inflation(report, result)
    report.heading("Keyword ranking")
    add_keyword_ranking(report, result.ranking)
    report.text(
        "The ranking is fitted to SOLAR-STORM2's training rows. The six methods use the paper's own keywords: "
        f"{', '.join(SIX_KEYWORDS)}."
    )
    report.heading("The paper's two cases")
    report.text(
        "The paper shows one forecast that an M flare followed, and one that none did. It gives their times but not "
        "their regions, so each case here is the largest region that had the same outcome at the nearest time. The "
        "LSTM was trained without that region."
    )
    for case in plots.illustrations(result):
        report.heading(f"{case.title}: the LSTM gave {case.probability:.0%}", 3)
        report.chart(_keyword_chart(case.keywords), _flare_chart(case.flares))
    return report


def _add_finding(report: Page, result: Reproduction) -> None:
    seeds, scores = result.seeds, result.splits[STORM].scores.set_index("method")
    report.finding(
        f"Over {len(seeds)} random seeds, the LSTM's true skill statistic is {seeds['tss'].mean():.3f} "
        f"(standard deviation {seeds['tss'].std():.3f}), and the paper reports {PUBLISHED['tss']}. Heliaster's "
        f"ensemble has {scores.at[OURS, 'tss']:.3f}."
    )
    rows = {
        _AS_PUBLISHED: pd.Series(PUBLISHED),
        f"lstm, mean of {len(seeds)} seeds": seeds.mean(),
        OURS: scores.loc[OURS],
        OURS_FOR_F1: scores.loc[OURS_FOR_F1],
    }
    titles = {name: SCORES[name].title for name in ("tss", "recall", "f1", "bss")}
    table = pd.DataFrame(rows).T[list(titles)].astype("float64").rename(columns=titles)
    formats = dict.fromkeys(titles.values(), "z.3f") | {titles["recall"]: ".2%"}
    report.table(table.reset_index(names="Method"), formats)
    report.text(
        "The true skill statistic rates the alerts, and the Brier skill score the probabilities: 0 is no skill, and "
        "1 is perfect. Recall is the share of flaring cases that had an alert, and the F1 score is the harmonic mean "
        f"of recall and precision. The best published F1 score on these years is {BEST_PUBLISHED_F1:.2f}."
    )


def _add_storm(report: Page, result: Reproduction) -> None:
    storm = result.splits[STORM]
    report.heading("Scores on the benchmark SOLAR-STORM2")
    report.text(
        f"{extent(storm)} {explain_intervals(storm.scores)} Epochs, calibration and thresholds come from held-out "
        "training regions. The ensemble uses all ten of the paper's keywords, and no flare history. The LSTM's row "
        "is for the seed 0."
    )
    report.table(tables.score_table(named_scores(storm), "Method", SHOWN))

    curves = skill_curves(plots.distinct_curves(result).cases, "method")
    roc = charts.roc_chart(curves)
    false_alarm_rate, recall = plots.PUBLISHED_ALERT
    roc.dot(false_alarm_rate, recall, "alarm")
    text = f"{_AS_PUBLISHED}\nRecall {recall:.2%}\nFalse-alarm rate {false_alarm_rate:.2%}"
    roc.read_out_points([false_alarm_rate], [recall], [text])
    roc.label([false_alarm_rate], [recall], ["as published"], "alarm beside")
    report.chart(
        roc,
        charts.reliability_chart(curves),
        caption="The dot on each ROC curve marks that method's alert threshold.",
    )

    with report.folded(f"The LSTM with each of {len(result.seeds)} seeds"):
        seeds = result.seeds
        table = tables.score_table(seeds.assign(name=seeds["seed"].astype("str")), "Seed", SHOWN)
        raw = {"Raw threshold": seeds["raw_threshold"], "Raw Brier skill score": seeds["raw_bss"]}
        report.table(table.assign(Epochs=seeds["epochs"], **raw), dict.fromkeys(raw, ".3f"))
        report.text(
            "The raw threshold is the alert threshold on the network's output before calibration, which is "
            f"{PUBLISHED['raw_threshold']} in the paper. The raw Brier skill score rates that output as if it were a "
            "probability."
        )


def _add_inflation(report: Page, result: Reproduction) -> None:
    report.heading("How much the paper's split overstates skill")
    report.text(
        "The paper splits the samples within regions: it tests on a random tenth of each region's samples. A test "
        "sample's neighbours in time stay in training, though they share 15 of its 16 records and nearly always its "
        "label. So a flexible method can score well just by recognising the region. The region-disjoint split "
        "forecasts the same test cases with models that were trained on other regions only. "
        f"{extent(result.splits[WITHIN])} {explain_intervals(result.splits[WITHIN].scores)}"
    )
    split_charts = [_split_chart(result, name) for name in plots.INFLATED]
    report.chart(*split_charts[:2])
    report.chart(*split_charts[2:])
    report.heading("Each score within regions minus the region-disjoint score", 3)
    inflation = result.inflation
    report.table(
        tables.difference_table(inflation.assign(name=inflation["method"]), "Method", plots.INFLATED)
    )
    for split in (WITHIN, DISJOINT):
        with report.folded(f"All scores, {split}"):
            report.table(tables.score_table(named_scores(result.splits[split]), "Method", SHOWN))


def _split_chart(result: Reproduction, name: str) -> Chart:
    """Return a chart of each method's score `name`, under the region-disjoint split and the split within regions."""
    disjoint, within = (result.splits[split].scores.set_index("method")[name] for split in (DISJOINT, WITHIN))
    chart = charts.rows_chart(SCORES[name].title, axes.numbers(disjoint, within), disjoint.index.tolist())
    chart.legend = {"C dot": DISJOINT, "M dot": WITHIN}
    places = np.arange(len(disjoint))
    chart.segments(disjoint, places, within, places, "faint")
    for values, split, style in ((disjoint, DISJOINT, "C"), (within, WITHIN, "M")):
        chart.dot(values, places, style)
        chart.read_out_points(
            values, places, (f"{method}, {split}\n{value:.3f}" for method, value in values.items())
        )
    return chart


def _keyword_chart(keywords: pd.DataFrame) -> Chart:
    """Return a chart of the SHARP keywords that the LSTM read for one example forecast."""
    x = axes.numbers(keywords.index, title="Hours from the forecast")
    chart = Chart(
        "The window that the LSTM read", x, axes.numbers(keywords, title="Keyword divided by its mean"), 160
    )
    chart.legend = {f"series-{place}": keyword for place, keyword in enumerate(keywords)}
    for style, keyword in chart.legend.items():
        chart.line(keywords.index, keywords[keyword], style)
    texts = (
        "\n".join([f"{hours:z.1f} h", *(f"{keyword} {value:.2f}" for keyword, value in row.dropna().items())])
        for hours, row in keywords.iterrows()
    )
    chart.read_out(keywords.index, texts)
    return chart


def _flare_chart(flares: pd.DataFrame) -> Chart:
    """Return a chart of the region's flares in the 48 hours after one example forecast."""
    ticks = [(hour, str(hour)) for hour in range(0, plots.HORIZON_H + 1, 12)]
    x = axes.Axis(0, plots.HORIZON_H, ticks, title="Hours from the forecast")
    classes = [(CLASS_FLUX[letter], letter) for letter in "CMX"]
    y = axes.Axis(*plots.FLUX_RANGE, classes, logarithmic=True, title="Class, as listed")
    chart = Chart("The region's flares that followed", x, y, 160)
    for letter, rows in flares.groupby(flares["goes_class"].str[0]):
        chart.stems(rows.index, rows["flux"], letter)
    chart.read_out(flares.index, map("{}\nafter {:.1f} h".format, flares["goes_class"], flares.index))
    if flares.empty:
        chart.label([plots.HORIZON_H / 2], [CLASS_FLUX["M"]], ["no flare"])
    return chart
