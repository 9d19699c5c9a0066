"""Write the files of the outlook's site: the page, tables, bulletin, feed and Scoreboard messages."""

import tempfile
from pathlib import Path

import pandas as pd

from heliaster import __version__
from heliaster.core.files import write_text
from heliaster.core.progress import without_input_notes
from heliaster.flares.data.examples import example_tables
from heliaster.flares.live import read_observations
from heliaster.outlook.log import json_text
from heliaster.outlook.page import Links, OutlookPage
from heliaster.outlook.publishing.bulletin import bulletin_text
from heliaster.outlook.publishing.earlier import earlier_name, earlier_pages, usual_step
from heliaster.outlook.publishing.folder import PAGE, SUMMARY, replacing_set, state_name
from heliaster.outlook.publishing.notices import Notices
from heliaster.outlook.publishing.notices.feed import atom_feed
from heliaster.outlook.publishing.scoreboard import scoreboard_day_xml, scoreboard_xml
from heliaster.outlook.result import Outlook
from heliaster.outlook.running import run
from heliaster.tables import iso, write_table

EXAMPLE = "example.html"
_SCOREBOARD_FILES = {hours: f"scoreboard_{hours}h.xml" for hours in (24, 48, 72)}
_SCOREBOARD_DAY_FILES = {day: f"scoreboard_day{day}.xml" for day in (1, 2, 3)}
_TABLES = ("flares.csv", "flare_days.csv", "cycle.csv", "daily.csv")
BULLETIN = "bulletin.txt"
FILES = (
    PAGE,
    EXAMPLE,
    SUMMARY,
    BULLETIN,
    "feed.xml",
    *_TABLES,
    *_SCOREBOARD_FILES.values(),
    *_SCOREBOARD_DAY_FILES.values(),
)


def replace_files(
    folder: Path, outlook: Outlook, page: OutlookPage, notices: Notices, next_run: pd.Timedelta | None
) -> None:
    """Replace the site's files together: the `FILES`, the saved notices, and an archived copy of the page."""
    daily = None if outlook.daily is None else outlook.daily.table
    tables = dict(zip(_TABLES, (outlook.flares, outlook.days, outlook.cycle.table, daily), strict=True))
    texts = {name: scoreboard_xml(outlook, hours) for hours, name in _SCOREBOARD_FILES.items()}
    texts |= {name: scoreboard_day_xml(outlook, day) for day, name in _SCOREBOARD_DAY_FILES.items()}
    texts[BULLETIN] = bulletin_text(outlook)
    texts["feed.xml"] = atom_feed(notices, iso(outlook.at))
    kept, dropped = earlier_pages(folder, [notice.link for notice in notices.notices])
    links = Links(
        example="" if notices.has_forecast else EXAMPLE,
        earlier={time: earlier_name(time) for time in kept if time < outlook.at},
        files=[SUMMARY, *(name for name, content in (tables | texts).items() if content is not None)],
        next_due=outlook.at + (next_run or usual_step(kept, outlook.at)),
    )
    written = [PAGE, *filter(None, [links.example]), *links.files]
    texts |= {
        SUMMARY: json_text(_summary(outlook, written)),
        state_name(outlook.kind): notices.json(),
        PAGE: page.html(links),
        EXAMPLE: _example() if links.example else None,
        earlier_name(outlook.at): page.html(Links(latest=f"../{PAGE}")),
    }
    with replacing_set(folder, [*FILES, *dropped]) as draft:
        for name, table in tables.items():
            if table is not None:
                write_table(table, draft(name))
        for name, text in texts.items():
            if text:
                write_text(draft(name), text)


def _example() -> str:
    """Return the page of the simulated regions, for a newcomer who has no data yet."""
    tables = example_tables()
    for table in tables:
        table.attrs["name"] = "a simulation"
    # Notes on how the simulated tables were read would be mistaken for notes on the user's files.
    with without_input_notes(), tempfile.TemporaryDirectory() as log:
        simulated = run(read_observations(*tables), log=log)
    return OutlookPage(simulated).html(Links(latest=PAGE))


def _summary(outlook: Outlook, files: list[str]) -> dict[str, object]:
    """Return the content of outlook.json. `files` names the files that this run writes."""
    places = ["harpnum", "noaa_ars", "latitude", "longitude"]
    return {
        "written_by": __version__,
        "files": files,
        "model": outlook.model,
        "issue_time": outlook.at,
        "kind": outlook.kind,
        "sources": outlook.sources.reset_index(names="data"),
        "flares": [] if outlook.flares is None else outlook.flares,
        "flare_days": [] if outlook.days is None else outlook.days,
        "by_day": outlook.by_day,
        "blackouts": outlook.blackouts,
        "yesterday": outlook.yesterday._asdict(),
        "changes": outlook.changes,
        "spotless": outlook.spotless,
        "regions": outlook.regions.filter([*places, "due_time", "limb", "shares_with", "may_be"]),
        "just_set": outlook.just_set,
        "without_data": outlook.without_data[[*places, "reason"]],
        "beside_swpc": outlook.beside_swpc,
        "skill": outlook.skill,
        "skill_notes": outlook.skill_notes,
        "daily": [] if outlook.daily is None else outlook.daily.table,
        "ejection_caution": outlook.ejection_caution,
        "cycle_turns": outlook.cycle.turns,
        "cycle": outlook.cycle.table,
    }
