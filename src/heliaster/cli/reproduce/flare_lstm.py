"""The command `heliaster reproduce flare-lstm`, which repeats the experiment of He et al.'s LSTM paper."""

from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.messages import say
from heliaster.cli.output import check_outputs, save, save_page, show


def flare_lstm(
    data: Annotated[
        Path,
        typer.Option(
            metavar="FOLDER",
            help="The folder of flare data. It must hold the benchmark SOLAR-STORM2 in papers_split/, SHARP records in "
            "sharp/ and a flare list in events/.",
        ),
    ],
    out: Annotated[
        Path,
        typer.Option(
            metavar="FOLDER", help="The folder to write the tables, the plots and the HTML report to."
        ),
    ],
    quick: Annotated[
        bool,
        typer.Option("--quick", help="Train briefly on few samples, only to check that the command runs."),
    ] = False,
) -> None:
    """Reproduce He et al.'s forecasts of M flares by an LSTM network on SHARP keywords.

    The LSTM and five baseline methods are tested on the benchmark SOLAR-STORM2, on the paper's random split within
    each region, and on regions that were left out of training.
    """
    from heliaster.core.files import replacing
    from heliaster.papers.flare_lstm.page import QUICK, SHOWN, page, summary
    from heliaster.papers.flare_lstm.plots import figures
    from heliaster.papers.flare_lstm.protocol import reproduce

    check_outputs([out / "report.html"], [])
    result = reproduce(data, quick)
    scores = result.scores
    plots = figures(result)
    tables = {
        "scores": scores,
        "seeds": result.seeds,
        "inflation": result.inflation,
        "ranking": result.ranking.table,
    }
    for name, table in tables.items():
        save(table, out / f"{name}.csv")
    for name, figure in plots.items():
        with replacing(out / f"{name}.png") as draft:
            figure.savefig(draft, format="png", dpi=110)
    save_page(page(result), out / "report.html")
    show(scores[["split", "method", *SHOWN]], formats=dict.fromkeys(SHOWN, ".3f"))
    say(summary(result))
    if quick:
        say(QUICK)
