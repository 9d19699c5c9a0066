"""Report tables of flare scores. Each function takes a table of scores whose column `name` names the forecaster."""

from collections.abc import Sequence

import pandas as pd

from heliaster.flares.verification.display import MAIN_SCORES
from heliaster.reports.flare_scores.words import SCORES


def score_table(scores: pd.DataFrame, heading: str, names: Sequence[str] = MAIN_SCORES) -> pd.DataFrame:
    """Return a table with a row for each forecaster, and a column for each score in `names` with its 95% interval.

    `heading` is the title of the first column, such as "Method".
    """
    columns = {SCORES[name].title: _cells(scores, name, SCORES[name].format) for name in names}
    return pd.DataFrame({heading: scores["name"], **columns})


def difference_table(scores: pd.DataFrame, heading: str, names: Sequence[str] = MAIN_SCORES) -> pd.DataFrame:
    """Return a table like `score_table`, of each forecaster's scores minus the reference's scores."""
    columns = {
        f"{SCORES[name].title}, difference": _cells(scores, f"{name}_difference", f"+{SCORES[name].format}")
        for name in names
    }
    return pd.DataFrame({heading: scores["name"], **columns})


def every_score(scores: pd.DataFrame) -> pd.DataFrame:
    """Return a table with a row for each score, a column for each forecaster, and a column that explains the
    score.
    """
    rows = [
        [score.title, *_cells(scores, name, score.format), score.meaning] for name, score in SCORES.items()
    ]
    return pd.DataFrame(rows, columns=["Score", *scores["name"], "Meaning"])


def case_counts(scores: pd.DataFrame) -> pd.DataFrame:
    """Return each forecaster's number of cases, and the number of those cases that a flare followed."""
    flared = (scores["hits"] + scores["misses"]).round().astype("int64")
    return pd.DataFrame({"Cases": scores["cases"], "Cases that flared": flared})


def _cells(scores: pd.DataFrame, column: str, spec: str) -> list[str | None]:
    """Format each score as "0.52 [0.45, 0.58]", or as "0.52" if it has no interval. An undefined score is None."""
    cells: list[str | None] = []
    for value, low, high in scores.reindex(columns=[column, f"{column}_low", f"{column}_high"]).to_numpy():
        if pd.isna(value):
            cells.append(None)
        elif pd.isna(low):
            cells.append(f"{value:{spec}}")
        else:
            cells.append(f"{value:{spec}} [{low:{spec}}, {high:{spec}}]")
    return cells
