"""Write an outlook's page and data files."""

from pathlib import Path

from heliaster import __version__
from heliaster.core.files import PathLike, write_text
from heliaster.flares.samples.labels import HORIZONS
from heliaster.outlook.json_text import json_text
from heliaster.outlook.page import outlook_page
from heliaster.outlook.result import Outlook
from heliaster.outlook.scoreboard import scoreboard_xml
from heliaster.tables import write_table

_SCOREBOARD_FILES = {hours: f"scoreboard_{hours}h.xml" for hours in HORIZONS}
FILES = ("index.html", "outlook.json", "cycle.csv", "flares.csv", *_SCOREBOARD_FILES.values())


def publish(outlook: Outlook, folder: PathLike) -> Path:
    """Write `FILES` into `folder`, and return the page's path.

    Without a flare forecast an earlier run's flare files are removed, or they would pass for today's. Their
    forecasts are in the log.

    >>> from heliaster.outlook import run
    >>> from heliaster.services import Session
    >>> publish(run(session=Session(offline=True), log="log"), "outlook").name
    'index.html'
    """
    folder, html = Path(folder), outlook_page(outlook).html()
    write_text(folder / "outlook.json", json_text(_everything(outlook)))
    write_table(outlook.cycle.table, folder / "cycle.csv")
    if outlook.flares is None:
        (folder / "flares.csv").unlink(missing_ok=True)
    else:
        write_table(outlook.flares, folder / "flares.csv")
    for hours, name in _SCOREBOARD_FILES.items():
        if (xml := scoreboard_xml(outlook, hours)) is None:
            (folder / name).unlink(missing_ok=True)
        else:
            write_text(folder / name, xml)
    write_text(folder / "index.html", html)
    return folder / "index.html"


def _everything(outlook: Outlook) -> dict[str, object]:
    places = ["harpnum", "noaa_ars", "latitude", "longitude"]
    return {
        "written_by": __version__,
        "issue_time": outlook.at,
        "kind": outlook.kind,
        "sources": outlook.sources.reset_index(names="data"),
        "flares": [] if outlook.flares is None else outlook.flares,
        "regions": outlook.regions.filter(places),
        "without_data": outlook.without_data[[*places, "reason"]],
        "beside_swpc": outlook.beside_swpc,
        "skill": outlook.skill,
        "cycle_turns": outlook.cycle.turns,
        "cycle": outlook.cycle.table,
    }
