"""The notices that data is missing or that the page cannot be written, and that either is over."""

import pandas as pd

from heliaster.outlook import sources
from heliaster.outlook.publishing.notices.state import News, Notices, spelled_time, stored_time
from heliaster.outlook.result import Outlook
from heliaster.tables import iso

MISSING_AFTER = pd.Timedelta(hours=3)
"""How long data must be missing before it is told of, so that one failed request wakes nobody."""

_PAGE = "The page"
_NAMES_IN_SENTENCES = {
    sources.SHARP: "the SHARP records",
    sources.FLARES: "the flare list",
    sources.SUMMARIES: "the region summaries",
    sources.SUNSPOTS: "the sunspot numbers",
    sources.LOG: "the forecast log",
}


def update_outages(notices: Notices, outlook: Outlook, page_is_written: bool) -> list[News]:
    """Bring `notices.missing` and `notices.reported` up to date, and return what is new in them."""
    lacking = list(outlook.problems)
    if not page_is_written:
        lacking.append(_PAGE)
    notices.missing = {name: notices.missing.get(name, iso(outlook.at)) for name in lacking}

    changes = [_restored(name, outlook) for name in notices.reported if name not in lacking]
    notices.reported = [name for name in notices.reported if name in lacking]
    for name, text in notices.missing.items():
        since = stored_time(text)
        # The page is told of at once, because a full disk may not even hold the time at which it first failed.
        is_due = name == _PAGE or outlook.at - since >= MISSING_AFTER
        if is_due and name not in notices.reported:
            notices.reported.append(name)
            changes.append(_missing(name, since, outlook))
    return changes


def _missing(name: str, since: pd.Timestamp, outlook: Outlook) -> News:
    if name == _PAGE:
        sentences = [
            f"The page could not be written at {spelled_time(outlook.at)}, so the site is out of date.",
            "Check its folder and the disk's free space. Notices are still sent.",
        ]
    else:
        # This advice is for someone at the command line. The runs do try again.
        problem = outlook.problems[name].replace(" Try again later.", "")
        sentences = [
            f"Every run since {spelled_time(since)} has had a problem with {_NAMES_IN_SENTENCES.get(name, name)}.",
            f'The latest run reports: "{problem}"',
        ]
    if name in sources.FLARE_INPUTS:
        if outlook.flares is None:
            sentences.append("There is no flare forecast, which does not mean a calm Sun.")
        else:
            sentences.append("The flare forecast rests on the data that is left.")
        sentences.append("No alert that rested on the missing data will be cleared until that data is back.")
    return News("missing", name, f"Missing: {name}", " ".join(sentences), "sources")


def _restored(name: str, outlook: Outlook) -> News:
    time = spelled_time(outlook.at)
    if name == _PAGE:
        text = f"The page was written again at {time}."
    else:
        text = f"The problem with {_NAMES_IN_SENTENCES.get(name, name)} was over by {time}."
    return News("restored", name, f"Restored: {name}", text, "sources")
