"""Tables of scores formatted as text, for the terminal, for reports and for LaTeX."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

MAIN_SCORES = ("bss", "tss", "auc")
INTERVALS_EXPLAINED = (
    "Brackets hold 95% confidence intervals. They come from scoring again with one region left out at a "
    "time, or one solar rotation for the full disk. A score that never changes when a region is left out "
    "has no interval."
)

_LATEX_SCORES = {"bss": "BSS", "bss_difference": r"$\Delta$BSS", "tss": "TSS", "auc": "AUC"}
_LATEX_HEADERS = {"flare_class": "Class", "horizon_h": "Hours"}
_ALWAYS_SHOWN = ("forecaster", "method")
_LATEX_ESCAPES = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, LaTeX would read these characters as options of the line break before them.
    "[": "{[}",
    "*": "{*}",
}


def with_intervals(scores: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Return the scores in `names` as text with their confidence intervals, such as "0.52 [0.45, 0.58]".

    A score that has no interval is written alone, and a score that is NaN becomes an empty string.
    """

    def as_text(value: float, low: float, high: float) -> str:
        if np.isnan(value):
            return ""
        return f"{value:z.2f}" if np.isnan(low) else f"{value:z.2f} [{low:z.2f}, {high:z.2f}]"

    columns = {
        name: list(map(as_text, scores[name], scores[f"{name}_low"], scores[f"{name}_high"]))
        for name in names
    }
    return pd.DataFrame(columns, index=scores.index)


def explain_intervals(scores: pd.DataFrame) -> str:
    """Return the sentences that explain the confidence intervals in a table of scores, or why there are none."""
    notes = sorted(scores["interval_note"].unique())
    return " ".join(note or INTERVALS_EXPLAINED for note in notes)


def latex_table(scores: pd.DataFrame, labels: Sequence[str], caption: str) -> str:
    """Return a LaTeX table of the BSS, TSS and AUC with their confidence intervals. The table needs no package.

    Parameters
    ----------
    scores
        A table like `Verification.scores` or `Comparison.scores`.
    labels
        The columns of `scores` that identify a row, such as "method". A column that has the same value in
        every row is moved to the caption.
    caption
        The start of the caption, as plain text. Sentences that explain the scores and the intervals are
        added.
    """
    headers = {name: _LATEX_HEADERS.get(name, name.capitalize()) for name in labels}
    shared = [name for name in labels if name not in _ALWAYS_SHOWN and scores[name].nunique() == 1]
    names = scores[[name for name in labels if name not in shared]].astype("str").map(_escaped)
    flares = (scores["hits"] + scores["misses"]).round().astype("int64")
    counts = pd.DataFrame({"Cases": scores["cases"], "Flares": flares})
    numbers = with_intervals(scores, list(_LATEX_SCORES)).map(_as_mathematics)
    # The reference's difference from itself is always zero, so its cell stays empty.
    numbers.loc[scores["bss_difference"] == 0, "bss_difference"] = ""
    cells = pd.concat([names, counts.map("{:,}".format), numbers], axis=1)
    cells = cells.rename(columns=headers | _LATEX_SCORES)
    alignment = "l" * names.shape[1] + "rr" + "c" * len(_LATEX_SCORES)
    sentences = [
        caption,
        *(f"{headers[name]}: {scores[name].iloc[0]}." for name in shared),
        "BSS is the Brier skill score, TSS the true skill statistic, and AUC the area under the ROC curve.",
        explain_intervals(scores),
    ]
    lines = [
        r"\begin{table*}",
        r"\centering\small",
        rf"\caption{{{_escaped(' '.join(sentences))}}}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\hline",
        " & ".join(cells.columns) + r" \\",
        r"\hline",
        *(" & ".join(row) + r" \\" for row in cells.to_numpy()),
        r"\hline",
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _as_mathematics(score: str) -> str:
    """Put a score in LaTeX's math mode, so that a minus sign is not printed as a hyphen."""
    return f"${score.replace(' ', '~')}$" if score else ""


def _escaped(text: str) -> str:
    """Return plain text on one line, with LaTeX's special characters escaped."""
    return re.sub(r"[\s\x00-\x1f]+", " ", text).translate(str.maketrans(_LATEX_ESCAPES))
