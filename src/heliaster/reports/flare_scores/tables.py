"""Tables of scores with their full names. Each takes rows of scores that have the `name` of their forecaster."""

from collections.abc import Sequence

import pandas as pd

from heliaster.flares.verification.display import MAIN_SCORES
from heliaster.reports.flare_scores.words import SCORES


def score_table(scores: pd.DataFrame, heading: str, names: Sequence[str] = MAIN_SCORES) -> pd.DataFrame:
    """Return a row for each forecaster under `heading`, and a column for each named score with its interval."""
    columns = {SCORES[name].title: _cells(scores, name, SCORES[name].format) for name in names}
    return pd.DataFrame({heading: scores["name"], **columns})


def difference_table(scores: pd.DataFrame, heading: str, names: Sequence[str] = MAIN_SCORES) -> pd.DataFrame:
    """Return `score_table` for the differences from the reference."""
    columns = {
        f"{SCORES[name].title}, difference": _cells(scores, f"{name}_difference", f"+{SCORES[name].format}")
        for name in names
    }
    return pd.DataFrame({heading: scores["name"], **columns})


def every_score(scores: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each score with its meaning, and a column for each forecaster."""
    rows = [
        [score.title, *_cells(scores, name, score.format), score.meaning] for name, score in SCORES.items()
    ]
    return pd.DataFrame(rows, columns=["Score", *scores["name"], "Meaning"])


def case_counts(scores: pd.DataFrame) -> pd.DataFrame:
    """Return the columns that say how much each row rests on."""
    flared = (scores["hits"] + scores["misses"]).round().astype("int64")
    return pd.DataFrame({"Cases": scores["cases"], "Cases that flared": flared})


def _cells(scores: pd.DataFrame, column: str, spec: str) -> list[str | None]:
    """Spell each value as "0.52 [0.45, 0.58]", or alone if it has no interval, or as None if it is undefined."""
    cells: list[str | None] = []
    for value, low, high in scores.reindex(columns=[column, f"{column}_low", f"{column}_high"]).to_numpy():
        if pd.isna(value):
            cells.append(None)
        elif pd.isna(low):
            cells.append(f"{value:{spec}}")
        else:
            cells.append(f"{value:{spec}} [{low:{spec}}, {high:{spec}}]")
    return cells
