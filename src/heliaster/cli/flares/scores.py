"""How `verify` and `compare` write their scores."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from heliaster.cli.messages import say
from heliaster.cli.output import save
from heliaster.core.files import write_text

if TYPE_CHECKING:
    from heliaster.flares import Comparison, Verification


def _known_format(path: Path | None) -> Path | None:
    if path is not None and not _is_latex(path):
        from heliaster.tables import check_format

        check_format(path)
    return path


def _is_latex(path: Path) -> bool:
    return path.suffix.lower() == ".tex"


ScoresOut = Annotated[
    Path | None,
    typer.Option(
        help="Write every score here, as .csv, .parquet, .json, .ecsv or .fits, or the main ones as a LaTeX table "
        "in a .tex file.",
        callback=_known_format,
    ),
]


def save_scores(result: "Comparison | Verification", out: Path) -> None:
    """Write the scores in the format that the file's extension names, and say so."""
    if _is_latex(out):
        write_text(out, result.latex())
        say(f"Wrote a LaTeX table to {out}.")
    else:
        save(result.scores, out)
