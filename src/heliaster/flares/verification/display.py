"""Tables of scores as text, for the terminal, a report or a paper."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

MAIN_SCORES = ("bss", "tss", "auc")
INTERVALS_EXPLAINED = (
    "Brackets hold 95% intervals, from leaving out one region at a time, or one solar rotation for the full "
    "disk. A score that is the same whichever is left out has no interval."
)

_LATEX_SCORES = {"bss": "BSS", "bss_difference": r"$\Delta$BSS", "tss": "TSS", "auc": "AUC"}
_LATEX_HEADERS = {"flare_class": "Class", "horizon_h": "Hours"}
_LATEX_ESCAPES = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a line break, LaTeX would take these for its options.
    "[": "{[}",
    "*": "{*}",
}


def with_intervals(scores: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Write the named scores as text such as "0.52 [0.45, 0.58]", from their `*_low` and `*_high` columns."""

    def as_text(value: float, low: float, high: float) -> str:
        if np.isnan(value):
            return ""
        return f"{value:z.2f}" if np.isnan(low) else f"{value:z.2f} [{low:z.2f}, {high:z.2f}]"

    columns = {
        name: list(map(as_text, scores[name], scores[f"{name}_low"], scores[f"{name}_high"])) for name in names
    }
    return pd.DataFrame(columns, index=scores.index)


def explain_intervals(scores: pd.DataFrame) -> str:
    """Say what the intervals in a table of scores are, or why it has none."""
    notes = sorted(scores["interval_note"].unique())
    return " ".join(note or INTERVALS_EXPLAINED for note in notes)


def latex_table(scores: pd.DataFrame, labels: Sequence[str], caption: str) -> str:
    """Return a LaTeX table of the main scores with their intervals. It needs no package.

    Parameters
    ----------
    labels : the columns of `scores` that say what each row is, such as its method. Their text is escaped.
    caption : plain text, to which the meaning of the scores and their intervals is added.
    """
    names = scores[list(labels)].astype("str").map(_escaped)
    counts = pd.DataFrame({"cases": scores["cases"], "flares": scores["hits"] + scores["misses"]}).map("{:,}".format)
    numbers = with_intervals(scores, list(_LATEX_SCORES)).map(lambda text: text and "$" + text.replace(" ", "~") + "$")
    header = [_LATEX_HEADERS.get(name, name.capitalize()) for name in [*names, *counts]]
    rows = pd.concat([names, counts, numbers], axis=1).to_numpy()
    meanings = "BSS is the Brier skill score, TSS the true skill statistic, and AUC the area under the ROC curve."
    lines = [
        r"\begin{table*}",
        r"\centering\small",
        rf"\caption{{{_escaped(f'{caption} {meanings} {explain_intervals(scores)}')}}}",
        rf"\begin{{tabular}}{{{'l' * len(labels)}rr{'c' * len(_LATEX_SCORES)}}}",
        r"\hline",
        " & ".join([*header, *_LATEX_SCORES.values()]) + r" \\",
        r"\hline",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\hline",
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _escaped(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f]+", " ", text).translate(str.maketrans(_LATEX_ESCAPES))
