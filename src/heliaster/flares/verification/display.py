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
_ALWAYS_SHOWN = ("forecaster", "method")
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
        name: list(map(as_text, scores[name], scores[f"{name}_low"], scores[f"{name}_high"]))
        for name in names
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
    labels : the columns of `scores` that say what each row is, such as its method. Their text is escaped. One
        that is the same in every row goes in the caption.
    caption : plain text, to which the meaning of the scores and their intervals is added.
    """
    headers = {name: _LATEX_HEADERS.get(name, name.capitalize()) for name in labels}
    shared = [name for name in labels if name not in _ALWAYS_SHOWN and scores[name].nunique() == 1]
    names = scores[[name for name in labels if name not in shared]].astype("str").map(_escaped)
    flares = (scores["hits"] + scores["misses"]).round().astype("int64")
    counts = pd.DataFrame({"Cases": scores["cases"], "Flares": flares})
    numbers = with_intervals(scores, list(_LATEX_SCORES)).map(_as_mathematics)
    # The reference differs from itself by nothing, which a reader need not be told.
    numbers.loc[scores["bss_difference"] == 0, "bss_difference"] = ""
    cells = pd.concat([names, counts.map("{:,}".format), numbers], axis=1).rename(
        columns=headers | _LATEX_SCORES
    )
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
        rf"\begin{{tabular}}{{{'l' * names.shape[1]}rr{'c' * len(_LATEX_SCORES)}}}",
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
    """Set a score in mathematics, where a minus sign is not a hyphen."""
    return score and f"${score.replace(' ', '~')}$"


def _escaped(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f]+", " ", text).translate(str.maketrans(_LATEX_ESCAPES))
