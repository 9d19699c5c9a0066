"""Print and write the scores of flare forecasts, for the commands `train`, `verify` and `compare`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from heliaster.cli.messages import say
from heliaster.cli.output import known_format, save, show
from heliaster.core.files import write_text

if TYPE_CHECKING:
    import pandas as pd

    from heliaster.flares import Comparison, Verification

_SCORE_MEANINGS = {
    "bss": "Brier skill score of the probabilities: 0 is no better than the average flare rate, and 1 is perfect.",
    "hss": "Heidke skill score of the alerts: 0 is no better than chance, and 1 is perfect.",
    "tss": "True skill statistic of the alerts, the hit rate minus the false alarm rate: 0 is no skill, 1 is perfect.",
    "auc": "Area under the ROC curve, for how well the cases are ranked: 0.5 is no skill, and 1 is perfect.",
}
_HEADERS = {name: name.upper() for name in _SCORE_MEANINGS} | {"bss_seed_std": "BSS spread over seeds"}


def show_scores(table: "pd.DataFrame", title: str, formats: Mapping[str, str] | None = None) -> None:
    """Print a table of scores, with the usual abbreviation of each score as its header."""
    formats = {_HEADERS.get(name, name): text for name, text in (formats or {}).items()}
    show(table.rename(columns=_HEADERS), title, formats)


def explain_scores(names: Iterable[str]) -> None:
    """Print the full name and the range of each score among `names`, such as "bss"."""
    say("\nWhat the scores mean:")
    for name in names:
        if name in _SCORE_MEANINGS:
            say(f"  {_HEADERS[name]}  {_SCORE_MEANINGS[name]}")


def _known_format(path: Path | None) -> Path | None:
    """Return the path for the scores, and refuse it if its extension is neither .tex nor a table format's."""
    return path if path is None or _is_latex(path) else known_format(path)


def _is_latex(path: Path) -> bool:
    return path.suffix.lower() == ".tex"


ScoresOut = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Write all the scores to this file, as .csv, .parquet, .json, .ecsv or .fits. A .tex file gets a LaTeX "
        "table of the main scores.",
        callback=_known_format,
    ),
]


def save_scores(result: "Comparison | Verification", out: Path) -> None:
    """Write the scores to the file `out`, in the format that its extension names, and tell the user."""
    if _is_latex(out):
        write_text(out, result.latex())
        say(f"Wrote a LaTeX table to {out}.")
    else:
        save(result.scores, out)
